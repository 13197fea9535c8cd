// The copies for uncached mappings, here on ordinary memory.

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstring>
#include <span>
#include <vector>

#include <hawser/hawser.hpp>

#include "support/checks.hpp"
#include "support/recording_backend.hpp"

namespace {

namespace detail = hawser::detail;

constexpr std::size_t longest_copy = 300;

struct alignas(64) arena {
  explicit arena(unsigned step = 0) {
    for (std::size_t i = 0; i < bytes.size(); ++i)
      bytes[i] = static_cast<std::byte>(step == 0 ? 0 : 1 + (i * step % 255));
  }

  std::array<std::byte, 64 + longest_copy + 64> bytes{};
};

/// Whether `copy(to, from, size)` moves exactly those bytes, for every pair of alignments and every length.
template <class Copy>
bool copies_exactly(Copy copy) {
  const arena source{1};
  const arena zeros;
  for (std::size_t to = 0; to < 64; ++to) {
    for (std::size_t from = 0; from < 64; ++from) {
      arena target;
      for (std::size_t size = 0; size <= longest_copy; ++size) {
        std::memset(&target.bytes[to], 0, size);
        copy(&target.bytes[to], &source.bytes[from], size);
        if (std::memcmp(&target.bytes[to], &source.bytes[from], size) != 0 ||
            std::memcmp(target.bytes.data(), zeros.bytes.data(), to) != 0 ||
            std::memcmp(&target.bytes[to + size], zeros.bytes.data(), 64) != 0) {
          return false;
        }
      }
    }
  }
  return true;
}

template <class Lines>
void check_both_ways() {
  CHECK(copies_exactly(
      [](std::byte* to, const std::byte* from, std::size_t size) { detail::store_aligned<Lines>(to, {from, size}); }));
  CHECK(copies_exactly(
      [](std::byte* to, const std::byte* from, std::size_t size) { detail::load_aligned<Lines>({to, size}, from); }));
}

std::vector<std::uint8_t> numbered(std::size_t size) {
  std::vector<std::uint8_t> made(size);
  for (std::size_t i = 0; i < size; ++i) made[i] = static_cast<std::uint8_t>(i % 251);
  return made;
}

}  // namespace

TEST_SUITE_BEGIN("uncached copies");

TEST_CASE("each piece is aligned to its own size, and together they are the range, in order") {
  for (std::size_t address = 0; address < 128; ++address) {
    for (std::size_t size = 0; size <= longest_copy; ++size) {
      std::size_t done = 0;
      std::size_t in_words = 0;
      bool right = true;
      const auto piece = [&](std::size_t at, std::size_t length, std::size_t width) {
        right = right && at == done && (address + at) % width == 0 && length % width == 0;
        done += length;
      };
      detail::in_aligned_pieces(
          address, size,
          [&](auto word, std::size_t at) {
            piece(at, sizeof word, sizeof word);
            in_words += sizeof word;
          },
          [&](std::size_t at, std::size_t length) { piece(at, length, 64); });
      REQUIRE((right && done == size && in_words < 128));
    }
  }
}

// On x86-64, the vector instructions fault by themselves where they are not aligned.
TEST_CASE("every pair of alignments and every length is copied exactly") { check_both_ways<detail::best_lines>(); }

TEST_CASE("so it is on older CPUs") {
  check_both_ways<detail::plain_lines>();
#ifdef __x86_64__
  check_both_ways<detail::sse_lines>();
#endif
}

TEST_CASE("a copy that is large enough to stream is exact") {
  const std::vector<std::uint8_t> values = numbered((std::size_t{9} << 20) + 77);
  const auto b =
      hawser::allocate<std::uint8_t>(hawser::device<hawser::host_backend>{}, values.size() + 5, hawser::uncached);
  b.copy_from_host(values, 5);
  CHECK((contents(b.slice(5, values.size())) == values));
}

TEST_CASE("a host copy may overlap its own buffer") {
  const auto b = hawser::allocate<std::uint8_t>(hawser::device<hawser::host_backend>{}, 10'003, hawser::uncached);
  b.copy_from_host(numbered(10'000));
  b.copy_from_host({b.data(), 10'000}, 3);
  CHECK(contents(b.slice(3, 10'000)) == numbered(10'000));
  b.copy_to_host({b.data(), 10'000}, 3);
  CHECK(contents(b.slice(0, 10'000)) == numbered(10'000));
}

TEST_CASE_TEMPLATE("a host queue fills and copies another backend's uncached memory", T, std::array<char, 3>,
                   std::array<char, 5000>) {
  const hawser::device<recording_backend<true>> other;
  hawser::queue q{hawser::device<hawser::host_backend>{}};
  const std::size_t count = 30'000 / sizeof(T);
  const auto from = hawser::allocate<T>(other, count + 2, hawser::uncached);
  const auto to =
      hawser::allocate<T>(hawser::device<recording_backend<false>>{}, count + 3, hawser::uncached).slice(1, count + 2);
  q.fill(from.slice(1, count), T{1, 2, 3});
  q.fill(from.slice(0, 0), T{4});
  q.copy(from, to).wait();
  std::vector<T> expected(count + 2, T{1, 2, 3});
  expected.front() = expected.back() = {};
  CHECK((contents(to) == expected));
}

TEST_SUITE_END();

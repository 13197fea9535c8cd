#include <algorithm>
#include <array>
#include <cstdint>

#include "conformance/queue_fixture.hpp"

using bytes = std::vector<std::uint8_t>;

TEST_SUITE_BEGIN("transfers");

TEST_CASE_TEMPLATE_DEFINE("copies and fills stay within their slices", Kind, sliced_transfers) {
  const hawser::device<backend> dev;
  auto q = queue_for(dev);
  const auto host = holding(dev, counting(6));
  const auto b = holding(dev, ints(6, -1), Kind{});
  q.copy(host.slice(3, 2), b.slice(1, 2));
  q.fill(b.slice(4, 1), 8);
  q.copy(b.slice(0, 2), host.slice(4, 2));
  q.copy(host.slice(0, 2), host.slice(2, 2)).wait();
  CHECK(contents(b) == ints{-1, 3, 4, -1, 8, -1});
  CHECK(contents(host) == ints{0, 1, 0, 1, -1, 3});
}
TEST_CASE_TEMPLATE_APPLY(sliced_transfers, all_kinds);

TEST_CASE_FIXTURE(with_queue, "a fill repeats a 16-bit pattern") {
  const auto b = holding(dev, std::vector<std::uint16_t>(8));
  q.fill(b.slice(1, 4), 0xAB23).wait();
  const auto view = b.read();
  CHECK(std::bit_cast<std::array<std::uint8_t, 16>>(
            *reinterpret_cast<const std::array<std::uint16_t, 8>*>(view.data())) ==
        std::array<std::uint8_t, 16>{0, 0, 0x23, 0xAB, 0x23, 0xAB, 0x23, 0xAB, 0x23, 0xAB, 0, 0, 0, 0, 0, 0});
}

TEST_CASE_TEMPLATE("a fill takes elements of any size", Pattern, std::array<char, 3>, std::array<char, 1000>) {
  const hawser::device<backend> dev;
  const std::size_t count = 1'200'000 / sizeof(Pattern);
  const auto b = holding(dev, std::vector<Pattern>(count + 1));
  queue_for(dev).fill(b.slice(0, count), Pattern{1, 2, 3}).wait();
  CHECK(std::ranges::count(b.read(), Pattern{1, 2, 3}) == count);
  CHECK(b.read()[count] == Pattern{});
}

TEST_CASE_FIXTURE(with_queue, "large copies are exact at odd offsets") {
  for (const std::size_t size : {std::size_t{1'300'007}, (std::size_t{32} << 20) + 37}) {
    bytes source(size + 3);
    for (std::size_t i = 0; i < source.size(); i += 61) source[i] = static_cast<std::uint8_t>(1 + (i % 251));
    source.at(size + 2) = 1;
    bytes expected(size + 10, 0xEE);
    const auto to = holding(dev, expected);
    q.copy(holding(dev, source).slice(3, size), to.slice(5, size)).wait();
    std::copy(source.begin() + 3, source.end(), expected.begin() + 5);
    CHECK((contents(to) == expected));
  }
}

TEST_CASE_FIXTURE(with_queue, "a copy between unequal or overlapping buffers is refused, and the queue goes on") {
  const auto b = holding(dev, counting(8));
  CHECK(THROWN_BY(q.copy(b.slice(0, 3), b.slice(4, 4))).mentions("the source has 3 elements and the target 4"));
  CHECK(THROWN_BY(q.copy(b.slice(0, 4), b.slice(3, 4))) == errc::invalid_argument);
  CHECK(THROWN_BY(q.copy(b.slice(3, 4), b.slice(0, 4))) == errc::invalid_argument);
  q.finish();
  CHECK(contents(b) == counting(8));
}

TEST_CASE_FIXTURE(with_queue, "empty transfers complete") {
  const auto b = holding(dev, counting(2));
  const decltype(b) none;
  q.copy(none, b.slice(2, 0));
  q.copy(none, none);
  q.fill(b.slice(1, 0), 5);
  q.fill(none, 5).wait();
  CHECK(contents(b) == counting(2));
}

TEST_CASE_FIXTURE(with_queue, "a buffer that is dropped while a command needs it keeps its contents") {
  const auto to = holding(dev, ints(1000));
  const gate held{q};
  q.copy(holding(dev, counting(1000)), to);
  std::vector<hawser::buffer<int, backend, hawser::cached_t>> others(20);
  for (auto& each : others) each = holding(dev, ints(1000, -1));
  held.open();
  q.finish();
  CHECK(contents(to) == counting(1000));
}

TEST_CASE_FIXTURE(with_queue, "const memory is borrowed, and read by commands") {
  [this]<class B>(const hawser::device<B>& opened) {
    if constexpr (hawser::borrows<B, hawser::cached_t>) {
      const ints table{4, 5, 6};
      const auto borrowed = hawser::borrow(opened, table.data(), table.size(), hawser::cached);
      static_assert(!hawser::writable_buffer_or_view<decltype(borrowed)>);
      const auto b = holding(dev, ints(3));
      q.copy(borrowed, b);
      q.call([](const int* from, int* to) { to[0] += from[2]; }, in(borrowed), inout(b));
      CHECK(contents(b) == ints{10, 5, 6});
    }
  }(dev);
}

TEST_SUITE_END();

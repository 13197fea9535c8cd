#include <algorithm>
#include <array>
#include <cstdint>
#include <random>
#include <ranges>
#include <utility>

#include "conformance/suite.hpp"

TEST_SUITE_BEGIN("buffers");

TEST_CASE_FIXTURE(with_device, "a device has a name and a stable UUID, and copies share it") {
  CHECK(!dev.name().empty());
  CHECK(!dev.uuid().empty());
  CHECK(dev.uuid() == hawser::device<backend>{0}.uuid());
  CHECK(hawser::device{dev} == dev);
}

TEST_CASE("an ordinal out of range is no device") {
  CHECK(THROWN_BY(hawser::device<backend>{-1}) == errc::no_device);
  CHECK(THROWN_BY(hawser::device<backend>{hawser::device<backend>::count()}) == errc::no_device);
}

TEST_CASE("a buffer keeps its device open") {
  const auto b = holding(hawser::device<backend>{}, ints{1, 2});
  CHECK(contents(b) == ints{1, 2});
}

TEST_CASE_TEMPLATE_DEFINE("host copies reach the right elements of slices", Kind, host_copies) {
  const auto b = holding(hawser::device<backend>{}, counting(8), Kind{});
  const auto inner = b.slice(1, 6).slice(2, 3);
  inner.copy_from_host(ints{-1, -2}, 1);
  CHECK(contents(b) == ints{0, 1, 2, 3, -1, -2, 6, 7});

  std::array<int, 2> part{};
  inner.copy_to_host(part, 1);
  CHECK(part == std::array{-1, -2});
  CHECK(inner.size() == 3);
  CHECK(inner.size_bytes() == 12);
  CHECK(inner.capacity_bytes() >= 32);
  CHECK(address_in(inner, 1) == address_in(b) + 16);
  if constexpr (hawser::device_address_backend<typename decltype(b)::backend_type>)
    CHECK(inner.native() == b.native() + 3);
}
TEST_CASE_TEMPLATE_APPLY(host_copies, all_kinds);

TEST_CASE_TEMPLATE_DEFINE("a range that does not fit is refused and touches nothing", Kind, bad_ranges) {
  const std::vector<std::uint8_t> original(4096, 7);
  const auto b = holding(hawser::device<backend>{}, original, Kind{});
  std::vector<std::uint8_t> host(16, 9);
  for (const std::size_t offset : {SIZE_MAX - 7, SIZE_MAX, std::size_t{4081}, std::size_t{4097}}) {
    CHECK(THROWN_BY(b.slice(offset, 16)) == errc::out_of_range);
    CHECK(THROWN_BY(b.slice(16, offset)) == errc::out_of_range);
    CHECK(THROWN_BY(b.copy_from_host(host, offset)) == errc::out_of_range);
    CHECK(THROWN_BY(b.copy_to_host(host, offset)) == errc::out_of_range);
    if constexpr (hawser::cpu_visible<Kind>) {
      CHECK(THROWN_BY(b.read(offset, 16)) == errc::out_of_range);
      CHECK(THROWN_BY(b.write(offset, 16)) == errc::out_of_range);
      CHECK(THROWN_BY(b.overwrite(offset, 16)) == errc::out_of_range);
      CHECK(THROWN_BY(b.sync_for_cpu(offset, 16)) == errc::out_of_range);
      CHECK(THROWN_BY(b.sync_for_device(offset, 16)) == errc::out_of_range);
    }
  }
  CHECK(THROWN_BY(address_in(b, 4097)) == errc::out_of_range);
  CHECK(THROWN_BY(b.slice(0, 8).slice(4, 5)).mentions("slice: offset 4 and count 5 do not fit in 8 elements"));
  CHECK(b.slice(4096, 0).empty());
  CHECK(contents(b) == original);
  CHECK(std::ranges::count(host, 9) == 16);
}
TEST_CASE_TEMPLATE_APPLY(bad_ranges, all_kinds);

TEST_CASE_TEMPLATE_DEFINE("an absurd size is out of memory, and the device goes on working", Kind, huge_sizes) {
  const hawser::device<backend> dev;
  CHECK(THROWN_BY(hawser::allocate<std::byte>(dev, SIZE_MAX - 3, Kind{})) == errc::out_of_memory);
  CHECK(THROWN_BY(hawser::allocate<double>(dev, (SIZE_MAX / 8) + 2, Kind{})) == errc::out_of_memory);
  CHECK(THROWN_BY(hawser::allocate<std::byte>(dev, PTRDIFF_MAX, Kind{})) == errc::out_of_memory);
  CHECK(THROWN_BY(hawser::allocate<std::byte>(dev, std::size_t{1} << 60, Kind{})).mentions("1152921504606846976"));
  CHECK(contents(holding(dev, ints{1}, Kind{})) == ints{1});
}
TEST_CASE_TEMPLATE_APPLY(huge_sizes, all_kinds);

TEST_CASE_TEMPLATE_DEFINE("empty buffers are valid", Kind, empty_buffers) {
  const hawser::device<backend> dev;
  for (const auto& b : {hawser::buffer<int, backend, Kind>{}, hawser::allocate<int>(dev, 0, Kind{}),
                        hawser::allocate<int>(dev, 4, Kind{}).slice(4, 0)}) {
    CHECK(b.empty());
    CHECK(b.slice(0, 0) == b);
    b.copy_from_host({});
    b.copy_to_host({});
    if constexpr (hawser::cpu_visible<Kind>) {
      CHECK(b.read().empty());
      CHECK(b.write().size() == 0);
      b.sync_for_cpu();
      b.sync_for_device();
    }
  }
}
TEST_CASE_TEMPLATE_APPLY(empty_buffers, all_kinds);

TEST_CASE_FIXTURE(with_device, "equal buffers are the same range of the same allocation") {
  auto b = holding(dev, counting(4));
  CHECK(b.slice(0, 4) == b);
  CHECK(b.slice(1, 2) == b.slice(1, 3).slice(0, 2));
  CHECK(b.slice(1, 2) != b.slice(2, 2));
  CHECK(holding(dev, counting(4)) != b);

  const auto moved = std::exchange(b, {});
  CHECK(b.empty());
  CHECK(moved.size() == 4);
}

TEST_CASE_FIXTURE(with_device, "an element type gets its alignment") {
  struct alignas(512) wide {
    std::array<char, 512> bytes;
  };
  for (const std::size_t count : {1U, 3U, 5000U}) {
    CHECK(address_in(hawser::allocate<wide>(dev, count, hawser::cached)) % 512 == 0);
  }
}

TEST_CASE_TEMPLATE_DEFINE("guards are contiguous ranges over their part of the buffer", Kind, guards) {
  const auto b = holding(hawser::device<backend>{}, counting(6), Kind{});
  static_assert(std::ranges::contiguous_range<decltype(b.read())> && std::ranges::sized_range<decltype(b.write())>);
  static_assert(std::same_as<decltype(b.read()[0]), const int&> && std::same_as<decltype(b.write()[0]), int&>);

  for (int& each : b.write(1, 2)) each *= 10;
  std::ranges::fill(b.slice(3, 3).overwrite(1, 2), 9);
  CHECK(std::ranges::equal(b.read(), ints{0, 10, 20, 3, 9, 9}));
  CHECK(contents(b) == ints{0, 10, 20, 3, 9, 9});
  CHECK(b.read(2, 1)[0] == 20);
}
TEST_CASE_TEMPLATE_APPLY(guards, visible_kinds);

TEST_CASE_TEMPLATE_DEFINE("a guard keeps its allocation alive", Kind, guard_lifetime) {
  const auto view = holding(hawser::device<backend>{}, counting(100), Kind{}).read(98, 2);
  CHECK(std::ranges::equal(view, ints{98, 99}));
  CHECK(view.data() == view.begin());
}
TEST_CASE_TEMPLATE_APPLY(guard_lifetime, visible_kinds);

TEST_CASE_TEMPLATE_DEFINE("the manual syncs bracket a raw pointer", Kind, manual_syncs) {
  const auto b = holding(hawser::device<backend>{}, counting(4), Kind{});
  b.sync_for_cpu(2, 2);
  b.slice(2, 2).data()[1] += 40;
  b.sync_for_device(2, 2);
  CHECK(contents(b) == ints{0, 1, 2, 43});
}
TEST_CASE_TEMPLATE_APPLY(manual_syncs, visible_kinds);

TEST_CASE_FIXTURE(with_device, "random writes through slices agree with a vector") {
  std::mt19937 random{1};
  ints model = counting(300);
  const auto b = holding(dev, model);
  for (int round = 0; round < 500; ++round) {
    const std::size_t start = random() % 301;
    const std::size_t size = random() % (301 - start);
    const std::size_t offset = random() % (size + 1);
    const ints values(random() % (size - offset + 1), round);
    if (round % 2 == 0) {
      b.slice(start, size).copy_from_host(values, offset);
    } else {
      std::ranges::copy(values, b.slice(start, size).overwrite(offset, values.size()).begin());
    }
    std::ranges::copy(values, model.data() + start + offset);
    REQUIRE(contents(b) == model);
  }
}

TEST_CASE_FIXTURE(with_device, "a buffer is seen as const or as another type, if its size and alignment allow") {
  const auto words = holding(dev, std::vector<std::uint32_t>{0x3F80'0000, 0x4000'0000, 0});
  const hawser::buffer<const std::uint32_t, backend, hawser::cached_t> fixed = words;
  const auto octets = fixed.as<std::byte>();
  static_assert(std::is_const_v<decltype(octets)::element_type>);
  CHECK(contents(octets.slice(0, 8).as<float>()) == std::vector{1.0F, 2.0F});
  words.as<float>().write()[2] = 1;
  CHECK(fixed.read()[2] == 0x3F80'0000);
  CHECK(THROWN_BY(words.as<double>()).mentions("12 bytes are not a whole number of 8-byte elements"));
  CHECK(THROWN_BY(octets.slice(2, 4).as<float>()).mentions("aligned to 4 bytes, and the buffer starts 2 after"));
  CHECK(octets.slice(1, 0).as<double>().empty());
}

TEST_CASE_FIXTURE(with_device, "a device says how much memory it has") {
  []<class Device>(const Device& opened) {
    if constexpr (requires { opened.memory(); }) {
      if (backend::name == "hsa" && THROWN_BY(opened.memory()) == errc::not_supported) return;  // as on ROCm 5.2
      const hawser::device_memory found = opened.memory();
      CHECK((found.free_bytes > 0 && found.free_bytes <= found.total_bytes));
    }
  }(dev);
}

TEST_SUITE_END();

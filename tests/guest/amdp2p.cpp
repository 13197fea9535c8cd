#include <sys/mman.h>

#include <optional>
#include <span>

#include <hawser/pin.hpp>

#include "guest/edu.hpp"
#include "guest/fixture.hpp"

namespace {

struct with_amdp2p : in_guest {
  with_amdp2p() {
    set_parameter("pin_page_size", "4096");
    std::ranges::copy(pattern(area.size()), area.begin());
  }

  hawser::amdp2p_pinner pinner;
  hawser::detail::mapping pages = hawser::detail::mapping::anonymous("test", mebibyte, mebibyte);
  std::span<std::uint8_t> area{reinterpret_cast<std::uint8_t*>(pages.bytes().data()), mebibyte};
};

std::uint64_t physical_address_of(const void* address) {
  std::uint64_t entry = 0;
  const hawser::unique_fd table{::open("/proc/self/pagemap", O_RDONLY | O_CLOEXEC)};
  REQUIRE(::pread(table.get(), &entry, sizeof entry,
                  static_cast<off_t>(hawser::detail::address_of(address) / page * sizeof entry)) == sizeof entry);
  return (entry & ((std::uint64_t{1} << 55U) - 1)) * page;
}

}  // namespace

TEST_SUITE_BEGIN("amdp2ptest");

TEST_CASE_FIXTURE(with_amdp2p, "a pin has the driver's page size, and maps its own bytes") {
  for (const std::size_t size : {page, 16 * page}) {
    set_parameter("pin_page_size", std::to_string(size));
    const std::uint64_t puts = counts().puts;
    {
      const auto held = pin(pinner, area.subspan(70'000, 100'000));
      CHECK(held.page_size() == size);
      CHECK(held.offset() == 70'000 % size);
      CHECK(held.data() != &area[70'000]);
      CHECK(std::ranges::equal(std::span{held.data(), held.size()}, area.subspan(70'000, 100'000)));
      held.data()[99'999] = 0;
      CHECK(std::exchange(area[169'999], 1) == 0);
      CHECK(pins() == 1);
    }
    CHECK(counts().puts == puts + 1);
  }
}

TEST_CASE_FIXTURE(with_amdp2p, "equal and overlapping pins are independent") {
  std::optional first = pin(pinner, area.subspan(page + 10, 100));
  const auto same_page = pin(pinner, area.subspan(page + 200, 100));
  std::optional around = pin(pinner, area);
  const auto inside = pin(pinner, area.subspan(9 * page, 10));
  CHECK(first->offset() == 10);
  CHECK(same_page.offset() == 200);
  first.reset();
  around.reset();
  CHECK(pins() == 2);
  CHECK(*same_page.data() == area[page + 200]);
  CHECK(*inside.data() == area[9 * page]);
}

TEST_CASE_FIXTURE(with_amdp2p, "a device reaches pinned pages after their owner has unmapped them") {
  const auto held = pin(pinner, area.first(page));
  const std::uint64_t address = physical_address_of(area.data());
  pages = {};
  edu{}.copy(address, address + 2000, 1000);
  CHECK(std::ranges::equal(std::span{held.data() + 2000, 1000}, pattern(1000)));
}

TEST_CASE_FIXTURE(with_amdp2p, "device memory is pinned by the device's address, and may be dropped") {
  auto b = hawser::allocate<std::uint8_t>(hawser::device<hawser::host_backend>{}, 100, hawser::device_local);
  b.copy_from_host(pattern(100));
  const auto held = pin(pinner, b.slice(10, 5));
  CHECK(held.address() == b.device_address(10));
  b = {};
  CHECK(*held.data() == 11);
}

TEST_CASE_FIXTURE(with_amdp2p, "a cache serves the right bytes, and new ones after an invalidation") {
  hawser::pin_cache cache{pinner, mebibyte, {.keeps_spans = true}};
  static_cast<void>(pin(cache, area.first(8 * page)));
  const auto old = pin(cache, area.subspan(5 * page, 1));
  CHECK(*old.data() == area[5 * page]);
  CHECK(pins() == 1);

  cache.invalidate(area);
  REQUIRE(::mmap(area.data(), area.size(), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) ==
          area.data());
  const auto fresh = pin(cache, area.subspan(5 * page, 1));
  CHECK(*fresh.data() == 0);
  CHECK(*old.data() != 0);
}

TEST_CASE_FIXTURE(with_amdp2p, "a forked child that drops a pin leaves its parent's alone") {
  std::optional held = pin(pinner, area.first(1));
  CHECK(succeeds(fork_to([&] { held.reset(); })));
  CHECK(pins() == 1);
}

TEST_CASE_FIXTURE(with_amdp2p, "what cannot be pinned is refused, and a heap's mapping before the kernel could spin") {
  const auto heap = hawser::allocate<int>(hawser::device<hawser::dma_heap_backend>{}, 5000, cached);
  const holdings before = holdings::now();
  refused(THROWN_BY(pin(pinner, heap.slice(2000, 1))), errc::invalid_argument, "export_dma_buf");
  refused(THROWN_BY(pin(pinner, std::span{heap.data(), 1})), errc::invalid_argument, "export_dma_buf");
  pages = {};
  refused(THROWN_BY(pin(pinner, area)), errc::invalid_argument, "/dev/amdp2ptest cannot pin 1048576 bytes");
  CHECK(holdings::now() == before);
  refused(as_user([] { hawser::amdp2p_pinner{}; }), errc::permission_denied, "/dev/amdp2ptest");
  const renamed node{"/dev/amdp2ptest", "/dev/hidden"};
  refused(THROWN_BY(hawser::amdp2p_pinner{}), errc::no_device, "load the amdp2ptest module");
}

TEST_CASE_FIXTURE(with_amdp2p, "beyond its limit, mlock names it") {
  const outcome result = limited(RLIMIT_MEMLOCK, 2 * page, [&] {
    refused(as_user([&] { static_cast<void>(pin(hawser::mlock_pinner{}, area)); }), errc::out_of_memory,
            "the limit is 8192 bytes in all; raise ulimit -l");
  });
  CHECK(result == "nothing was thrown");
}

TEST_SUITE_END();

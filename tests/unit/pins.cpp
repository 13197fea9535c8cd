#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <bit>
#include <cstddef>
#include <memory>
#include <optional>
#include <random>
#include <span>
#include <vector>

#include <hawser/hawser.hpp>
#include <hawser/pin.hpp>

#include "support/checks.hpp"
#include "support/recording_backend.hpp"
#include "support/threads.hpp"

namespace {

/// The kernel's own count, in pages.
std::size_t locked_pages() {
  const std::string kibibytes = hawser::detail::read_line("/proc/self/status", "VmLck:");
  return std::stoul(kibibytes) * 1024 / hawser::detail::page_size();
}

struct with_pages {
  /// From `first` to the end of page `last`, less a byte at each end.
  [[nodiscard]] std::span<std::byte> pages(std::size_t first, std::size_t last) const {
    return area.bytes().subspan((first * page) + 1, ((last + 1 - first) * page) - 2);
  }

  void map_anew() const {
    REQUIRE(::mmap(area.bytes().data(), area.bytes().size(), PROT_READ | PROT_WRITE,
                   MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) != MAP_FAILED);
  }

  std::size_t page = hawser::detail::page_size();
  hawser::detail::mapping area = hawser::detail::mapping::anonymous("test", 16 * page);
  hawser::mlock_pinner pinner;
  hawser::pin_cache_options spans{.keeps_spans = true};
};

/// Has room for so many registrations, of exactly the bytes asked for.
struct scarce_pinner {
  [[nodiscard]] hawser::pin_registration acquire(const hawser::pin_request& request) const {
    if (held.use_count() > room) throw hawser::error{hawser::errc::out_of_memory, "no room"};
    return {.covered = request.bytes, .page_size = 1, .mapping = nullptr, .hold = held};
  }

  long room = 0;
  std::shared_ptr<int> held = std::make_shared<int>();
};

static_assert(hawser::pinner<scarce_pinner> && !hawser::pinner<int> && !hawser::mapping_pinner<hawser::mlock_pinner>);
static_assert(hawser::mapping_pinner<hawser::pin_cache<hawser::amdp2p_pinner>> &&
              !hawser::device_memory_pinner<hawser::pin_cache<hawser::mlock_pinner>>);
static_assert(hawser::pinnable_range<std::vector<int>&> && !hawser::pinnable_range<std::vector<int>>);

}  // namespace

TEST_SUITE_BEGIN("pins");

TEST_CASE_FIXTURE(with_pages, "two small pins in one page have their own offsets, and it stays until both have gone") {
  auto first = pin(pinner, area.bytes().subspan(page + 3, 100));
  auto second = pin(hawser::mlock_pinner{}, area.bytes().subspan(page + 1000, 100));
  CHECK(first.page_size() == page);
  CHECK(first.offset() == 3);
  CHECK(second.offset() == 1000);
  CHECK(second.size() == 100);
  first = {};
  CHECK(locked_pages() == 1);
  first = std::move(second);
  CHECK(second.empty());
  CHECK(locked_pages() == 1);
  first = {};
  CHECK(locked_pages() == 0);
}

TEST_CASE_FIXTURE(with_pages, "the pages that the kernel has locked are exactly those that some guard needs") {
  std::mt19937 random{1};
  std::vector<hawser::pinned<std::byte, hawser::mlock_pinner>> guards(4);
  std::vector<unsigned> masks(guards.size());
  for (int round = 0; round < 500; ++round) {
    const std::size_t which = random() % guards.size();
    const std::size_t first = random() % 16;
    const std::size_t count = random() % (17 - first);
    guards[which] = pin(pinner, count == 0 ? std::span<std::byte>{} : pages(first, first + count - 1));
    masks[which] = ((1U << count) - 1) << first;
    REQUIRE(locked_pages() == std::popcount(masks[0] | masks[1] | masks[2] | masks[3]));
  }
}

TEST_CASE_FIXTURE(with_pages, "a pin that fails leaves the others as they were") {
  const auto held = pin(pinner, pages(2, 3));
  REQUIRE(::munmap(&area.bytes()[6 * page], page) == 0);
  const outcome result = THROWN_BY(pin(pinner, pages(0, 8)));
  CHECK(locked_pages() == 2);
  map_anew();
  CHECK(result == hawser::errc::invalid_argument);
  CHECK(result.mentions("are not all mapped"));
  CHECK(THROWN_BY(pin(pinner, std::span{area.bytes().data(), SIZE_MAX - 7})) == hawser::errc::invalid_argument);

  // The old pages are counted still, and the new ones must be locked all the same.
  const auto again = pin(pinner, pages(2, 2));
  CHECK(locked_pages() == 1);
}

TEST_CASE_FIXTURE(with_pages, "pages that the program has locked itself stay locked after a pin") {
  for (const std::size_t own : {2U, 3U, 7U}) REQUIRE(::syscall(SYS_mlock, &area.bytes()[own * page], page) == 0);
  auto first = pin(pinner, pages(0, 8));
  auto second = pin(pinner, pages(3, 5));
  first = {};
  CHECK(locked_pages() == 5);
  second = {};
  CHECK(locked_pages() == 3);
}

TEST_CASE_FIXTURE(with_pages, "a pin keeps its buffer's allocation, and a cache does not") {
  const hawser::device<recording_backend<true>> dev;
  hawser::pin_cache cache{pinner, 4 * page};
  auto held = pin(cache, hawser::allocate<int>(dev, 8, hawser::cached));
  CHECK(dev.native().live_allocations == 1);
  held = {};
  CHECK(dev.native().live_allocations == 0);
  CHECK(cache.stats().registrations == 0);
  CHECK(locked_pages() == 0);
  const auto b = hawser::allocate<int>(dev, 8, hawser::cached);
  static_cast<void>(pin(cache, b));
  cache.invalidate(b);
  CHECK(locked_pages() == 0);
  CHECK(pin(cache, hawser::allocate<int>(dev, 0, hawser::cached)).empty());
  static_cast<void>(pin(hawser::pin_cache{pinner, 4 * page}, b));
}

TEST_CASE_FIXTURE(with_pages, "a cache serves a pool's blocks again and again, without keeping them") {
  const hawser::pool p{
      hawser::device<hawser::host_backend>{}, hawser::cached, {.reserve_bytes = page, .limit_bytes = page}};
  hawser::pin_cache cache{pinner, 4 * page};
  for (int i = 0; i < 10; ++i) static_cast<void>(pin(cache, hawser::allocate<std::byte>(p, page)));
  CHECK(cache.stats().hits == 9);
}

TEST_CASE_FIXTURE(with_pages, "a cache keeps no span unless it is asked to, and a borrowed one as long as its buffer") {
  hawser::pin_cache cache{pinner, 16 * page};
  static_cast<void>(pin(cache, pages(0, 1)));
  static_cast<void>(
      pin(cache, borrow(hawser::device<hawser::host_backend>{}, area.bytes().data(), page, hawser::cached)));
  map_anew();
  const auto held = pin(cache, pages(0, 0));
  CHECK(locked_pages() == 1);
  CHECK(cache.stats().hits == 0);
}

TEST_CASE_FIXTURE(with_pages, "a cache serves what lies within a registration, and merges those within a new one") {
  hawser::pin_cache cache{pinner, 16 * page, spans};
  static_cast<void>(pin(cache, pages(2, 4)));
  CHECK(pin(cache, area.bytes().subspan((3 * page) + 7, 1)).offset() == 7);
  static_cast<void>(pin(cache, pages(4, 5)));
  static_cast<void>(pin(cache, pages(5, 5)));
  CHECK(cache.stats() == hawser::pin_cache_stats{.hits = 2, .misses = 2, .registrations = 2, .bytes = 5 * page});
  static_cast<void>(pin(cache, pages(2, 6)));
  CHECK(cache.stats().registrations == 1);
  CHECK(locked_pages() == 5);
}

TEST_CASE_FIXTURE(with_pages, "a cache drops the least recently used beyond its limit, but not from under a guard") {
  std::optional<hawser::pin_cache<hawser::mlock_pinner>> cache{std::in_place, pinner, 3 * page, spans};
  const auto misses = [&](std::size_t first, std::size_t last) {
    const std::uint64_t before = cache->stats().misses;
    static_cast<void>(pin(*cache, pages(first, last)));
    return cache->stats().misses != before;
  };
  CHECK((misses(0, 0) && misses(2, 2) && misses(4, 4) && !misses(0, 0) && misses(6, 6)));
  CHECK((!misses(0, 0) && !misses(4, 4) && misses(2, 2)));
  CHECK(locked_pages() == 3);
  CHECK((misses(8, 11) && misses(8, 11) && !misses(2, 2)));  // too large to keep

  const auto held = pin(*cache, pages(2, 2));
  CHECK(misses(8, 10));
  CHECK(locked_pages() == 4);
  cache.reset();
  CHECK(locked_pages() == 1);
}

TEST_CASE_FIXTURE(with_pages, "after an invalidation, new memory at an old address is registered afresh") {
  hawser::pin_cache cache{pinner, 16 * page, spans};
  for (const std::size_t first : {0U, 2U, 3U, 6U}) static_cast<void>(pin(cache, pages(first, first + 1)));
  cache.invalidate(pages(6, 6).first(0));
  cache.invalidate(area.bytes().subspan(2 * page, 4 * page));
  CHECK(cache.stats().registrations == 2);
  cache.invalidate({.address = 1, .size = SIZE_MAX});
  map_anew();
  static_cast<void>(pin(cache, pages(0, 1)));
  CHECK(cache.stats().hits == 0);
  CHECK(locked_pages() == 2);
}

TEST_CASE_FIXTURE(with_pages, "a cache makes room when its pinner has none") {
  hawser::pin_cache cache{scarce_pinner{.room = 2}, SIZE_MAX, spans};
  static_cast<void>(pin(cache, pages(0, 0)));
  static_cast<void>(pin(cache, pages(1, 1)));
  const auto third = pin(cache, pages(2, 2));
  CHECK(cache.stats().registrations == 1);
  CHECK(THROWN_BY(pin(cache, pages(3, 3))) == "nothing was thrown");
  hawser::pin_cache hopeless{scarce_pinner{}, SIZE_MAX};
  CHECK(THROWN_BY(pin(hopeless, pages(0, 0))) == hawser::errc::out_of_memory);
}

TEST_CASE_FIXTURE(with_pages, "threads share a cache and the pages under it") {
  hawser::pin_cache cache{pinner, 6 * page, spans};
  on_threads(4, [&](std::size_t thread) {
    std::mt19937 random{static_cast<unsigned>(thread)};
    for (int round = 0; round < 500; ++round) {
      const std::size_t first = random() % 14;
      const auto kept = pin(cache, pages(first, first + (random() % 3)));
      const auto direct = pin(pinner, pages(first, first + 1));
      if (round % 50 == 0) cache.invalidate(pages(first, first));
    }
  });
  CHECK(cache.stats().hits + cache.stats().misses == 2000);
  CHECK(cache.stats().bytes <= 6 * page);
  cache.clear();
  CHECK(locked_pages() == 0);
}

TEST_SUITE_END();

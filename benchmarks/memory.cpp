// The copies for uncached mappings, and the cache of pins.

#include <sys/mman.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <string>
#include <utility>

#include <hawser/hawser.hpp>
#include <hawser/pin.hpp>

#include "support.hpp"

namespace {

/// On the host, an uncached buffer is ordinary memory. Both sides start at a page.
struct copy_sides {
  explicit copy_sides(std::size_t size) : mapped{make(size, hawser::uncached)}, own{make(size, hawser::cached)} {}

  template <class Kind>
  static hawser::buffer<std::uint8_t, hawser::host_backend, Kind> make(std::size_t size, Kind kind) {
    const auto room = hawser::allocate<std::uint8_t>(hawser::device<hawser::host_backend>{}, size + 4096, kind);
    std::ranges::fill(room.overwrite(), std::uint8_t{1});
    return room.slice(-room.device_address() % 4096, size);
  }

  hawser::buffer<std::uint8_t, hawser::host_backend, hawser::uncached_t> mapped;
  hawser::buffer<std::uint8_t, hawser::host_backend, hawser::cached_t> own;
};

void copy_uncached(benchmark::State& state, std::size_t size, bool writes, bool with_memcpy) {
  const copy_sides sides{size};
  const std::span own{sides.own.data(), size};
  std::uint8_t* const to = writes ? sides.mapped.data() : own.data();
  std::uint8_t* const from = writes ? own.data() : sides.mapped.data();
  from[size - 1] = 2;
  while (state.KeepRunning()) {
    if (with_memcpy) {
      std::memcpy(to, from, size);
    } else if (writes) {
      sides.mapped.copy_from_host(own);
    } else {
      sides.mapped.copy_to_host(own);
    }
    benchmark::ClobberMemory();
  }
  if (to[size - 1] != 2) state.SkipWithError("the copy is short");
  report_time_each(state, 1);
}

/// Ranges to pin in turn, with a page between them.
struct pin_ranges {
  static constexpr std::size_t count = 64;

  explicit pin_ranges(std::size_t each) : size{each}, room{copy_sides::make(count * (each + 4096), hawser::cached)} {}

  /// Out of order, as a program's messages would be.
  [[nodiscard]] std::span<std::uint8_t> operator[](std::size_t i) const {
    return {room.data() + (i * 37 % count * (size + 4096)), size};
  }

  std::size_t size;
  hawser::buffer<std::uint8_t, hawser::host_backend, hawser::cached_t> room;
};

template <class Pinner>
void pin_each(benchmark::State& state, const pin_ranges& ranges, Pinner& pinner) {
  while (state.KeepRunning()) {
    for (std::size_t i = 0; i < pin_ranges::count; ++i) benchmark::DoNotOptimize(pin(pinner, ranges[i]).offset());
  }
  report_time_each(state, pin_ranges::count);
}

void hit_cache(benchmark::State& state, std::size_t size) {
  const pin_ranges ranges{size};
  hawser::pin_cache cache{hawser::mlock_pinner{}, pin_ranges::count * size, {.keeps_spans = true}};
  for (std::size_t i = 0; i < pin_ranges::count; ++i) static_cast<void>(pin(cache, ranges[i]));
  pin_each(state, ranges, cache);
  if (cache.stats().misses != pin_ranges::count) state.SkipWithError("some pins missed the cache");
}

void lock_and_unlock(benchmark::State& state, std::size_t size) {
  const pin_ranges ranges{size};
  while (state.KeepRunning()) {
    for (std::size_t i = 0; i < pin_ranges::count; ++i) {
      if (::mlock(ranges[i].data(), size) != 0 || ::munlock(ranges[i].data(), size) != 0)
        state.SkipWithError("mlock failed");
    }
  }
  report_time_each(state, pin_ranges::count);
}

}  // namespace

void register_memory() {
  for (const auto& [name, size] :
       {std::pair{"4 KiB", 4U << 10}, {"150 KiB", 150U << 10}, {"3 MiB", 3U << 20}, {"64 MiB", 64U << 20}}) {
    for (const bool writes : {true, false}) {
      const std::string job = std::string{writes ? "uncached write " : "uncached read "} + name;
      contender(job + "/hawser",
                [size, writes](benchmark::State& state) { copy_uncached(state, size, writes, false); });
      contender(job + "/memcpy", [size, writes](benchmark::State& state) { copy_uncached(state, size, writes, true); });
    }
  }
  for (const auto& [job, size] :
       {std::pair<std::string, std::size_t>{"pin 4 KiB", 4 << 10}, {"pin 64 KiB", 64 << 10}}) {
    contender(job + "/a hit in the cache", [size](benchmark::State& state) { hit_cache(state, size); });
    contender(job + "/mlock and munlock", [size](benchmark::State& state) { lock_and_unlock(state, size); });
    contender(job + "/mlock_pinner", [size](benchmark::State& state) {
      hawser::mlock_pinner pinner;
      pin_each(state, pin_ranges{size}, pinner);
    });
  }
}

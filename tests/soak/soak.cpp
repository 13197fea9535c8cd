// soak SECONDS SEED [capped]: random programs on three threads, checked against a model.
//
// With `capped`, the limits on descriptors, threads and memory keep changing. Calls may then be refused, but nothing
// may be wrong, hang or leak.

#include <malloc.h>

#include <array>
#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <optional>
#include <random>
#include <string>
#include <string_view>
#include <thread>

#include "episode.hpp"
#include "limits.hpp"

namespace soak {
namespace {

using namespace std::chrono_literals;
using clock = std::chrono::steady_clock;

struct tally {
  std::atomic<std::uint64_t> episodes{0};
  std::atomic<std::uint64_t> commands{0};
  std::atomic<std::uint64_t> refusals{0};
};

struct driver {
  void run(world& shared, tally& totals, std::uint64_t first_seed, clock::time_point end) {
    std::optional<peer> helper;
    for (episode_seed = first_seed; (latest = clock::now()).time_since_epoch() < end.time_since_epoch();
         ++episode_seed) {
      try {
        totals.commands += episode{shared, helper, episode_seed}.run();
        ++totals.episodes;
      } catch (const std::exception& refusal) {
        expect(shared.capped && cause_of(std::current_exception()) == cause::shortage, refusal.what());
        ++totals.refusals;
      }
    }
    ended = true;
  }

  std::atomic<clock::time_point> latest{clock::now()};
  std::atomic<bool> ended{false};
  std::jthread thread;
};

/// A world of its own, which must give everything back.
void run_round(tally& totals, const std::optional<caps>& limits, std::mt19937_64& random, clock::duration length) {
  world shared{.capped = limits.has_value()};
  shared.monitor.watch(shared.dev);
  shared.total.write()[0] = 0;
  {
    std::array<driver, 3> drivers;
    const clock::time_point end = clock::now() + length;
    for (driver& each : drivers)
      each.thread = std::jthread{&driver::run, &each, std::ref(shared), std::ref(totals), random(), end};
    while (!std::ranges::all_of(drivers, [](const driver& each) { return each.ended.load(); })) {
      if (limits) limits->shift(random);
      std::this_thread::sleep_for(20ms);
      for (const driver& each : drivers)
        expect(each.ended || clock::now() - each.latest.load() < 120s, "a thread hangs");
    }
    if (limits) caps::lift();
  }
  shared.common.finish();
  expect(shared.total.read()[0] == shared.additions, "the common queue has lost a command");
  shared.pool.trim();
  expect(shared.pool.stats().live_blocks == 0 && shared.pool.stats().reserved_bytes == 0, "the pool has leaked");
}

/// A thread that has been joined stays listed for a moment.
bool returns_to(const holdings& before) {
  const clock::time_point limit = clock::now() + 60s;
  while (holdings::now() != before && clock::now() < limit) std::this_thread::yield();
  return holdings::now() == before;
}

std::size_t heap_in_use() { return ::mallinfo2().uordblks + ::mallinfo2().hblkhd; }

void run(std::chrono::seconds length, std::uint64_t seed, bool capped) {
  constexpr std::size_t allocators_caches = 256 << 10;
  std::printf("seed %llu\n", static_cast<unsigned long long>(seed));
  std::fflush(stdout);
  std::mt19937_64 random{seed};
  std::optional<caps> limits;
  if (capped) limits.emplace();
  std::jthread{[] {}}.join();  // a sanitizer starts a thread of its own with the first
  const holdings before = holdings::now();
  const std::size_t heap_before = heap_in_use();
  tally totals;
  for (const clock::time_point end = clock::now() + length; clock::now() < end;) {
    run_round(totals, limits, random, std::min<clock::duration>(end - clock::now(), 10s));
    expect(returns_to(before), "a descriptor, a thread or a mapping has leaked");
    expect(heap_in_use() < heap_before + allocators_caches, "memory has leaked");
  }
  std::printf("%llu episodes with %llu commands were right, and %llu were refused; the heap grew by %zu bytes\n",
              static_cast<unsigned long long>(totals.episodes), static_cast<unsigned long long>(totals.commands),
              static_cast<unsigned long long>(totals.refusals), heap_in_use() - heap_before);
  expect(totals.episodes != 0 && capped == (totals.refusals != 0), "it has shown nothing");
}

}  // namespace
}  // namespace soak

int main(int argc, char** argv) {
  if (argc == 2 && std::string_view{argv[1]} == "peer") return soak::peer::serve();
  if (argc != 3 && (argc != 4 || std::string_view{argv[3]} != "capped")) {
    std::fputs("usage: soak SECONDS SEED [capped]\n", stderr);
    return 2;
  }
  soak::run(std::chrono::seconds{std::stoul(argv[1])}, std::stoull(argv[2]), argc == 4);
}

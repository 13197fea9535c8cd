#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <random>
#include <sstream>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include <doctest/doctest.h>

#include <hawser/hawser.hpp>

#include "support/allocation_trace.hpp"
#include "support/checks.hpp"
#include "support/gate.hpp"
#include "support/recording_backend.hpp"
#include "support/roles.hpp"
#include "support/threads.hpp"

namespace pool_tests {
namespace {

using hawser::cached;
using hawser::errc;
using hawser::pool_stats;
using host = hawser::device<hawser::host_backend>;

constexpr std::size_t mib = std::size_t{1} << 20;

template <class B>
using block = hawser::buffer<std::byte, B, hawser::cached_t>;

template <class B>
block<B> take(const hawser::pool<B, hawser::cached_t>& source, std::size_t size) {
  return hawser::allocate<std::byte>(source, size);
}

TEST_SUITE_BEGIN("pools");

TEST_CASE("running out names the figures, and changes nothing") {
  const hawser::pool p{host{}, cached, {.limit_bytes = 10 * mib}};
  const std::array blocks{take(p, 4 * mib), take(p, 4 * mib), take(p, mib)};
  const pool_stats before{.live_bytes = 9 * mib, .peak_bytes = 9 * mib, .reserved_bytes = 10 * mib, .live_blocks = 3};
  CHECK(THROWN_BY(take(p, 3 * mib)) == errc::out_of_memory);
  CHECK(THROWN_BY(take(p, 3 * mib))
            .mentions("cannot supply 3145728 bytes: 9437184 are live of 10485760 reserved, the largest free block has "
                      "1048576, and the limit is 10485760"));
  CHECK(p.stats() == before);
  CHECK(take(p, mib).size() == mib);
}

TEST_CASE("an absurd request changes nothing, and waits for nothing") {
  const host dev;
  const hawser::pool p{dev, cached};
  hawser::queue q{dev};
  const gate held{q};
  q.fill(take(p, 2 * mib), {});
  static_cast<void>(take(p, 3 * mib));
  const pool_stats before = p.stats();
  CHECK(THROWN_BY(take(p, SIZE_MAX - 3)) == errc::out_of_memory);
  CHECK(THROWN_BY(take(p, PTRDIFF_MAX)) == errc::out_of_memory);
  CHECK(THROWN_BY(hawser::allocate<double>(p, (SIZE_MAX / 8) + 2)) == errc::out_of_memory);
  CHECK(THROWN_BY(take(p, std::size_t{1} << 60)).mentions("the device refuses more"));
  CHECK(p.stats() == before);
}

TEST_CASE("bad options are refused") {
  CHECK(THROWN_BY(hawser::pool{host{}, cached, {.alignment = 0}}) == errc::invalid_argument);
  CHECK(THROWN_BY(hawser::pool{host{}, cached, {.alignment = 384}}).mentions("384 is not a power of two"));
  CHECK(THROWN_BY(hawser::pool{host{}, cached, {.reserve_bytes = 9, .limit_bytes = 8}}) == errc::invalid_argument);
  CHECK(THROWN_BY(hawser::pool{host{}, cached, {.reserve_bytes = SIZE_MAX}}) == errc::out_of_memory);
  CHECK(THROWN_BY(hawser::pool{hawser::device<offsets_backend>{}, cached, {.shareable = true}}) == errc::not_supported);
}

TEST_CASE("blocks get the pool's alignment, or their type's if that is more") {
  struct alignas(2048) wide {
    char first;
  };
  const hawser::pool coarse{host{}, cached, {.alignment = 8192}};
  const hawser::pool fine{host{}, cached};
  const std::array before{take(coarse, 1), take(fine, 1)};
  CHECK(take(coarse, 1).device_address() % 8192 == 0);
  const auto aligned = hawser::allocate<wide>(fine, 3);
  CHECK(aligned.device_address() % 2048 == 0);
  CHECK(take(fine, 4096).device_address() >= aligned.device_address(3));
}

TEST_CASE("the figures follow the blocks, and trim gives back what is idle") {
  const hawser::device<recording_backend<true>> dev;
  const hawser::pool p{dev, cached};
  std::vector<block<recording_backend<true>>> blocks(10);
  for (auto& each : blocks) each = take(p, 10 * mib);
  for (std::size_t i = 0; i < blocks.size(); i += 2) blocks[i] = {};
  CHECK(p.stats().live_bytes == 50 * mib);
  CHECK(p.stats().live_blocks == 5);
  CHECK(p.stats().peak_bytes == 100 * mib);
  p.trim(SIZE_MAX);
  CHECK(p.stats().reserved_bytes >= 100 * mib);
  blocks.resize(2);
  p.trim(40 * mib);
  CHECK(p.stats().reserved_bytes == 40 * mib);
  p.trim();
  CHECK(p.stats().reserved_bytes == 10 * mib);
  CHECK(dev.native().live_allocations == 1);
}

TEST_CASE("memory goes back to the device once neither pool, block nor command needs it") {
  const hawser::device<recording_backend<true>> dev;
  hawser::queue q{host{}};
  const gate held{q};
  std::optional p{hawser::pool{dev, cached}};
  auto kept = take(*p, 4 * mib);
  q.fill(take(*p, 4 * mib), {});
  static_cast<void>(take(*p, 4 * mib));
  p.reset();
  CHECK(dev.native().live_allocations == 2);
  kept = {};
  CHECK(dev.native().live_allocations == 1);
  held.open();
  q.finish();
  CHECK(dev.native().live_allocations == 0);
}

TEST_CASE("a small block that outlives its pool does not keep the allocations that were busy") {
  const hawser::device<recording_backend<true>> dev;
  hawser::queue q{host{}};
  const gate held{q};
  std::optional p{hawser::pool{dev, cached}};
  const auto kept = take(*p, 16);
  for (int i = 0; i < 3; ++i) q.call([](std::byte*) {}, out(take(*p, 4 * mib)));
  CHECK(p->stats().busy_bytes == 12 * mib);
  CHECK(p->stats().peak_bytes == (12 * mib) + 16);
  p.reset();
  CHECK(dev.native().live_allocations == 4);
  held.open();
  q.finish();
  CHECK(dev.native().live_allocations == 1);
}

TEST_CASE("a submitter that runs far ahead waits for its busy blocks, unless they are held by a signal") {
  const host dev;
  const hawser::pool p{dev, cached};
  hawser::queue q{dev};
  const auto run_ahead = [&] {
    for (int i = 0; i < 40; ++i) q.call([](std::byte*) {}, out(take(p, 8 * mib)));
  };
  const gate held{q};
  sleeping_thread submitter{run_ahead};
  while (p.stats().busy_bytes <= 64 * mib) std::this_thread::yield();
  submitter.wait_until_asleep();
  CHECK(!submitter.ended());
  held.open();
  submitter.join();
  q.finish();
  CHECK(p.stats().peak_bytes < 320 * mib);
  CHECK(p.stats().busy_bytes == 0);

  const hawser::signal go{dev};
  q.wait(go.at(1));
  run_ahead();
  CHECK(p.stats().busy_bytes == 320 * mib);
  go.advance_to(1);
}

TEST_CASE("idle allocations are traded for one that fits, under a limit or on a full device") {
  const hawser::device<recording_backend<true>> dev;
  for (const bool limited : {true, false}) {
    dev.native().free_bytes = limited ? 100 * mib : 9 * mib;
    const hawser::pool p{dev, cached, {.limit_bytes = limited ? 9 * mib : SIZE_MAX}};
    static_cast<void>(std::array{take(p, 4 * mib), take(p, 4 * mib)});
    CHECK(THROWN_BY(take(p, 10 * mib)) == errc::out_of_memory);
    CHECK(p.stats().reserved_bytes == 8 * mib);
    CHECK(take(p, 9 * mib).size() == 9 * mib);
  }
}

TEST_CASE("a device that is nearly full is asked for no more than is needed") {
  const hawser::device<recording_backend<true>> dev;
  dev.native().free_bytes = 1000;
  const hawser::pool p{dev, cached};
  const auto only = take(p, 700);
  CHECK(p.stats().reserved_bytes == 768);
  CHECK(THROWN_BY(take(p, 1)).mentions("the recorder is full"));
}

TEST_CASE("where a sync covers an allocation, a cached pool recycles whole ones") {
  const hawser::device<recording_backend<false>> dev;
  const hawser::pool p{dev, cached, {.limit_bytes = mib + 1024}};
  const std::byte* const large = take(p, mib).data();
  const std::array small{take(p, 512), take(p, 512)};
  CHECK(dev.native().live_allocations == 3);
  CHECK(take(p, mib - 1000).data() == large);
  const auto last_resort = take(p, 512);
  CHECK(last_resort.data() == large);
  CHECK(THROWN_BY(take(p, 512)) == errc::out_of_memory);
}

TEST_CASE("such a pool holds its reserve, and four times a size holds four") {
  constexpr std::size_t frame = 270'000;
  const hawser::device<recording_backend<false>> dev;
  const hawser::pool p{dev, cached, {.reserve_bytes = 4 * frame, .limit_bytes = 4 * frame}};
  CHECK(p.stats().reserved_bytes == 4 * frame);
  SUBCASE("when others take all but the rounding") {
    dev.native().free_bytes = 1024;
    const std::array four{take(p, frame), take(p, frame), take(p, frame), take(p, frame)};
    CHECK(dev.native().live_allocations == 4);
    CHECK(p.stats().reserved_bytes == 4 * frame);
    CHECK(THROWN_BY(take(p, 1)) == errc::out_of_memory);
  }
  SUBCASE("when others take even what it gives back") {
    dev.native().refuse("allocate");
    CHECK(take(p, frame).size() == frame);
  }
  SUBCASE("for one request of all of it") { CHECK(take(p, 4 * frame).size() == 4 * frame); }
  p.trim();
  CHECK(dev.native().live_allocations == 0);
}

TEST_CASE("fixed blocks are all allocated at once, each on its own") {
  const hawser::device<recording_backend<true>> dev;
  const hawser::pool p{dev, cached, {.block_bytes = 1000, .block_count = 3}};
  CHECK(dev.native().live_allocations == 3);
  CHECK(p.stats().reserved_bytes == 3000);
  CHECK(THROWN_BY(take(p, 1001)).mentions("cannot supply 1001 bytes: its blocks have 1000"));
  SUBCASE("as it is made") { dev.native().refuse("allocate"); }
  SUBCASE("after a trim") { p.trim(); }
  std::array three{take(p, 1), take(p, 1000), take(p, 500)};
  CHECK(!hawser::try_allocate<char>(p, 1));
  three[0] = {};
  CHECK(take(p, 1000).size() == 1000);
  CHECK(dev.native().live_allocations == 3);
}

TEST_CASE("fixed blocks that cannot be had are refused, and leave nothing") {
  const hawser::device<recording_backend<true>> dev;
  const auto make = [&dev](const hawser::pool_options& options) {
    return THROWN_BY(hawser::pool{dev, cached, options});
  };
  CHECK(make({.block_bytes = 8}).mentions("cannot be 0 blocks of 8 bytes"));
  CHECK(make({.block_bytes = SIZE_MAX / 2, .block_count = 3}) == errc::invalid_argument);
  CHECK(make({.limit_bytes = 64, .block_bytes = 8, .block_count = 2}) == errc::invalid_argument);
  dev.native().free_bytes = 2500;
  CHECK(make({.block_bytes = 1000, .block_count = 3}) == errc::out_of_memory);
  CHECK(dev.native().live_allocations == 0);
}

TEST_CASE("a block that two queues use goes to one of them when the other is done") {
  const host dev;
  const hawser::pool p{dev, cached, {.limit_bytes = 1024}};
  hawser::proxy_queue first{hawser::queue{dev}};
  hawser::queue second{dev};
  const gate first_held{first};
  const gate second_held{second};
  {
    const auto both = take(p, 1024);
    first.fill(both.slice(0, 512), {});
    second.fill(both.slice(512, 512), {});
  }
  sleeping_thread taker{[&] { static_cast<void>(hawser::allocate<char>(p, 1024, first)); }};
  CHECK(!taker.ended());
  second_held.open();
  taker.join();
  CHECK(pending(first_held.point()));
}

TEST_CASE("each dropped block comes free with its own command, whatever its neighbour waits for") {
  const host dev;
  const hawser::pool p{dev, cached, {.limit_bytes = 1024}};
  hawser::queue q{dev};
  const gate first{q};
  const gate second;
  q.fill(take(p, 512), {});
  q.call(second.obstacle());
  q.fill(take(p, 512), {});
  first.open();
  CHECK(take(p, 512).size() == 512);
}

TEST_CASE("a new queue at an old one's address inherits none of its blocks") {
  const host dev;
  const hawser::pool p{dev, cached};
  std::optional<hawser::queue<hawser::host_backend>> slot{dev};
  const gate held{*slot};
  const std::byte* busy = nullptr;
  {
    const auto dropped = take(p, 512);
    slot->fill(dropped, {});
    busy = dropped.data();
  }
  const std::optional old = std::exchange(slot, hawser::queue{dev});
  CHECK(hawser::allocate<std::byte>(p, 512, *slot).data() != busy);
  held.open();
}

TEST_CASE("a queue's own command is refused rather than left waiting for that queue") {
  const host dev;
  const hawser::pool p{dev, cached, {.limit_bytes = 512}};
  hawser::queue q{dev};
  const gate held{q};
  const hawser::point inside = q.call([&p] { static_cast<void>(take(p, 512)); });
  q.fill(take(p, 512), {});
  held.open();
  CHECK(failure_of(inside) == errc::out_of_memory);
}

TEST_CASE("a pool places every block where exact best fit does") {
  constexpr std::size_t size = 256 * mib;
  for (const unsigned seed : {1U, 2U, 3U}) {
    std::mt19937 random{seed};
    const hawser::pool p{hawser::device<offsets_backend>{}, cached, {.reserve_bytes = size, .limit_bytes = size}};
    exact_best_fit model{size};
    std::vector<block<offsets_backend>> live(150 * std::size_t{seed});
    for (int step = 0; step < 3000; ++step) {
      auto& each = live[random() % live.size()];
      if (!each.empty()) model.give_back({.offset = each.device_address(), .size = each.size()});
      each = {};
      const std::size_t wanted = 256 * (1 + (random() % (std::size_t{2} << (random() % 16))));
      const std::optional<std::size_t> expected = model.take(wanted);
      const outcome result = THROWN_BY(each = take(p, wanted));
      REQUIRE((expected ? each.device_address() == *expected && !each.empty() : result == errc::out_of_memory));
    }
  }
}

TEST_CASE("without a limit, it still takes a hole of the best size") {
  std::mt19937 random{1};
  const hawser::pool p{hawser::device<offsets_backend>{}, cached, {.reserve_bytes = 256 * mib}};
  exact_best_fit model{256 * mib};
  std::vector<block<offsets_backend>> live(400);
  for (int step = 0; step < 5000; ++step) {
    auto& each = live[random() % live.size()];
    if (!each.empty()) model.give_back({.offset = each.device_address(), .size = each.size()});
    each = {};
    each = take(p, 256 * (1 + (random() % (std::size_t{2} << (random() % 8)))));
    REQUIRE(model.take(each.size(), each.device_address()) == each.device_address());
  }
}

TEST_CASE("threads and queues share a small pool, and no block is disturbed") {
  const host dev;
  const hawser::pool p{dev, cached, {.reserve_bytes = mib / 4, .limit_bytes = mib / 4}};
  std::array queues{hawser::queue{dev}, hawser::queue{dev}, hawser::queue{dev}};
  on_threads(3, [&](std::size_t thread) {
    std::mt19937 random{static_cast<unsigned>(thread)};
    for (int round = 0; round < 700; ++round) {
      auto& writer = queues[random() % queues.size()];
      auto& reader = queues[random() % queues.size()];
      const std::size_t count = 1 + (random() % 4000);
      const auto b =
          round % 3 != 0 ? hawser::allocate<unsigned>(p, count, writer) : hawser::allocate<unsigned>(p, count);
      const auto value = static_cast<unsigned>(random());
      reader.wait(writer.fill(b, value));
      reader.call(
          [count, value](const unsigned* found) {
            if (std::count(found, found + count, value) != static_cast<std::ptrdiff_t>(count)) throw_boom();
          },
          in(b));
    }
  });
  for (auto& each : queues) CHECK_NOTHROW(each.finish());
  CHECK(take(p, mib / 4).size() == mib / 4);
  CHECK(p.stats().live_bytes == 0);
}

void expect_replay(const allocation_trace& trace, std::uint64_t peak) {
  const hawser::pool p{hawser::device<offsets_backend>{}, cached};
  std::vector<block<offsets_backend>> blocks(trace.blocks);
  std::map<std::uint64_t, std::uint64_t> starts_by_end;
  for (const auto& [number, size] : trace.steps) {
    auto& each = blocks[number];
    if (!each.empty()) starts_by_end.erase(each.device_address(each.size()));
    each = take(p, size);
    if (size == 0) continue;
    const auto next = starts_by_end.upper_bound(each.device_address());
    REQUIRE((next == starts_by_end.end() || next->second >= each.device_address(size)));
    starts_by_end.emplace(each.device_address(size), each.device_address());
  }
  blocks.clear();
  p.trim();
  CHECK(p.stats() == pool_stats{.peak_bytes = peak});
}

TEST_CASE("traces replay without overlap, and leave nothing") {
  // Made up. The peak is a + d + e + f, at time 5. It would be higher if c, which ends then, still counted.
  std::istringstream lifetimes{R"(id,lower,upper,size
a,0,9,4096
b,0,3,70000
c,1,5,300000
d,3,8,65536
e,4,6,12
f,5,7,500000
g,7,9,299999
h,8,9,1
)"};
  expect_replay(allocation_trace::read(lifetimes, "lifetimes"), 4096 + 65536 + 12 + 500000);

  // Made up. The peak is blocks 0, 3, 4 and 5, which is more than 32 bits hold. Blocks 0 and 6 are never freed.
  std::istringstream operations{R"(op,id,size
alloc,0,37000
alloc,1,8
alloc,2,150000000
free,1,8
alloc,3,2000000000
free,2,150000000
alloc,4,1500000000
alloc,5,900000000
free,3,2000000000
alloc,6,512
alloc,7,1999999000
free,5,900000000
free,4,1500000000
free,7,1999999000
)"};
  expect_replay(allocation_trace::read(operations, "operations"), 4400037000);

  const char* const folder = environment("HAWSER_TEST_DATA");
  if (folder == nullptr) return;
  for (const auto& [name, peak] : {std::pair<std::string, std::uint64_t>{"minimalloc_A.1048576", 1048576},
                                   {"minimalloc_B.1048576", 1048576},
                                   {"minimalloc_C.1048576", 1039360},
                                   {"minimalloc_D.1048576", 986112},
                                   {"minimalloc_E.1048576", 1048576},
                                   {"minimalloc_F.1048576", 1048576},
                                   {"minimalloc_input.12", 12},
                                   {"pytorch_training", 3082832104}}) {
    expect_replay(allocation_trace::read(folder + ("/alloc/" + name + ".csv")), peak);
  }
}

TEST_SUITE_END();

}  // namespace
}  // namespace pool_tests

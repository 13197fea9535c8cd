#include <algorithm>
#include <array>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "conformance/queue_fixture.hpp"
#include "support/peer.hpp"

namespace {

constexpr std::size_t kib = 1024;

/// Where a sync covers a whole allocation, a cached pool does not split one.
using pooled_kind = std::conditional_t<
    hawser::allocates<backend, hawser::device_local_t>, hawser::device_local_t,
    std::conditional_t<hawser::allocates<backend, hawser::uncached_t>, hawser::uncached_t, hawser::cached_t>>;
constexpr bool splits = !std::same_as<pooled_kind, hawser::cached_t> || !hawser::whole_sync_backend<backend>;

struct with_pool : with_queue {
  using block = hawser::buffer<int, backend, pooled_kind>;

  /// Counted in elements, like the blocks.
  static constexpr std::size_t room = 16 * kib;

  [[nodiscard]] block take(std::size_t count) const { return hawser::allocate<int>(p, count); }

  /// Drops the block while a fill of it waits on `on`, and returns where it was.
  static std::uint64_t drop_busy(block dropped, auto& on) {
    on.fill(dropped, -1);
    return address_in(dropped);
  }

  hawser::pool<backend, pooled_kind> p{
      dev, {}, {.reserve_bytes = room * sizeof(int), .limit_bytes = room * sizeof(int)}};
};

}  // namespace

TEST_SUITE_BEGIN("pools");

TEST_CASE_TEMPLATE_DEFINE("blocks are buffers of their own, which share no cache line", Kind, pool_blocks) {
  const hawser::device<backend> dev;
  const hawser::pool p{dev, Kind{}, {.alignment = 1}};
  const auto first = hawser::allocate<int>(p, 10);
  const auto second = hawser::allocate<int>(p, 10);
  first.copy_from_host(counting(10));
  second.copy_from_host(ints(10, 7));
  CHECK(contents(first) == counting(10));
  CHECK(contents(second.slice(8, 2)) == ints{7, 7});
  CHECK(first != second);
  CHECK(first.capacity_bytes() == 128);
  CHECK((address_in(first) | address_in(second)) % 128 == 0);
  CHECK(THROWN_BY(first.slice(0, 11)) == errc::out_of_range);
  CHECK(hawser::allocate<int>(p, 0).empty());
  CHECK(p.stats().live_blocks == 2);
}
TEST_CASE_TEMPLATE_APPLY(pool_blocks, all_kinds);

TEST_CASE_FIXTURE(with_device, "fetching one cached block leaves the CPU's writes to the next alone") {
  const hawser::pool p{dev, hawser::cached};
  const auto first = hawser::allocate<int>(p, 10);
  const auto second = hawser::allocate<int>(p, 10);
  {
    const auto view = first.overwrite();
    std::ranges::fill(view, 3);
    second.sync_for_cpu();
  }
  CHECK(contents(first) == ints(10, 3));
}

TEST_CASE_FIXTURE(with_pool, "a block is reused at once by the queue that last used it") {
  const auto result = holding(dev, ints(room));
  const gate held{q};
  const std::uint64_t address = drop_busy(take(room), q);
  const block again = hawser::allocate<int>(p, room, q);
  CHECK(address_in(again) == address);
  q.fill(again, 5);
  q.copy(again, result);
  held.open();
  q.finish();
  CHECK(contents(result) == ints(room, 5));
}

TEST_CASE_FIXTURE(with_pool, "anybody else gets other memory, even after a failed request") {
  auto other = queue_for(dev);
  const gate held{q};
  const std::uint64_t address = drop_busy(take(room / 2), q);
  CHECK(THROWN_BY(hawser::allocate<int>(p, room + 1, other)) == errc::out_of_memory);
  const block mine = hawser::allocate<int>(p, room / 2, other);
  CHECK(address_in(mine) != address);
  other.fill(mine, 4).wait();
  held.open();
  q.finish();
  CHECK(contents(mine) == ints(room / 2, 4));
}

TEST_CASE_FIXTURE(with_pool, "a full pool waits for the blocks that queues hold up, and merges them") {
  auto other = queue_for(dev);
  const gate held{q};
  const gate other_held{other};
  drop_busy(take(room / 2), q);
  drop_busy(take(room / 2), other);
  block all;
  sleeping_thread taker{[&] { all = take(room); }};
  held.open();
  q.finish();
  CHECK(!taker.ended());
  other_held.open();
  taker.join();
  all.copy_from_host(counting(room));
  CHECK(contents(all) == counting(room));
}

TEST_CASE_FIXTURE(with_pool, "a block that is dropped unused stays busy on its queue") {
  const gate held{q};
  drop_busy(take(room), q);
  static_cast<void>(hawser::allocate<int>(p, room, q));
  sleeping_thread taker{[&] { static_cast<void>(take(room)); }};
  CHECK(!taker.ended());
  held.open();
}

TEST_CASE_FIXTURE(with_pool,
                  "a queue gets its own busy blocks and the free ones between as one" * doctest::skip(!splits)) {
  const gate held{q};
  std::array parts{take(room / 4), take(room / 4), take(room / 4)};
  const std::uint64_t start = drop_busy(std::move(parts[0]), q);
  drop_busy(std::move(parts[2]), q);
  parts[1] = {};
  const block most = hawser::allocate<int>(p, room - 64, q);
  CHECK(address_in(most) == start);
  CHECK(address_in(take(64)) == address_in(most, room - 64));
}

TEST_CASE_FIXTURE(with_pool, "blocks may outlive their pool, and commands both") {
  const auto result = holding(dev, ints(100));
  const gate held{q};
  block kept = take(100);
  q.fill(kept, 6);
  p = {dev, {}};
  q.copy(std::exchange(kept, {}), result);
  take(100).copy_from_host(ints(100, 9));
  held.open();
  q.finish();
  CHECK(contents(result) == ints(100, 6));
}

TEST_CASE_FIXTURE(with_device, "the blocks of a shareable pool cross processes") {
  peer other{[](const hawser::channel& link) {
    const auto block = hawser::attach_buffer<int>(hawser::device<backend>{}, link.receive(), hawser::cached);
    expect(contents(block) == ints{3, 4});
    block.copy_from_host(ints{5}, 1);
  }};
  const hawser::pool p{dev, hawser::cached, {.shareable = true}};
  const auto first = hawser::allocate<int>(p, 2);
  const auto second = hawser::allocate<int>(p, 2);
  first.copy_from_host(ints{1, 2});
  second.copy_from_host(ints{3, 4});
  other.link.send(hawser::share(second));
  CHECK(other.succeeds());
  CHECK(contents(first) == ints{1, 2});
  CHECK(contents(second) == ints{3, 5});
  CHECK(hawser::attach_buffer<int>(dev, hawser::share(second), hawser::cached) == second);
  CHECK(
      THROWN_BY(hawser::share(hawser::allocate<int>(hawser::pool{dev, hawser::cached}, 1))).mentions("shareable pool"));
}

TEST_CASE_FIXTURE(with_queue, "try_allocate never waits, and allocate_for waits for commands and for a drop") {
  using namespace std::chrono_literals;
  const hawser::pool p{dev, hawser::cached, {.limit_bytes = 4096}};
  std::optional block = hawser::try_allocate<int>(p, 1024);
  REQUIRE(block);
  CHECK(!hawser::try_allocate<int>(p, 1));
  CHECK(!hawser::allocate_for<int>(p, 1, 1ms));
  CHECK(hawser::try_allocate<int>(p, 0));
  CHECK(THROWN_BY(hawser::try_allocate<int>(p, 1025)).mentions("the limit is 4096"));
  CHECK(THROWN_BY(hawser::allocate_for<int>(p, 1025, 1h)) == errc::out_of_memory);

  const gate held{q};
  q.fill(block.value(), 1);  // NOLINT(bugprone-unchecked-optional-access)
  bool has_got = false;
  {
    const sleeping_thread waiter{[&] { has_got = hawser::allocate_for<int>(p, 1024, 1h).has_value(); }};
    block.reset();
    CHECK(!hawser::try_allocate<int>(p, 1));
    held.open();
  }
  CHECK(has_got);
}

TEST_SUITE_END();

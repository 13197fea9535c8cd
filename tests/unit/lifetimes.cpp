// When the memory of a dropped buffer goes back to its backend.

#include <array>
#include <atomic>
#include <memory>

#include <hawser/hawser.hpp>

#include "support/checks.hpp"
#include "support/gate.hpp"
#include "support/recording_backend.hpp"
#include "support/threads.hpp"

namespace {

using host_queue = hawser::queue<hawser::host_backend>;

struct with_counted_memory {
  [[nodiscard]] auto make() const { return hawser::allocate<int>(dev, 8, hawser::uncached); }

  hawser::device<recording_backend<true>> dev;
  std::atomic<int>& live = dev.native().live_allocations;
  hawser::device<hawser::host_backend> host;
  host_queue q{host};
};

}  // namespace

TEST_SUITE_BEGIN("lifetimes");

TEST_CASE_FIXTURE(with_counted_memory, "a buffer whose commands are over is freed at once") {
  auto b = make();
  q.fill(b, 1).wait();
  const gate unrelated{q};
  b = {};
  CHECK(live == 0);
}

TEST_CASE_FIXTURE(with_counted_memory, "a dropped buffer is freed by its last use, before that point is reached") {
  const gate first{q};
  const gate second;
  const gate unrelated;
  auto b = make();
  q.fill(b, 1);
  q.call(second.obstacle());
  const hawser::point last = q.fill(b.slice(1, 1), 2);
  q.call(unrelated.obstacle());
  b = {};
  first.open();
  second.wait_for_arrival();
  CHECK(live == 1);
  second.open();
  last.wait();
  CHECK(live == 0);
}

TEST_CASE_FIXTURE(with_counted_memory, "a dropped buffer waits for every queue, in whatever order they end") {
  std::array<std::size_t, 3> order{0, 1, 2};
  do {
    std::array queues{host_queue{host}, host_queue{host}, host_queue{host}};
    const std::array<gate, 3> gates{gate{queues[0]}, gate{queues[1]}, gate{queues[2]}};
    auto b = make();
    for (std::size_t i = 0; i < 3; ++i) queues[i].fill(b.slice(i, 1), 1);
    b = {};
    for (const std::size_t next : order) {
      CHECK(live == 1);
      gates[next].open();
      queues[next].finish();
    }
    CHECK(live == 0);
  } while (std::ranges::next_permutation(order).found);
}

TEST_CASE_FIXTURE(with_counted_memory, "cancelling does not free a buffer under the running command") {
  const gate inside;
  auto b = make();
  q.call([block = inside.obstacle()](int* data) { block(), data[0] = 1; }, out(b));
  const hawser::point later = q.fill(b, 2);
  inside.wait_for_arrival();
  q.cancel();
  b = {};
  CHECK(pending(later));
  CHECK(live == 1);
  inside.open();
  CHECK(THROWN_BY(q.finish()) == hawser::errc::cancelled);
  CHECK(live == 0);
}

TEST_CASE_FIXTURE(with_counted_memory, "finish leaves nothing behind, however closely a drop races with the command") {
  for (int round = 0; round < 20'000; ++round) {
    q.fill(make(), round);
    q.finish();
    REQUIRE(live == 0);
  }
}

TEST_CASE_FIXTURE(with_counted_memory, "threads use one buffer on queues that come and go") {
  auto b = make();
  on_threads(4, [&](std::size_t thread) {
    for (int round = 0; round < 50; ++round) {
      host_queue brief{host};
      brief.fill(b.slice(thread, 1), round);
      q.fill(b.slice(4 + thread, 1), round);
    }
  });
  const gate held{q};
  q.call([](const int* data) { CHECK(std::count(data, data + 8, 49) == 8); }, in(b));
  b = {};
  CHECK(live == 1);
  held.open();
  q.finish();
  CHECK(live == 0);
}

TEST_CASE_FIXTURE(with_counted_memory, "a command may hold the last handle to a device that has threads") {
  const gate held{q};
  {
    const hawser::device<hawser::host_backend> brief;
    const auto b = hawser::allocate<int>(brief, 1 << 20, hawser::cached);
    host_queue{brief}.fill(b, 1);
    q.call([](const int* data) { CHECK(data[12345] == 1); }, in(b));
  }
  held.open();
  q.finish();
}

TEST_SUITE_END();

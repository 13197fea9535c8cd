// What it costs to get a small kernel run.

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include <hawser/hawser.hpp>

#include "child.hpp"
#include "support.hpp"

namespace {

using backend = hawser::host_backend;

constexpr std::size_t batch = 40'000;

/// Three buffers and a scalar, which is more than fits in a packet.
struct add_product {
  HAWSER_FN void operator()(std::size_t i, const std::uint64_t* a, const std::uint64_t* b, std::uint64_t* counts,
                            std::uint64_t step) const {
    counts[i] += (a[i] * b[i]) + step;
  }
};

/// Some queues, and a zeroed buffer for each.
struct rig {
  explicit rig(std::size_t count, std::size_t items = 1) {
    for (std::size_t i = 0; i < count; ++i) {
      counts.push_back(hawser::allocate<std::uint64_t>(dev, items, hawser::cached));
      queues.emplace_back(dev).fill(counts.back(), 0).wait();
    }
  }

  hawser::point launch(std::size_t i) { return queues[i].launch(hawser::range{1}, add_one{}, inout(counts[i])); }

  [[nodiscard]] std::uint64_t total() const {
    std::uint64_t sum = 0;
    for (const auto& each : counts) sum += each.read()[0];
    return sum;
  }

  hawser::device<backend> dev;
  std::vector<hawser::queue<backend>> queues;
  std::vector<hawser::buffer<std::uint64_t, backend, hawser::cached_t>> counts;
};

/// Deals launches to the first `used` of `open` queues in turn.
void streamed(benchmark::State& state, std::size_t open, std::size_t used) {
  rig all{open};
  while (state.KeepRunning()) {
    for (std::size_t lap = 0; lap < batch / used; ++lap) {
      for (std::size_t i = 0; i < used; ++i) all.launch(i);
    }
    for (std::size_t i = 0; i < used; ++i) all.queues[i].finish();
  }
  expect_all_ran(state, all.total(), batch);
}

void streamed_wide(benchmark::State& state) {
  constexpr std::size_t items = 64;
  rig all{3, items};
  while (state.KeepRunning()) {
    for (std::size_t i = 0; i < batch; ++i) {
      all.queues[0].launch(hawser::range{items}, add_product{}, in(all.counts[1]), in(all.counts[2]),
                           inout(all.counts[0]), std::uint64_t{1});
    }
    all.queues[0].finish();
  }
  expect_all_ran(state, all.total(), batch);
}

void launch_and_wait(benchmark::State& state, std::size_t open, std::size_t used) {
  rig all{open};
  while (state.KeepRunning()) {
    for (std::size_t i = 0; i < used; ++i) all.launch(i).wait();
  }
  expect_all_ran(state, all.total(), used);
}

}  // namespace

void register_launches() {
  const auto on_one_queue = [](benchmark::State& state) { streamed(state, 1, 1); };
  contender("streamed/hawser", on_one_queue);
  contender("replay/hawser, streamed", on_one_queue);
  contender("crowded/hawser", 25, beside_a_busy_process(on_one_queue));
  contender("streamed/hawser, 64 items and 3 buffers", streamed_wide);
  contender("round trip/hawser", [](benchmark::State& state) { launch_and_wait(state, 1, 1); });
  contender("one core/hawser", [](benchmark::State& state) {
    const one_cpu confined;
    launch_and_wait(state, 1, 1);
  });
  for (const auto& [job, run] : {std::pair{"queues streamed/", &streamed}, {"queues round trip/", &launch_and_wait}}) {
    const auto add = [job, run](const char* name, std::size_t open, std::size_t used) {
      contender(std::string{job} + name, [=](benchmark::State& state) { run(state, open, used); });
    };
    add("1 queue", 1, 1);
    add("1 of 200", 200, 1);
    add("2 in turn", 2, 2);
    add("20 in turn", 20, 20);
    add("200 in turn", 200, 200);
  }
}

// What a graph saves on the host.

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <functional>

#include <hawser/hawser.hpp>

#include "../examples/conjugate_gradients.hpp"
#include "graphs.hpp"
#include "support.hpp"

namespace {

void replay_chain(benchmark::State& state) {
  const hawser::device<hawser::host_backend> dev;
  hawser::queue q{dev};
  const auto count = hawser::allocate<std::uint64_t>(dev, 1, hawser::cached);
  q.fill(count, 0).wait();
  const hawser::graph chain = hawser::record(dev, [&](auto& into) {
    for (std::size_t i = 0; i < chain_length; ++i) into.launch(hawser::range{1}, add_one{}, inout(count));
  });
  while (state.KeepRunning()) {
    for (std::size_t i = 0; i < chain_replays; ++i) q.replay(chain);
    q.finish();
  }
  expect_all_ran(state, count.read()[0], chain_length * chain_replays);
}

/// Each solution allocates its buffers and records its graph.
void solve_with_graph(benchmark::State& state) {
  const hawser::device<hawser::host_backend> dev;
  hawser::queue q{dev};
  while (state.KeepRunning()) expect_solved(state, solve_rod(dev, q, unknowns).end_of_rod);
  report_time_each(state, 1);
}

}  // namespace

void register_graphs() {
  contender("replay/hawser", replay_chain);
  contender("solver/hawser", solve_with_graph);
}

// The same work as `graphs.cpp`, with other libraries.

#include <cstddef>
#include <cstdint>
#include <deque>
#include <taskflow/taskflow.hpp>
#include <vector>

#include <tbb/flow_graph.h>
#include <tbb/global_control.h>

#include "graphs.hpp"
#include "openmp.hpp"
#include "support.hpp"

namespace {

/// A chain has no use for a second worker.
void taskflow_chain(benchmark::State& state) {
  tf::Executor executor{1};
  tf::Taskflow chain;
  std::uint64_t count = 0;
  std::vector<tf::Task> tasks(chain_length);
  for (tf::Task& each : tasks) each = chain.emplace([&count] { ++count; });
  chain.linearize(tasks);
  while (state.KeepRunning()) executor.run_n(chain, chain_replays).wait();
  expect_all_ran(state, count, chain_length * chain_replays);
}

/// Lightweight nodes on the calling thread, which spawns no task between them.
void flow_graph_chain(benchmark::State& state) {
  namespace flow = tbb::flow;
  const tbb::global_control one_thread{tbb::global_control::max_allowed_parallelism, 1};
  flow::graph graph;
  std::uint64_t count = 0;
  std::deque<flow::continue_node<flow::continue_msg, flow::lightweight>> nodes;
  for (std::size_t i = 0; i < chain_length; ++i) {
    nodes.emplace_back(graph, [&count](flow::continue_msg /*unused*/) noexcept { ++count; });
    if (i > 0) make_edge(nodes[i - 1], nodes[i]);
  }
  while (state.KeepRunning()) {
    for (std::size_t i = 0; i < chain_replays; ++i) {
      nodes.front().try_put({});
      graph.wait_for_all();
    }
  }
  expect_all_ran(state, count, chain_length * chain_replays);
}

/// The loops of the example, on one thread or shared out. It stops at the same residual.
template <bool Parallel>
double solve_with_loops() {
  std::vector<double> x(unknowns, 0);
  std::vector<double> residual(unknowns, 1);
  std::vector<double> direction(unknowns, 1);
  std::vector<double> image(unknowns, 0);
  const auto each = [](auto step) {
    if constexpr (Parallel) {
#pragma omp parallel for simd schedule(static)
      for (std::size_t i = 0; i < unknowns; ++i) step(i);
    } else {
#pragma omp simd
      for (std::size_t i = 0; i < unknowns; ++i) step(i);
    }
  };
  const auto dot = [](const std::vector<double>& a, const std::vector<double>& b) {
    if constexpr (Parallel) return openmp::dot(unknowns, a.data(), b.data());
    double sum = 0;
#pragma omp simd reduction(+ : sum)
    for (std::size_t i = 0; i < unknowns; ++i) sum += a[i] * b[i];
    return sum;
  };
  for (double next_size = 1; next_size > 1e-16;) {
    const double size = dot(residual, residual);
    each([&](std::size_t i) {
      image[i] = (2 * direction[i]) - (i > 0 ? direction[i - 1] : 0) - (i + 1 < unknowns ? direction[i + 1] : 0);
    });
    const double length = size / dot(direction, image);
    each([&](std::size_t i) { x[i] += length * direction[i]; });
    each([&](std::size_t i) { residual[i] -= length * image[i]; });
    next_size = dot(residual, residual);
    each([&](std::size_t i) { direction[i] = residual[i] + (next_size / size * direction[i]); });
  }
  return x[0];
}

template <bool Parallel>
void solver_loops(benchmark::State& state) {
  const openmp::bound_team team;
  while (state.KeepRunning()) expect_solved(state, solve_with_loops<Parallel>());
  report_time_each(state, 1);
}

}  // namespace

void register_graph_peers() {
  contender("replay/Taskflow", taskflow_chain);
  contender("replay/TBB's flow graph", flow_graph_chain);
  contender("solver/OpenMP", solver_loops<true>);
  contender("solver/plain loops on one thread", solver_loops<false>);
}

#pragma once

#include <sched.h>

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <string>

#include <benchmark/benchmark.h>

#include <hawser/config.hpp>

// A benchmark is named "job/contender" and reports one counter, "figure", of which less is better. The program's
// `main` has each job's unit and targets.

/// The smallest kernel that has to do something with a buffer.
struct add_one {
  HAWSER_FN void operator()(std::size_t i, std::uint64_t* counts) const { ++counts[i]; }
};

/// A word with its cache lines to itself.
struct alignas(128) word {
  std::atomic<std::uint64_t> value{0};
};

inline void spin_until(const word& watched, std::uint64_t value) {
  while (watched.value.load(std::memory_order_acquire) < value) {
  }
}

/// Registers `function(state)`, timed by the wall clock.
template <class Function>
void contender(const std::string& name, const Function& function) {
  benchmark::RegisterBenchmark(name.c_str(), function)->UseRealTime()->MinTime(0.02);
}

/// Registers a contender with a fixed number of iterations.
template <class Function>
void contender(const std::string& name, benchmark::IterationCount iterations, const Function& function) {
  benchmark::RegisterBenchmark(name.c_str(), function)->UseRealTime()->Iterations(iterations);
}

/// Makes the figure the time of one of the `count` operations in an iteration.
inline void report_time_each(benchmark::State& state, std::size_t count) {
  state.counters["figure"] = {static_cast<double>(count),
                              benchmark::Counter::kIsIterationInvariantRate | benchmark::Counter::kInvert};
}

/// Fails the benchmark unless `count` says that each operation of each iteration ran once.
inline void expect_all_ran(benchmark::State& state, std::uint64_t count, std::size_t each) {
  if (count != static_cast<std::uint64_t>(state.iterations()) * each) state.SkipWithError("some work was lost");
  report_time_each(state, each);
}

/// Confines the main thread, and so the threads that it starts, to one CPU while this lives.
class one_cpu {
 public:
  one_cpu() {
    ::sched_getaffinity(0, sizeof previous_, &previous_);
    cpu_set_t only{};
    CPU_SET(static_cast<std::size_t>(::sched_getcpu()), &only);
    ::sched_setaffinity(0, sizeof only, &only);
  }

  one_cpu(const one_cpu&) = delete;
  one_cpu& operator=(const one_cpu&) = delete;
  ~one_cpu() { ::sched_setaffinity(0, sizeof previous_, &previous_); }

 private:
  cpu_set_t previous_{};
};

void register_launches();
void register_launch_peers();
void register_graphs();
void register_graph_peers();
void register_order();
void register_order_peers();
void register_opencl();
void register_arrays();
void register_tiles();
void register_memory();
void register_monitoring();
void register_resources();
void register_tenfold();
void register_programs();
void register_processes();
void register_process_peers();

#pragma once

#include <hsa/hsa.h>
#include <sched.h>

#include <atomic>
#include <chrono>
#include <cstdint>
#include <filesystem>
#include <string>
#include <thread>

#include <benchmark/benchmark.h>

#include <hawser/aql/packet.hpp>

#include "rig.hpp"

// Every contender dispatches the kernel `scale`, in batches that fit its ring. Only the submitting is timed.

inline constexpr std::uint32_t ring_size = 4096;
inline constexpr std::uint32_t batch_size = 2000;

/// Whether the rig's thread consumes a batch while it is written, or is in a long kernel meanwhile.
enum class gpu_is : std::uint8_t { keeping_up, busy };

struct scale_arguments {
  float* values;
  float factor;
  std::uint32_t count;
};

inline std::string code_path() { return std::filesystem::read_symlink("/proc/self/exe").parent_path() / "scale.co"; }

/// What the twin of `scale` does: it counts, and sleeps while it is held.
struct stand_in_kernel {
  static void run(rig::launch& /*launch*/) {
    ++dispatches;
    held.wait(true);
  }

  static inline std::atomic<std::uint64_t> dispatches{0};
  static inline std::atomic<bool> held{false};
};

/// Threads that start later inherit it.
inline void move_to_cpu(std::size_t cpu) {
  cpu_set_t only{};
  CPU_SET(cpu, &only);
  ::sched_setaffinity(0, sizeof only, &only);
}

/// The submitter has CPU 0 to itself, and every other thread is on CPU 1. `submit(0)` makes one dispatch, which is not
/// timed, and any other makes `each` of them.
template <class Submit, class Drain>
void time_batches(benchmark::State& state, gpu_is pace, Submit submit, Drain drain, std::uint32_t each = 1) {
  using clock = std::chrono::steady_clock;
  const auto run_batch = [&](gpu_is mode) {
    stand_in_kernel::held = mode == gpu_is::busy;
    const std::uint64_t so_far = stand_in_kernel::dispatches;
    submit(0);
    while (stand_in_kernel::dispatches == so_far) std::this_thread::yield();

    const clock::time_point start = clock::now();
    for (std::uint32_t i = 1; i <= batch_size; i += each) submit(i);
    const clock::duration taken = clock::now() - start;

    stand_in_kernel::held = false;
    stand_in_kernel::held.notify_all();
    drain();
    return taken;
  };
  // Several laps, so that all memory has been allocated and touched. A real driver would have faulted it in.
  for (int batch = 0; batch < 6; ++batch) run_batch(gpu_is::busy);

  move_to_cpu(0);
  const std::uint64_t before = stand_in_kernel::dispatches;
  std::chrono::duration<double> total{};
  for ([[maybe_unused]] const auto iteration : state) total += run_batch(pace);
  move_to_cpu(1);
  const auto batches = static_cast<std::uint64_t>(state.iterations());
  if (stand_in_kernel::dispatches - before != batches * (batch_size + 1)) state.SkipWithError("some work was lost");
  state.counters["figure"] = total.count() / static_cast<double>(batches * batch_size);
}

/// Registers `function(state, pace)` in a job's two forms.
template <class Function>
void gpu_contender(const std::string& job, const std::string& name, Function function) {
  constexpr int batches = 8;
  benchmark::RegisterBenchmark((job + "/" + name).c_str(), function, gpu_is::keeping_up)->Iterations(batches);
  benchmark::RegisterBenchmark((job + " busy/" + name).c_str(), function, gpu_is::busy)->Iterations(batches);
}

/// The usual way, which any number of threads may take.
inline std::uint64_t reserve_by_hand(const hsa_queue_t* queue) {
  const std::uint64_t id = hsa_queue_add_write_index_relaxed(queue, 1);
  while (id - hsa_queue_load_read_index_scacquire(queue) >= queue->size) std::this_thread::yield();
  return id;
}

inline void ring_by_hand(const hsa_queue_t* queue, std::uint64_t id) {
  hsa_signal_store_screlease(queue->doorbell_signal, static_cast<hsa_signal_value_t>(id));
}

inline void submit_by_hand(const hsa_queue_t* queue, const hawser::aql::packet& packet) {
  const std::uint64_t id = reserve_by_hand(queue);
  hawser::aql::packet& slot = static_cast<hawser::aql::packet*>(queue->base_address)[id & (queue->size - 1)];
  slot.body = packet.body;
  slot.completion_signal = packet.completion_signal;
  std::atomic_ref{slot.head}.store(packet.head, std::memory_order_release);
  ring_by_hand(queue, id);
}

void register_hsa_peers();

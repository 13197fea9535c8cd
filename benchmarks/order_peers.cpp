// The jobs of order, for two runtimes that infer it too.

#include <omp.h>
#include <starpu.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <stdexcept>

#include <hawser/base/detail/address.hpp>

#include "order.hpp"
#include "support.hpp"

namespace {

struct alignas(128) padded_count {
  std::uint64_t value = 0;
};

/// One thread makes the tasks, and it and the others run them.
template <class Submit>
void with_openmp(benchmark::State& state, Submit submit) {
  while (state.KeepRunning()) {
#pragma omp parallel
#pragma omp single
    for (std::uint64_t step = 0; step < order_steps; ++step) submit(step);
  }
  omp_pause_resource_all(omp_pause_soft);
}

void openmp_chain(benchmark::State& state) {
  std::uint64_t count = 0;
  with_openmp(state, [target = &count](std::uint64_t /*step*/) {
#pragma omp task depend(inout : target[0]) firstprivate(target)
    ++*target;
  });
  expect_all_ran(state, count, order_steps);
}

void openmp_ring(benchmark::State& state) {
  std::array<padded_count, ring_slices + 1> counts{};
  with_openmp(state, [&counts](std::uint64_t step) {
    std::uint64_t* const slice = &counts[step % ring_slices].value;
    std::uint64_t* const sum = &counts.back().value;
#pragma omp task depend(out : slice[0]) firstprivate(slice, step)
    *slice = step;
#pragma omp task depend(in : slice[0]) depend(inout : sum[0]) firstprivate(slice, sum)
    *sum += *slice;
  });
  expect_all_ran(state, counts.back().value, order_total);
  report_time_each(state, 2 * order_steps);
}

/// StarPU with one CPU worker beside the submitter, and a handle for each count.
class starpu_session {
 public:
  starpu_session() {
    starpu_conf settings{};
    ::starpu_conf_init(&settings);
    settings.ncpus = 1;
    settings.nopencl = 0;
    settings.sched_policy_name = "eager";
    if (::starpu_init(&settings) != 0) throw std::runtime_error{"StarPU did not start"};
    for (std::size_t i = 0; i < handles_.size(); ++i) {
      ::starpu_variable_data_register(&handles_[i], STARPU_MAIN_RAM,
                                      reinterpret_cast<std::uintptr_t>(&counts_[i].value), sizeof(std::uint64_t));
    }
  }

  starpu_session(const starpu_session&) = delete;
  starpu_session& operator=(const starpu_session&) = delete;

  ~starpu_session() {
    for (starpu_data_handle_t each : handles_) ::starpu_data_unregister(each);
    ::starpu_shutdown();
  }

  /// `slice` is the task's first buffer, and the sum its second if it has two.
  void submit(starpu_codelet& code, std::size_t slice, std::uint64_t step) {
    starpu_task* const task = ::starpu_task_create();
    task->cl = &code;
    task->handles[0] = handles_[slice];
    if (code.nbuffers == 2) task->handles[1] = handles_.back();
    task->cl_arg = hawser::detail::pointer_at<void>(step);
    if (::starpu_task_submit(task) != 0) throw std::runtime_error{"StarPU refused a task"};
  }

  [[nodiscard]] std::uint64_t count(std::size_t slice) const { return counts_[slice].value; }

  static std::uint64_t& count_in(void* buffer) {
    return *hawser::detail::pointer_at<std::uint64_t>(static_cast<starpu_variable_interface*>(buffer)->ptr);
  }

  static starpu_codelet codelet(starpu_cpu_func_t function, starpu_data_access_mode first, bool sums) {
    starpu_codelet made{};
    made.cpu_funcs[0] = function;
    made.nbuffers = sums ? 2 : 1;
    made.modes[0] = first;
    if (sums) made.modes[1] = STARPU_RW;
    return made;
  }

 private:
  std::array<padded_count, ring_slices + 1> counts_{};
  std::array<starpu_data_handle_t, ring_slices + 1> handles_{};
};

void starpu_chain(benchmark::State& state) {
  starpu_codelet add =
      starpu_session::codelet([](void** buffers, void*) { ++starpu_session::count_in(buffers[0]); }, STARPU_RW, false);
  starpu_session runtime;
  while (state.KeepRunning()) {
    for (std::uint64_t step = 0; step < order_steps; ++step) runtime.submit(add, 0, step);
    ::starpu_task_wait_for_all();
  }
  expect_all_ran(state, runtime.count(0), order_steps);
}

void starpu_ring(benchmark::State& state) {
  using session = starpu_session;
  starpu_codelet store = session::codelet(
      [](void** buffers, void* step) { session::count_in(buffers[0]) = reinterpret_cast<std::uintptr_t>(step); },
      STARPU_W, false);
  starpu_codelet add = session::codelet(
      [](void** buffers, void*) { session::count_in(buffers[1]) += session::count_in(buffers[0]); }, STARPU_R, true);
  session runtime;
  while (state.KeepRunning()) {
    for (std::uint64_t step = 0; step < order_steps; ++step) {
      runtime.submit(store, step % ring_slices, step);
      runtime.submit(add, step % ring_slices, step);
    }
    ::starpu_task_wait_for_all();
  }
  expect_all_ran(state, runtime.count(ring_slices), order_total);
  report_time_each(state, 2 * order_steps);
}

}  // namespace

void register_order_peers() {
  contender("streamed/OpenMP tasks", openmp_chain);
  contender("ring of slices/OpenMP tasks", openmp_ring);
  contender("streamed/StarPU", 4, starpu_chain);
  contender("ring of slices/StarPU", 2, starpu_ring);
}

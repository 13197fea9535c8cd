#pragma once

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstddef>

#include <hawser/config.hpp>

namespace hawser::detail {

// OpenMP's functions, or null in a program without it.
// NOLINTBEGIN(misc-use-anonymous-namespace): a weak reference must be static
[[gnu::weakref("omp_get_proc_bind")]] static int openmp_binding() noexcept;
[[gnu::weakref("omp_get_num_places")]] static int openmp_places() noexcept;
[[gnu::weakref("omp_get_place_num_procs")]] static int openmp_place_size(int place) noexcept;
[[gnu::weakref("omp_get_place_proc_ids")]] static void openmp_place_cpus(int place, int* cpus) noexcept;
// NOLINTEND(misc-use-anonymous-namespace)

/// The CPUs that a thread may run on, up to Linux's limit of 8192.
class cpu_mask {
 public:
  /// The main thread's, which is what `taskset` sets and shows. A thread that pinned itself does not confine workers.
  /// Nor does OpenMP, which binds the main thread to the first of its places: all of those count.
  [[nodiscard]] static cpu_mask of_process() noexcept {
    cpu_mask mask;
    ::sched_getaffinity(::getpid(), sizeof mask.sets_, mask.sets_.data());
    if (openmp_binding != nullptr && openmp_binding() != 0) mask.add_openmp_places();
    return mask;
  }

  /// At least 1, even where a sandbox hides the mask.
  [[nodiscard]] unsigned count() const noexcept {
    return static_cast<unsigned>(std::max(1, CPU_COUNT_S(sizeof sets_, sets_.data())));
  }

  /// Best effort: if it is refused, the thread keeps the mask that it has.
  void apply_to_this_thread() const noexcept { ::sched_setaffinity(0, sizeof sets_, sets_.data()); }

 private:
  static constexpr std::size_t most = 8192;

  [[gnu::cold]] void add_openmp_places() noexcept {
    std::array<int, most> cpus{};
    for (int place = 0; place < openmp_places(); ++place) {
      openmp_place_cpus(place, cpus.data());
      for (auto i = static_cast<std::size_t>(openmp_place_size(place)); i-- != 0;)
        CPU_SET_S(static_cast<std::size_t>(cpus[i]), sizeof sets_, sets_.data());
    }
  }

  std::array<cpu_set_t, most / (8 * sizeof(cpu_set_t))> sets_{};
};

}  // namespace hawser::detail

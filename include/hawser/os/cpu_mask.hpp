#pragma once

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include <hawser/config.hpp>

namespace hawser::detail {

/// The CPUs that a thread may run on, up to Linux's limit of 8192.
class cpu_mask {
 public:
  /// The main thread's, which is what `taskset` sets and shows. A thread that pinned itself does not confine workers.
  [[nodiscard]] static cpu_mask of_process() noexcept {
    cpu_mask mask;
    ::sched_getaffinity(::getpid(), sizeof mask.sets_, mask.sets_.data());
    return mask;
  }

  /// At least 1, even where a sandbox hides the mask.
  [[nodiscard]] unsigned count() const noexcept {
    return static_cast<unsigned>(std::max(1, CPU_COUNT_S(sizeof sets_, sets_.data())));
  }

  /// Best effort: if it is refused, the thread keeps the mask that it has.
  void apply_to_this_thread() const noexcept { ::sched_setaffinity(0, sizeof sets_, sets_.data()); }

 private:
  std::array<cpu_set_t, 8> sets_{};
};

}  // namespace hawser::detail

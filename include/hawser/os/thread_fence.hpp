#pragma once

#include <linux/membarrier.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstdint>

#include <hawser/base/detail/deadline.hpp>
#include <hawser/os/nap.hpp>

// A store followed by a load needs a fence between them, and on a busy path that is most of the cost. So a thread that
// has such a path to itself leaves the fence out, and whoever comes to disturb it has the kernel run one on its behalf.

namespace hawser::detail {

/// Whether `fence_all_threads` works here. In a process that has other threads already, the first call takes some
/// milliseconds.
[[nodiscard, gnu::noinline]] inline bool can_fence_all_threads() noexcept {
  static const bool is_registered = ::syscall(SYS_membarrier, MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED, 0, 0) == 0;
  return is_registered;
}

/// Has every thread of the process run a full fence, at some moment during the call. It interrupts those that are
/// running, and takes microseconds.
[[gnu::cold]] inline void fence_all_threads() noexcept {
  if (::syscall(SYS_membarrier, MEMBARRIER_CMD_PRIVATE_EXPEDITED, 0, 0) == 0) return;
  // A sandbox has come down since. No CPU keeps a store to itself for this long.
  const deadline end = clock::now() + std::chrono::milliseconds{20};
  while (clock::now() < end) nap(end - clock::now());
}

/// Keeps the compiler from doing what `fence_all_threads` keeps the CPU from.
inline void fence_for_the_compiler() noexcept { std::atomic_signal_fence(std::memory_order_seq_cst); }

/// Says when to start leaving fences out: after a run of uses, and after a much longer one if the last time did not pay
/// for its end. Its members are hints, hence relaxed.
class fence_pacing {
 public:
  [[nodiscard]] bool is_due(std::uint32_t uses) const noexcept {
    return uses >= wanted_.load(std::memory_order_relaxed);
  }

  /// For a thread that has left that many fences out. Only one thread does at a time.
  void count(std::uint32_t uses) noexcept {
    saved_.store(saved_.load(std::memory_order_relaxed) + uses, std::memory_order_relaxed);
  }

  /// For when the fence that ends it, which was asked for at `asked`, has returned. That is cheap while no other thread
  /// is running, and otherwise costs each of them too.
  void note_end(deadline asked) noexcept {
    const bool has_paid = saved_.exchange(0, std::memory_order_relaxed) * gain_each > clock::now() - asked;
    const std::uint32_t before = wanted_.load(std::memory_order_relaxed);
    wanted_.store(has_paid ? std::max(before / 2, fewest) : std::min(before * 4, most), std::memory_order_relaxed);
  }

 private:
  static constexpr std::uint32_t fewest = 32;
  static constexpr std::chrono::nanoseconds gain_each{4};
  static constexpr std::uint32_t most = 1U << 16U;

  std::atomic<std::uint32_t> wanted_{fewest};
  std::atomic<std::uint32_t> saved_{0};
};

}  // namespace hawser::detail

#pragma once

#include <atomic>
#include <ctime>

#include <hawser/base/detail/cpu.hpp>

namespace hawser::detail {

/// A lock for sections of a few instructions, at half the cost of a mutex: unlocking is a plain store.
class spin_lock {
 public:
  void lock() noexcept {
    if (held_.exchange(true, std::memory_order_acquire)) [[unlikely]]
      contend();
  }

  void unlock() noexcept { held_.store(false, std::memory_order_release); }

 private:
  /// Naps when the holder seems to be off its CPU. Yielding would starve a holder of lower real-time priority.
  [[gnu::noinline]] void contend() noexcept {
    constexpr unsigned polls_per_nap = 256;
    constexpr std::timespec nap{.tv_sec = 0, .tv_nsec = 1000};
    for (unsigned polls = 1; held_.load(std::memory_order_relaxed) || held_.exchange(true, std::memory_order_acquire);
         ++polls) {
      if (polls % polls_per_nap == 0) ::nanosleep(&nap, nullptr);
      relax();
    }
  }

  std::atomic<bool> held_{false};
};

}  // namespace hawser::detail

#pragma once

#include <atomic>

#include <hawser/base/detail/cpu.hpp>
#include <hawser/os/nap.hpp>

namespace hawser::detail {

/// A lock for short sections, at half the cost of a mutex: unlocking is a plain store, and waiters poll.
class spin_lock {
 public:
  void lock() noexcept {
    if (!try_lock()) [[unlikely]]
      contend();
  }

  [[nodiscard]] bool try_lock() noexcept { return !held_.exchange(true, std::memory_order_acquire); }
  void unlock() noexcept { held_.store(false, std::memory_order_release); }

 private:
  /// Each poll is a burst, so that it finds the short gaps of a thread that takes the lock again and again.
  [[gnu::noinline]] void contend() noexcept {
    poll_until([this] {
      for (unsigned left = 256; left != 0; --left, relax()) {
        if (!held_.load(std::memory_order_relaxed) && try_lock()) return true;
      }
      return false;
    });
  }

  std::atomic<bool> held_{false};
};

}  // namespace hawser::detail

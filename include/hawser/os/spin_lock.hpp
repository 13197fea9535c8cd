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
  [[gnu::noinline]] void contend() noexcept {
    poll_in_bursts([this] { return !held_.load(std::memory_order_relaxed) && try_lock(); });
  }

  std::atomic<bool> held_{false};
};

}  // namespace hawser::detail

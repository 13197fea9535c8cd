#pragma once

#include <mutex>

#include <hawser/os/process.hpp>

namespace hawser::detail {

/// A mutex whose holder can recognise itself, and so refuse to lock it twice.
class owned_mutex {
 public:
  void lock() {
    mutex_.lock();
    holder_.set();
  }

  [[nodiscard]] bool try_lock() noexcept {
    if (!mutex_.try_lock()) return false;
    holder_.set();
    return true;
  }

  void unlock() noexcept {
    holder_.clear();
    mutex_.unlock();
  }

  [[nodiscard]] bool held_by_this_thread() const noexcept { return holder_.is_this_thread(); }

 private:
  std::mutex mutex_;
  thread_mark holder_;
};

}  // namespace hawser::detail

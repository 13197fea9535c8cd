#pragma once

#include <condition_variable>
#include <deque>
#include <exception>
#include <memory>
#include <mutex>
#include <utility>

#include <hawser/backend/gpu/api.hpp>
#include <hawser/os/service_thread.hpp>

namespace hawser::detail::gpu {

/// Frees memory on a thread of its own, because the runtimes' calls for that wait for every stream of the device.
/// Thread-safe. The thread starts when it is first needed, and the destructor waits for it.
template <class Api>
class reaper {
 public:
  reaper() = default;
  reaper(const reaper&) = delete;
  reaper& operator=(const reaper&) = delete;

  ~reaper() {
    thread_.stop([this] {
      const std::lock_guard lock{mutex_};
      changed_.notify_all();
    });
  }

  /// Drops `owner` later or, for want of a thread or of memory, now.
  void dispose(std::shared_ptr<void> owner) noexcept try {
    const std::lock_guard lock{mutex_};
    if (!thread_.started()) thread_.start("buffer", *this, [](reaper& self) { self.serve(); });
    doomed_.push_back(std::move(owner));
    changed_.notify_all();
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch)
  }

  /// Waits until all is freed, and returns whether anything was not.
  bool drain() {
    std::unique_lock lock{mutex_};
    if (doomed_.empty()) return false;
    changed_.wait(lock, [this] { return doomed_.empty(); });
    return true;
  }

 private:
  void serve() noexcept {
    succeeds<Api>(Api::overlook_captures());
    std::unique_lock lock{mutex_};
    for (;;) {
      changed_.wait(lock, [this] { return thread_.stopping() || !doomed_.empty(); });
      if (doomed_.empty()) return;
      std::shared_ptr<void> next = std::move(doomed_.front());
      lock.unlock();
      next.reset();
      lock.lock();
      doomed_.pop_front();
      changed_.notify_all();
    }
  }

  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<std::shared_ptr<void>> doomed_;  ///< The first keeps its place while it is being freed.
  service_thread thread_;
};

}  // namespace hawser::detail::gpu

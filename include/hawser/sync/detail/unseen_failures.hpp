#pragma once

#include <cstddef>
#include <exception>
#include <mutex>
#include <new>
#include <utility>

#include <hawser/base/error.hpp>
#include <hawser/os/per_process.hpp>
#include <hawser/os/thread_role.hpp>

namespace hawser::detail {

/// The failures of the process's queues, and whether the program has learnt of them. Thread-safe.
///
/// One exception may pass through signals and buffers to many queues. Seeing it on any of them counts for all.
class [[gnu::visibility("default")]] unseen_failures {
 public:
  /// Call it before anybody can see the failure. The program needs no news of a cancellation.
  [[gnu::cold]] static void add(const void* queue, const std::exception_ptr& error) noexcept {
    if (has_code(error, errc::cancelled)) return;
    auto& all = per_process<unseen_failures>();
    const std::lock_guard lock{all.mutex_};
    bool seen = false;
    entry** end = &all.first_;
    for (; *end != nullptr; end = &(*end)->next) seen |= (*end)->seen && (*end)->error == error;
    *end = new (std::nothrow) entry{.queue = queue, .error = error, .seen = seen};
  }

  /// Does nothing on a backend's thread, which only passes failures on.
  [[gnu::cold]] static void note_seen(const std::exception_ptr& error) noexcept {
    if (this_threads_role.is == thread_role::kind::backend || is_passing_on) return;
    auto& all = per_process<unseen_failures>();
    const std::lock_guard lock{all.mutex_};
    all.mark(error);
  }

  /// Whether this thread is running a `wait` command, on any backend, whose dependency has failed.
  static inline constinit thread_local bool is_passing_on = false;

  /// Forgets the queue's failures, but for the latest `spared`, up to the first that is unseen. Returns that one, which
  /// then counts as seen, or null.
  [[nodiscard, gnu::cold]] static std::exception_ptr take(const void* queue, std::size_t spared) noexcept {
    for (;;) {
      const entry* const taken = per_process<unseen_failures>().unlink(queue, spared);
      if (taken == nullptr) return nullptr;
      std::exception_ptr unseen = taken->seen ? nullptr : taken->error;
      delete taken;
      if (unseen) return unseen;
    }
  }

 private:
  struct entry {
    const void* queue;
    std::exception_ptr error;
    bool seen;
    entry* next = nullptr;
  };

  void mark(const std::exception_ptr& error) noexcept {
    for (entry* each = first_; each != nullptr; each = each->next) each->seen |= each->error == error;
  }

  entry* unlink(const void* queue, std::size_t spared) noexcept {
    const std::lock_guard lock{mutex_};
    entry** oldest = nullptr;
    std::size_t count = 0;
    for (entry** each = &first_; *each != nullptr; each = &(*each)->next) {
      if ((*each)->queue == queue && count++ == 0) oldest = each;
    }
    if (count <= spared) return nullptr;
    entry* const taken = std::exchange(*oldest, (*oldest)->next);
    mark(taken->error);
    return taken;
  }

  std::mutex mutex_;
  entry* first_ = nullptr;  ///< The oldest.
};

}  // namespace hawser::detail

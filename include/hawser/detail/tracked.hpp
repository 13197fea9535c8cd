#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <new>
#include <utility>
#include <vector>

#include <hawser/detail/cpu.hpp>
#include <hawser/detail/ledger.hpp>
#include <hawser/detail/spin_lock.hpp>

namespace hawser::detail {

/// An object that outlives its last handle until the commands that use it have ended.
///
/// Submitters note the latest ticket on each queue. The threads that run commands never touch the object, unless it is
/// dropped early: then the queue that finishes with it last deletes it.
class tracked : epilogue {
 public:
  tracked(const tracked&) = delete;
  tracked& operator=(const tracked&) = delete;

  /// Thread-safe. The caller holds a handle.
  void note_use(const std::shared_ptr<ledger>& queue, std::uint64_t ticket) noexcept {
    const std::lock_guard lock{lock_};
    if (first_.queue == queue) [[likely]] {
      first_.ticket = std::max(first_.ticket, ticket);
    } else {
      note_other_use(queue, ticket);
    }
  }

  /// The same for a queue whose submitters all hold its `turn()`, so that they need no lock against each other.
  void note_use_in_turn(ledger& queue, std::uint64_t ticket) noexcept {
    if (first_key_.load(std::memory_order_relaxed) == &queue) [[likely]] {
      first_.ticket = ticket;
    } else {
      note_use_slowly(queue, ticket);
    }
  }

  /// The deleter for the last handle. Never waits for a command.
  static void release(tracked* self) noexcept {
    if (self->untracked_use_) return;
    while (self->first_.queue || !self->others_.empty()) {
      const use next = self->pop_use();
      // Once deferred, the object may be deleted at any moment.
      if (next.queue->defer(*self, next.ticket)) return;
    }
    delete self;
  }

 protected:
  tracked() noexcept {
    run = [](epilogue& self) noexcept { release(static_cast<tracked*>(&self)); };
  }

  virtual ~tracked() = default;

 private:
  struct use {
    std::shared_ptr<ledger> queue;
    std::uint64_t ticket = 0;

    [[nodiscard]] const ledger* key() const noexcept { return queue.get(); }
  };

  [[gnu::noinline]] void note_use_slowly(ledger& queue, std::uint64_t ticket) noexcept {
    note_use(queue.weak_from_this().lock(), ticket);
  }

  [[gnu::noinline]] void note_other_use(const std::shared_ptr<ledger>& queue, std::uint64_t ticket) noexcept {
    const auto place = [&] { return std::ranges::lower_bound(others_, queue.get(), std::less{}, &use::key); };
    if (const auto found = place(); found != others_.end() && found->queue == queue) {
      found->ticket = std::max(found->ticket, ticket);
    } else if (!first_.queue || first_.queue->closed()) {
      first_ = {.queue = queue, .ticket = ticket};
      first_key_.store(queue.get(), std::memory_order_relaxed);
    } else {
      try {
        make_room();
        others_.insert(place(), {.queue = queue, .ticket = ticket});
      } catch (const std::bad_alloc&) {
        untracked_use_ = true;
      }
    }
  }

  /// Forgets queues that are gone, so that a buffer that outlives many of them does not grow.
  void make_room() noexcept {
    if (others_.size() == others_.capacity())
      std::erase_if(others_, [](const use& each) { return each.queue->closed(); });
  }

  use pop_use() noexcept {
    if (first_.queue) return std::move(first_);
    use last = std::move(others_.back());
    others_.pop_back();
    return last;
  }

  alignas(sharing_distance) spin_lock lock_;
  bool untracked_use_ = false;  ///< There was no memory to note a use, so leaking the object is the only safe course.
  use first_;                   ///< Most buffers meet one queue, and so need no vector.
  std::atomic<const ledger*> first_key_{nullptr};  ///< Its queue, to read without the lock. It stays until that closes.
  std::vector<use> others_;                        ///< Sorted by queue.
};

}  // namespace hawser::detail

#pragma once

#include <algorithm>
#include <atomic>
#include <concepts>
#include <cstdint>
#include <memory>
#include <mutex>
#include <new>
#include <utility>
#include <vector>

#include <hawser/base/detail/address.hpp>
#include <hawser/os/spin_lock.hpp>
#include <hawser/sync/detail/ledger.hpp>
#include <hawser/sync/detail/uses.hpp>

namespace hawser::detail {

/// An object that records which commands use it.
///
/// Submitters note the latest ticket on each queue. The threads that run commands never touch the object.
class tracked {
 public:
  tracked(const tracked&) = delete;
  tracked& operator=(const tracked&) = delete;

  /// The caller holds a handle, and either the queue's lock or the only handle. So the first queue, which never changes
  /// while it is open, needs no lock of the object's.
  void note_use(const std::shared_ptr<ledger>& queue, std::uint64_t ticket) noexcept {
    if (first_key_.load(std::memory_order_relaxed) == queue.get()) [[likely]] {
      uses_.first.ticket = std::max(uses_.first.ticket, ticket);
    } else {
      note_other_use(queue, ticket);
    }
  }

 protected:
  tracked() noexcept = default;
  virtual ~tracked() = default;

  /// For when the last handle has gone.
  [[nodiscard]] uses& last_uses() noexcept { return uses_; }
  [[nodiscard]] bool must_leak() const noexcept { return untracked_use_; }

 private:
  [[gnu::noinline]] void note_other_use(const std::shared_ptr<ledger>& queue, std::uint64_t ticket) noexcept {
    const std::lock_guard lock{lock_};
    const auto place = [&] {
      return std::lower_bound(uses_.others.begin(), uses_.others.end(), address_of(queue.get()),
                              [](const use& each, std::uint64_t key) { return address_of(each.queue.get()) < key; });
    };
    if (const auto found = place(); found != uses_.others.end() && found->queue == queue) {
      found->ticket = std::max(found->ticket, ticket);
    } else if (!uses_.first.queue || uses_.first.queue->closed()) {
      uses_.first = {.queue = queue, .ticket = ticket};
      first_key_.store(queue.get(), std::memory_order_relaxed);
    } else {
      try {
        make_room();
        uses_.others.insert(place(), {.queue = queue, .ticket = ticket});
      } catch (const std::bad_alloc&) {
        untracked_use_ = true;
      }
    }
  }

  /// Forgets queues that are gone, so that a buffer that outlives many of them does not grow.
  void make_room() noexcept {
    if (uses_.others.size() == uses_.others.capacity())
      std::erase_if(uses_.others, [](const use& each) { return each.queue->closed(); });
  }

  spin_lock lock_;
  bool untracked_use_ = false;  ///< There was no memory to note a use, so leaking the object is the only safe course.
  uses uses_;
  /// The first queue, to read without the lock. It stays until that closes.
  std::atomic<const ledger*> first_key_{nullptr};
};

/// A tracked object that outlives its last handle until the commands that use it have ended. The queue that finishes
/// with it last deletes it.
template <std::derived_from<tracked> Base>
class deferred_delete : public Base, completion_callback {
 public:
  /// The deleter for the last handle. Never waits for a command.
  static void release(deferred_delete* self) noexcept {
    if (self->must_leak()) return;
    while (!self->last_uses().empty()) {
      const use next = self->last_uses().pop();
      // Once deferred, the object may be deleted at any moment.
      if (next.queue->defer(*self, next.ticket)) return;
    }
    delete self;
  }

 protected:
  template <class... Args>
  explicit deferred_delete(Args... args) noexcept : Base{args...} {
    run = [](completion_callback& self) noexcept { release(static_cast<deferred_delete*>(&self)); };
  }

  ~deferred_delete() override = default;
};

}  // namespace hawser::detail

#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>

#include <hawser/base/detail/fifo.hpp>
#include <hawser/os/thread_role.hpp>
#include <hawser/sync/detail/gate.hpp>
#include <hawser/sync/detail/ledger.hpp>
#include <hawser/sync/detail/timeline_context.hpp>

namespace hawser::detail {

/// The gates at which a queue's commands wait for the queue whose `call` submitted them. Thread-safe.
///
/// A call that goes on to wait for such a command has stated that the command goes first.
class nested_gates final : public nested_wait_listener {
 public:
  /// For the holder of the queue's lock.
  [[gnu::cold]] static void add(ledger& queue, std::uint64_t ticket, const gate_ptr& through) {
    std::atomic<nested_wait_listener*>& listener = queue.timeline().context().nested;
    if (listener.load() == nullptr) listener.store(new nested_gates);
    auto& self = static_cast<nested_gates&>(*listener.load());
    const std::lock_guard lock{self.mutex_};
    while (!self.entries_.empty() && self.entries_.front().through.expired()) self.entries_.pop_front();
    self.entries_.push_back({.ticket = ticket, .through = through});
  }

 private:
  struct entry {
    std::uint64_t ticket;
    std::weak_ptr<gate> through;
  };

  [[gnu::cold]] void before_wait(std::uint64_t ticket) noexcept override {
    if (ticket == unreachable || this_threads_role.is != thread_role::kind::call) return;
    const std::lock_guard lock{mutex_};
    for (std::size_t i = 0; i < entries_.size() && entries_[i].ticket <= ticket; ++i) {
      const gate_ptr each = entries_[i].through.lock();
      if (each && !each->is_withdrawn() &&
          each->earlier().queue->queue->timeline().context().runner.includes_this_thread())
        static_cast<void>(gate::withdraw(each, 0));
    }
  }

  std::mutex mutex_;
  fifo<entry> entries_;
};

}  // namespace hawser::detail

#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <mutex>
#include <utility>

#include <hawser/base/detail/fifo.hpp>
#include <hawser/base/detail/internals.hpp>
#include <hawser/sync/detail/timeline.hpp>
#include <hawser/sync/signal.hpp>

namespace hawser::detail {

/// A queued `signal` command: when command number `ticket` ends, `target` goes to `value`.
struct queued_signal {
  [[nodiscard]] detail::timeline& timeline() const noexcept { return *internals::state_of(target)->timeline(); }

  /// Fails the signal above `spared` and above what it has reached, unless it has no need of this command.
  void fail(std::exception_ptr error, std::uint64_t spared = 0) const noexcept {
    if (spared < value && !timeline().passed(value)) timeline().fail(std::move(error), spared);
  }

  std::uint64_t ticket;
  signal target;
  std::uint64_t value;
};

/// The signals that a queue has yet to advance. Thread-safe; `add` and `due` pair up as in `watch_list`.
///
/// They are kept outside the backend's ring so that a cancellation can fail them while a command is still running.
class signal_schedule {
 public:
  /// Tickets never fall.
  void add(queued_signal entry) {
    const std::lock_guard lock{mutex_};
    entries_.push_back(std::move(entry));
    earliest_.store(entries_.front().ticket);
  }

  [[nodiscard]] bool due(std::uint64_t ended) const noexcept { return earliest_.load() <= ended; }

  /// Advances or fails the signals of the commands up to `ended`, each as its point fared. `stopped` has those
  /// points, and is null if none has failed.
  void settle_up_to(std::uint64_t ended, const timeline* stopped) noexcept {
    const std::lock_guard lock{mutex_};
    for (; !entries_.empty() && entries_.front().ticket <= ended; entries_.pop_front()) {
      const queued_signal& next = entries_.front();
      if (std::exception_ptr error = stopped != nullptr ? stopped->error(next.ticket) : nullptr) {
        next.fail(std::move(error));
      } else {
        next.timeline().raise(next.value);
      }
    }
    earliest_.store(entries_.empty() ? unreachable : entries_.front().ticket);
  }

  /// For a queue that has failed: fails the signals of the commands that will not run.
  void fail_doomed(const timeline& queue) noexcept {
    const std::lock_guard lock{mutex_};
    const std::uint64_t bound = queue.bound();
    for (std::size_t i = 0; i < entries_.size(); ++i) {
      if (entries_[i].ticket > bound) fail(entries_[i], bound, queue);
    }
  }

  /// Fails the signal of a command that came after the queue had failed, and so was never queued.
  void fail_refused(const queued_signal& refused, const timeline& queue) noexcept {
    const std::lock_guard lock{mutex_};
    fail(refused, queue.bound(), queue);
  }

 private:
  /// Spares the values that the commands up to `bound`, which have started, are about to reach.
  void fail(const queued_signal& doomed, std::uint64_t bound, const timeline& queue) noexcept {
    std::uint64_t spared = 0;
    for (std::size_t i = 0; i < entries_.size() && entries_[i].ticket <= bound; ++i) {
      if (entries_[i].target == doomed.target) spared = std::max(spared, entries_[i].value);
    }
    doomed.fail(queue.error(doomed.ticket), spared);
  }

  std::atomic<std::uint64_t> earliest_{unreachable};
  std::mutex mutex_;
  fifo<queued_signal> entries_;
};

}  // namespace hawser::detail

#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <exception>
#include <functional>
#include <mutex>
#include <utility>
#include <vector>

#include <hawser/detail/timeline.hpp>
#include <hawser/signal.hpp>

namespace hawser::detail {

/// A queued `signal` command: when command number `ticket` ends, `target` goes to `value`.
struct promise {
  std::uint64_t ticket;
  signal target;
  std::uint64_t value;

  /// Advances the signal or, given an error, fails it unless it has no need of this command.
  void settle(const std::exception_ptr& error) const {
    if (!error) {
      target.advance_to(value);
    } else if (target.value() < value) {
      target.fail(error);
    }
  }
};

/// The signals that a queue has yet to advance. Thread-safe; `add` and `due` pair up as in `watch_list`.
///
/// They are kept outside the backend's ring so that a cancellation can fail them while a command is still running.
class signal_schedule {
 public:
  void add(promise entry) {
    const std::lock_guard lock{mutex_};
    heap_.push_back(std::move(entry));
    std::ranges::push_heap(heap_, std::greater{}, &promise::ticket);
    earliest_.store(heap_.front().ticket);
  }

  [[nodiscard]] bool due(std::uint64_t ended) const noexcept { return earliest_.load() <= ended; }

  /// Settles the promises of the commands up to `ended`, each as its point on `queue` fared.
  void settle_up_to(std::uint64_t ended, const timeline& queue) {
    const std::lock_guard lock{mutex_};
    while (!heap_.empty() && heap_.front().ticket <= ended) {
      heap_.front().settle(queue.error(heap_.front().ticket));
      std::ranges::pop_heap(heap_, std::greater{}, &promise::ticket);
      heap_.pop_back();
    }
    earliest_.store(heap_.empty() ? unreachable : heap_.front().ticket);
  }

  /// Fails the signals of commands that will not run, but for those that a started command has yet to advance: they
  /// fail in their turn.
  void break_doomed(const timeline& queue) {
    const std::lock_guard lock{mutex_};
    std::ranges::sort(heap_, std::less{}, &promise::ticket);  // sorted is still a heap
    const auto doomed = std::ranges::upper_bound(heap_, queue.bound(), std::less{}, &promise::ticket);
    for (auto entry = doomed; entry != heap_.end(); ++entry) {
      const bool awaited = std::ranges::find(heap_.begin(), doomed, entry->target, &promise::target) != doomed;
      if (!awaited) entry->settle(queue.error(entry->ticket));
    }
  }

 private:
  std::atomic<std::uint64_t> earliest_{unreachable};
  std::mutex mutex_;
  std::vector<promise> heap_;  ///< Earliest first. Submitters add after they have their tickets, so in any order.
};

}  // namespace hawser::detail

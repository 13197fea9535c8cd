#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <exception>
#include <functional>
#include <mutex>
#include <span>
#include <utility>
#include <vector>

#include <hawser/sync/detail/timeline.hpp>
#include <hawser/sync/signal.hpp>

namespace hawser::detail {

/// A queued `signal` command: when command number `ticket` ends, `target` goes to `value`.
struct promise {
  std::uint64_t ticket;
  signal target;
  std::uint64_t value;

  [[nodiscard]] timeline& line() const noexcept { return *internals::state_of(target)->line(); }

  /// Fails the signal above `spared` and above what it has reached, unless it has no need of this command.
  void fail(std::exception_ptr error, std::uint64_t spared = 0) const noexcept {
    if (spared < value && !line().passed(value)) line().fail(std::move(error), spared);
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
      const promise& next = heap_.front();
      if (std::exception_ptr error = queue.error(next.ticket)) {
        next.fail(std::move(error));
      } else {
        next.line().raise(next.value);
      }
      std::ranges::pop_heap(heap_, std::greater{}, &promise::ticket);
      heap_.pop_back();
    }
    earliest_.store(heap_.empty() ? unreachable : heap_.front().ticket);
  }

  /// For a queue that has failed: fails the signals of the commands that will not run.
  void fail_doomed(const timeline& queue) {
    const std::lock_guard lock{mutex_};
    const std::span<const promise> started = sort_out_started(queue);
    for (const promise& doomed : std::span{heap_}.subspan(started.size())) fail(doomed, started, queue);
  }

  /// The same for a command that came too late to be queued at all.
  void fail_refused(const promise& refused, const timeline& queue) {
    const std::lock_guard lock{mutex_};
    fail(refused, sort_out_started(queue), queue);
  }

 private:
  std::span<const promise> sort_out_started(const timeline& queue) {
    std::ranges::sort(heap_, std::less{}, &promise::ticket);  // sorted is still a heap
    return {heap_.begin(), std::ranges::upper_bound(heap_, queue.bound(), std::less{}, &promise::ticket)};
  }

  /// Spares the values that a started command is about to reach.
  static void fail(const promise& doomed, std::span<const promise> started, const timeline& queue) {
    std::uint64_t spared = 0;
    for (const promise& each : started) spared = each.target == doomed.target ? std::max(spared, each.value) : spared;
    doomed.fail(queue.error(doomed.ticket), spared);
  }

  std::atomic<std::uint64_t> earliest_{unreachable};
  std::mutex mutex_;
  std::vector<promise> heap_;  ///< Earliest first. Submitters add after they have their tickets, so in any order.
};

}  // namespace hawser::detail

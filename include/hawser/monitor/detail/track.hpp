#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <source_location>
#include <string_view>
#include <utility>

#include <hawser/base/detail/cpu.hpp>
#include <hawser/base/detail/internals.hpp>
#include <hawser/base/detail/intrusive.hpp>
#include <hawser/monitor/detail/intervals.hpp>
#include <hawser/monitor/efficiency.hpp>
#include <hawser/os/spin_lock.hpp>
#include <hawser/queue/command_kind.hpp>
#include <hawser/sync/detail/ledger.hpp>
#include <hawser/sync/stopwatch.hpp>

namespace hawser::detail::monitoring {

/// A command, and when it was submitted.
struct submission {
  /// What it makes the device do. A `call` is the host's work.
  [[nodiscard]] std::optional<activity_kind> activity() const noexcept {
    if (kind == command_kind::copy || kind == command_kind::fill) return activity_kind::memory;
    if (kind == command_kind::launch || kind == command_kind::reduce || kind == command_kind::call_native)
      return activity_kind::kernel;
    return std::nullopt;
  }

  std::string_view name;
  std::source_location where;
  interval when;
  std::uint32_t thread = 0;
  command_kind kind = command_kind::marker;
};

/// The commands of one queue whose times have yet to be collected.
///
/// Submitters call `begin` and `end` from any number of threads, and hold no lock in between. The other members are for
/// one thread at a time. The queue's own thread touches nothing here but the stopwatches, which are used again.
class track {
 public:
  struct entry : boost::intrusive::list_base_hook<boost::intrusive::link_mode<boost::intrusive::normal_link>> {
    submission command;
    stopwatch watch;
    std::atomic<std::uint64_t> ticket{0};  ///< Releases the end of the submission. 0 until then.
    instant not_before = 0;                ///< When it was last known not to have started.
    instant running_since = doom;          ///< When it was first known to have.
  };

  /// What may be on the device now.
  struct outlook {
    instant not_before = doom;     ///< Of all activity that is still to be collected.
    instant running_since = doom;  ///< Of the first.
    activity_kind kind = activity_kind::kernel;
    std::size_t commands = 0;  ///< That have not ended.
  };

  track(std::shared_ptr<const ledger> queue, std::size_t on_device, std::uint32_t numbered) noexcept
      : device{on_device}, number{numbered}, queue_{std::move(queue)} {}

  track(const track&) = delete;
  track& operator=(const track&) = delete;

  ~track() {
    for (list* const each : {&fresh_, &spare_, &waiting_}) each->clear_and_dispose(std::default_delete<entry>{});
  }

  /// `due` is set now and then, when it is time to collect.
  [[nodiscard]] entry& begin(const submission& command, bool& due) {
    constexpr unsigned batch = 256;
    std::unique_lock lock{lock_};
    if (spare_.empty()) [[unlikely]] {
      lock.unlock();
      entry& made = *new entry;
      lock.lock();
      spare_.push_front(made);
    }
    entry& next = spare_.front();
    spare_.pop_front();
    next.command = command;
    next.not_before = command.when.begin;
    fresh_.push_back(next);
    due = ++begun_ % batch == 0;
    return next;
  }

  /// `ticket` is `unreachable` if the command was not queued.
  static void end(entry& begun, instant now, std::uint64_t ticket) noexcept {
    begun.command.when.end = now;
    begun.ticket.store(ticket != 0 && ticket != refused_ticket ? ticket : unreachable, std::memory_order_release);
  }

  /// Calls `take(submission, times)` for commands that have ended: all of them, or else those before the first that has
  /// not. The times are empty for one that was not timed or did not run.
  template <class Take>
  void collect(bool all, Take take) {
    {
      const std::lock_guard lock{lock_};
      waiting_.splice(waiting_.end(), fresh_);
    }
    const std::uint64_t completed = queue_->closed() ? unreachable : queue_->completed();
    const auto has_ended = [completed](const entry& each) {
      const std::uint64_t ticket = each.ticket.load(std::memory_order_acquire);
      return ticket != 0 && (ticket <= completed || ticket == unreachable);
    };
    list ended;
    for (auto each = waiting_.begin(); each != waiting_.end() && (all || has_ended(*each));) {
      const auto next = each++;
      if (!has_ended(*next)) continue;
      prefetch_for_write(internals::state_of(next->watch).get());
      prefetch_for_write(&internals::state_of(next->watch)->also);
      ended.splice(ended.end(), waiting_, next);
    }
    try {
      for (entry& each : ended) take(each.command, reset(each));
    } catch (...) {
      ended.clear_and_dispose(std::default_delete<entry>{});
      throw;
    }
    const std::lock_guard lock{lock_};
    spare_.splice(spare_.end(), ended);
  }

  /// Collects all, and says what is left. Whatever is submitted from now on starts after `now`.
  template <class Take>
  [[nodiscard]] outlook survey(instant now, Take take) {
    const std::uint64_t started = queue_->started();
    const bool busy = started > queue_->completed();
    const instant seen = right_now();
    collect(true, take);
    const bool accounted_for = std::ranges::any_of(
        waiting_, [started](const entry& each) { return each.ticket.load(std::memory_order_relaxed) >= started; });
    outlook found;
    for (entry& each : waiting_) {
      const std::optional<activity_kind> kind = each.command.activity();
      const std::uint64_t ticket = each.ticket.load(std::memory_order_relaxed);
      ++found.commands;
      if (!kind) continue;
      if (ticket != 0 ? ticket > started
                      : (!busy || accounted_for) && !each.watch.reading() && each.running_since == doom) {
        each.not_before = std::max(each.not_before, now);
        continue;
      }
      each.running_since = std::min(each.running_since, seen);
      if (each.not_before < found.not_before) found = {each.not_before, each.running_since, *kind, found.commands};
    }
    return found;
  }

  [[nodiscard]] bool queue_has_gone() const noexcept { return queue_->closed(); }

  const std::size_t device;
  const std::uint32_t number;

 private:
  using list = boost::intrusive::list<entry, boost::intrusive::constant_time_size<false>>;

  /// Returns the times. A stopwatch that somebody has kept is left to them.
  static interval reset(entry& ended) {
    ended.ticket.store(0, std::memory_order_relaxed);
    ended.running_since = doom;
    auto& state = internals::state_of(ended.watch);
    std::optional<time_span> times;
    if (state.use_count() == 1) [[likely]] {
      const std::lock_guard lock{state->lock};
      times = std::exchange(state->latest, std::nullopt);
      state->also = nullptr;
    } else {
      times = std::exchange(ended.watch, {}).reading();
    }
    return times ? interval{instant_of(times->start), instant_of(times->end)} : interval{};
  }

  std::shared_ptr<const ledger> queue_;
  spin_lock lock_;
  unsigned begun_ = 0;
  list fresh_;    ///< Under the lock.
  list spare_;    ///< Under the lock.
  list waiting_;  ///< The collector's own.
};

}  // namespace hawser::detail::monitoring

#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <memory>
#include <mutex>
#include <stop_token>
#include <utility>

#include <hawser/base/detail/cpu.hpp>
#include <hawser/sync/detail/blocking.hpp>
#include <hawser/sync/detail/counter_fence.hpp>
#include <hawser/sync/detail/error_sink.hpp>
#include <hawser/sync/detail/queue_lock.hpp>
#include <hawser/sync/detail/signal_schedule.hpp>
#include <hawser/sync/detail/timeline.hpp>
#include <hawser/sync/detail/watch_list.hpp>
#include <hawser/sync/point.hpp>

namespace hawser::detail {

/// Until it is set, no bytes in the process have a failure.
[[gnu::visibility("default")]] inline constinit std::atomic<bool> a_queue_has_stopped{false};

/// Something to do once a command has ended and before its point says so.
struct completion_callback : watch_node {
  void (*run)(completion_callback&) noexcept = nullptr;
};

/// The record of one queue's commands, the same on every backend: which have started and ended, which failed, and
/// what follows from that. Commands are numbered from 1, and a command's ticket is its point's value. Thread-safe.
///
/// `start` stores `started_` and then looks for a failure; `cancel` marks the failure and then reads `started_`. A
/// `counter_fence` lies between the steps of each, so they agree on whether the command runs. In the same way, either
/// `stop` or `complete` finds that the last running command has ended, and tells those who wait for the failure.
class ledger {
 public:
  explicit ledger(std::shared_ptr<const call_watch> device) {
    timeline().context().calls = std::move(device);
    timeline().context().of_a_queue = true;
  }

  ledger(const ledger&) = delete;
  ledger& operator=(const ledger&) = delete;

  /// In a forked child, the parent's thread may have been dropping a point.
  ~ledger() {
    if (!timeline().context().process.forked()) points_->references().stop_issuing();
  }

  /// It counts the commands that have ended, and never fails.
  [[nodiscard]] detail::timeline& timeline() const noexcept { return *timeline_.get(); }

  /// The point that is reached when the command has ended, whether or not it failed.
  [[nodiscard]] point end_of(std::uint64_t ticket) const noexcept { return internals::make<point>(timeline_, ticket); }

  /// The point of the latest command, or a failed one if the queue has stopped.
  [[nodiscard, gnu::noinline]] point last_point() noexcept {
    const std::lock_guard lock{mutex_};
    return internals::make<point>(points_, stopped() ? refused_ticket : submitted());
  }

  /// A submitter holds it from before its command has a ticket until it has a point.
  [[nodiscard]] queue_lock& lock() noexcept { return lock_; }

  /// For the holder of the lock: the generation that new points are on.
  [[nodiscard]] const timeline_ptr& points() const noexcept { return points_; }

  /// The point of a command, for the holder of the lock.
  [[nodiscard]] point issue_point(std::uint64_t ticket) noexcept {
    points_->references().issue();
    return internals::make<point>(timeline_ptr{points_.get(), false}, ticket);
  }

  /// For the holder of the lock: says that an access record names the command, and may go on doing so.
  void note_named(std::uint64_t ticket) noexcept { last_named_ = ticket; }

  /// For the holder of the lock: the latest such command.
  [[nodiscard]] std::uint64_t last_named() const noexcept { return last_named_; }

  /// For the holder of the lock: whether any point of the queue exists.
  [[nodiscard]] bool has_points() const noexcept {
    constexpr std::size_t own_references = 2;  // this one's, and that of the `generation`
    return points_->references().count() > own_references;
  }

  /// For the holder of the lock, who must then give the stream the commands up to `ticket`.
  void announce(std::uint64_t ticket) noexcept { submitted_.store(ticket, std::memory_order_release); }

  [[nodiscard]] std::uint64_t submitted() const noexcept { return submitted_.load(std::memory_order_acquire); }
  [[nodiscard]] std::uint64_t started() const noexcept { return started_.load(); }
  [[nodiscard]] std::uint64_t completed() const noexcept { return completed_->load(); }

  /// Whether the command has let go of its memory.
  [[nodiscard]] bool ended(std::uint64_t ticket) const noexcept { return ended_.load() >= ticket; }

  /// Declares that every command has ended and no more will come.
  [[gnu::cold]] void close() noexcept {
    ended_.store(refused_ticket);
    wind_up(refused_ticket);
    closed_.store(true, std::memory_order_release);
    errors.close();
  }

  [[nodiscard]] bool closed() const noexcept { return closed_.load(std::memory_order_acquire); }

  /// Whether the queue has failed or been cancelled, and not been reset since.
  [[nodiscard]] bool stopped() const noexcept { return stopped_.load(); }

  [[nodiscard]] bool has_failed(std::uint64_t ticket) noexcept { return stopped() && is_beyond_bound(ticket); }

  [[nodiscard]] bool start(std::uint64_t ticket) noexcept {
    start_fence_.store(started_, ticket);
    if (ticket % starts_between_counts == 0) [[unlikely]]
      count_starts();
    return !has_failed(ticket);
  }

  /// Signals are advanced and dropped buffers freed first, so that whoever sees the point reached sees that too.
  void complete(std::uint64_t ticket) noexcept {
    fence_->store(ended_, ticket);
    if (signals_.due(ticket) || callbacks_.due(ticket)) [[unlikely]]
      wind_up(ticket);
    timeline().publish(ticket);
    if (stopped()) [[unlikely]]
      reveal();
  }

  [[gnu::cold]] void fail(std::uint64_t ticket, std::exception_ptr error) noexcept {
    unseen_failures::is_passing_on = false;
    const std::lock_guard lock{mutex_};
    if (ticket <= points_->bound()) errors.keep(error);
    stop(std::move(error), ticket - 1, false);
  }

  [[gnu::cold]] void cancel() noexcept {
    std::unique_lock lock{mutex_};
    stop(make_error(errc::cancelled, "the queue was cancelled before this command"), 0, true);
    std::stop_source running = stop_source_;
    lock.unlock();
    running.request_stop();
  }

  /// For the holder of the lock: a token that `cancel` stops.
  [[nodiscard]] std::stop_token stop_token() {
    const std::lock_guard lock{mutex_};
    if (!stop_source_.stop_possible()) stop_source_ = {};
    return stop_source_.get_token();
  }

  /// For the holder of the lock, once every command has ended: puts new points on `fresh`, a new generation.
  [[gnu::cold]] void restart(timeline_ptr fresh) noexcept {
    const std::lock_guard lock{mutex_};
    points_->reveal();
    points_->references().stop_issuing();
    points_ = std::move(fresh);
    stop_source_ = std::stop_source{std::nostopstate};
    started_.store(completed());
    stopped_.store(false);
  }

  /// Why the queue stopped; null if it has not.
  [[nodiscard, gnu::cold]] std::exception_ptr error() noexcept {
    if (!stopped()) return nullptr;
    const std::lock_guard lock{mutex_};
    return points_->failed() ? points_->error(points_->bound() + 1) : nullptr;
  }

  /// For the holder of the lock.
  void schedule(queued_signal entry) {
    const std::uint64_t ticket = entry.ticket;
    signals_.add(std::move(entry));
    timeline().waiters().note_awaited(ticket);
    fence_->pair();
    if (ended(ticket)) settle_signals(ticket);
    if (!stopped()) return;
    const std::lock_guard lock{mutex_};
    signals_.fail_doomed(*points_);
  }

  /// For the holder of the lock, and a `signal` command that is submitted after a failure.
  void refuse(const queued_signal& entry) noexcept {
    const std::lock_guard lock{mutex_};
    signals_.fail_refused(entry, *points_);
  }

  /// Arranges for `action` to run when the command ends. Returns false, and does not, if it has ended already.
  [[nodiscard]] bool defer(completion_callback& action, std::uint64_t ticket) noexcept {
    if (ended(ticket) || timeline().context().process.inherited()) return false;
    return callbacks_.add_unless_reached(action, ticket, ended_, *fence_);
  }

  error_sink errors;

 private:
  static constexpr std::uint32_t starts_between_counts = 256;

  [[gnu::noinline]] void count_starts() noexcept {
    fenced_starts_ += starts_between_counts;
    if (start_fence_.try_to_go_quiet(fenced_starts_)) fenced_starts_ = 0;
  }

  /// The caller holds `mutex_`.
  void stop(std::exception_ptr error, std::uint64_t spared, bool spare_started) noexcept {
    a_queue_has_stopped.store(true, std::memory_order_relaxed);
    stopped_.store(true);
    start_fence_.pair();
    fence_->pair();
    points_->stop(std::move(error), spared, started_, spare_started);
    points_->reveal();
    timeline().waiters().notify(unreachable, unreachable);
    signals_.fail_doomed(*points_);
  }

  [[gnu::cold]] bool is_beyond_bound(std::uint64_t ticket) noexcept {
    const std::lock_guard lock{mutex_};
    return ticket > points_->bound();
  }

  [[gnu::cold]] void reveal() noexcept {
    const std::lock_guard lock{mutex_};
    points_->reveal();
  }

  void settle_signals(std::uint64_t ticket) noexcept {
    const point failed = stopped() ? last_point() : point{};
    signals_.settle_up_to(ticket, view_of(failed).timeline);
  }

  [[gnu::noinline]] void wind_up(std::uint64_t ticket) noexcept {
    if (signals_.due(ticket)) settle_signals(ticket);
    while (callbacks_.due(ticket)) {
      auto* const action = static_cast<completion_callback*>(callbacks_.take(0, ticket, [](watch_node& /*node*/) {}));
      if (action != nullptr) action->run(*action);
    }
  }

  // Read by both sides.
  alignas(sharing_distance) timeline_ptr timeline_ = detail::timeline::make();
  const std::atomic<std::uint64_t>* completed_ = &timeline_->counter();
  counter_fence* fence_ = &timeline_->fence();
  timeline_ptr points_ = detail::timeline::make_generation(*timeline_);  ///< Replaced under both locks.
  std::atomic<bool> stopped_{false};
  std::atomic<bool> closed_{false};

  // Written by submitters.
  alignas(sharing_distance) queue_lock lock_;
  std::atomic<std::uint64_t> submitted_{0};
  std::uint64_t last_named_ = 0;

  // Written by the threads that start and complete the commands.
  alignas(sharing_distance) std::atomic<std::uint64_t> started_{0};
  std::atomic<std::uint64_t> ended_{0};
  std::uint32_t fenced_starts_ = 0;
  counter_fence start_fence_;  ///< Only `stop` pairs with it, so it stays quiet however often threads wait.
  alignas(sharing_distance) signal_schedule signals_;
  watch_list callbacks_;
  std::mutex mutex_;  ///< For stopping, and whatever depends on how the queue stopped.
  std::stop_source stop_source_{std::nostopstate};
};

}  // namespace hawser::detail

#pragma once

#include <chrono>
#include <cstdint>
#include <exception>
#include <memory>
#include <utility>

#include <hawser/base/detail/internals.hpp>
#include <hawser/queue/detail/await.hpp>
#include <hawser/sync/detail/ledger.hpp>
#include <hawser/sync/point.hpp>
#include <hawser/sync/timeline_view.hpp>
#include <hawser/sync/wait_helper.hpp>

namespace hawser {

/// For authors of backends: where a stream reports on its commands. Thread-safe.
///
/// A stream numbers the commands that it accepts from 1. For each, in order, it calls `start`, runs the command if that
/// returns true, and calls `complete` either way. Points, failure, cancellation, `signal` commands and the release of
/// dropped buffers all follow from those reports. This is a view, valid for as long as the stream lives.
class queue_progress {
 public:
  /// Reports that a command is about to run. Returns false if the queue has failed or been cancelled, and the command
  /// must not run. Each call must happen before the next, on whichever threads they are.
  [[nodiscard]] bool start(std::uint64_t ticket) const noexcept { return state_->start(ticket); }

  /// Fails a command that has not completed, and all later ones, with `error`, which must not be null.
  void fail(std::uint64_t ticket, std::exception_ptr error) const noexcept { state_->fail(ticket, std::move(error)); }

  /// Fails the commands that have not started with `errc::cancelled`.
  void cancel() const noexcept { state_->cancel(); }

  /// Reports that the commands up to `ticket` have ended and no longer touch memory. Releases their writes.
  void complete(std::uint64_t ticket) const noexcept { state_->complete(ticket); }

  /// For a stream whose one thread at a time calls `complete`: makes that cheaper, at some cost to whoever next sleeps
  /// on the queue, if `commands` have come since this last returned true and that is enough.
  [[nodiscard]] bool try_to_report_quietly(std::uint32_t commands) const noexcept {
    return state_->timeline().fence().try_to_go_quiet(commands);
  }

  /// The latest ticket given to `start`.
  [[nodiscard]] std::uint64_t started() const noexcept { return state_->started(); }

  /// The latest ticket given to `complete`.
  [[nodiscard]] std::uint64_t completed() const noexcept { return state_->completed(); }

  /// Why the queue has stopped; null if it has not.
  [[nodiscard]] std::exception_ptr error() const noexcept { return state_->error(); }

  /// Whether this command has failed, or will be thrown away.
  [[nodiscard]] bool has_failed(std::uint64_t ticket) const noexcept { return state_->has_failed(ticket); }

  /// Whether the queue has failed or been cancelled, and not been reset since.
  [[nodiscard]] bool has_stopped() const noexcept { return state_->stopped(); }

  /// The timeline that counts the completed commands. It equals those of the queue's points, but never fails.
  [[nodiscard]] timeline_view timeline() const noexcept {
    return detail::internals::make<timeline_view>(&state_->timeline());
  }

  /// For a `wait` command, before `start`: blocks until `dependency` is decided or the command is cancelled. What it
  /// throws is the command's failure.
  void await(std::uint64_t ticket, const point& dependency) const {
    if (view_of(dependency).status() != wait_status::reached) detail::await_dependency(*state_, ticket, dependency);
  }

  /// Declares that the calling thread runs the queue's host functions, until `leave`. Their attempts to submit to the
  /// queue or wait for it then throw `errc::would_deadlock`.
  void enter() const noexcept { state_->timeline().context().runner.set(); }

  /// Declares that the thread which entered no longer runs the queue's host functions.
  void leave() const noexcept { state_->timeline().context().runner.clear(); }

  /// Declares that the calling thread runs parts of the queue's commands, as any number may. A thread helps one queue
  /// at a time.
  void enter_as_helper() const noexcept { state_->timeline().context().runner.set_helper(); }

  /// Declares that the calling thread no longer helps a queue.
  static void leave_as_helper() noexcept { detail::runner_mark::clear_helper(); }

  /// Whether the calling thread has entered in either way, and not left.
  [[nodiscard]] bool is_entered() const noexcept { return state_->timeline().context().runner.includes_this_thread(); }

  /// The queue's lock, which is held around each `try_submit`. A stream's own thread may take it too, briefly, so that
  /// the stream needs no second one. Waiters for it poll.
  void lock() const noexcept { state_->lock().lock(); }

  /// Takes the queue's lock if that needs no wait.
  [[nodiscard]] bool try_lock() const noexcept { return state_->lock().try_lock(); }

  /// Releases the queue's lock.
  void unlock() const noexcept { state_->lock().unlock(); }

  /// For the holder of the lock: whether any point of the queue exists. If none does, nobody can tell the commands so
  /// far apart by points, and those that are not `is_named` may be reported together.
  [[nodiscard]] bool has_points() const noexcept { return state_->has_points(); }

  /// For `try_submit` of the next command: whether a later access could come to wait for this one, and not for the
  /// next.
  [[nodiscard]] bool is_named(std::uint64_t ticket) const noexcept { return state_->last_named() == ticket; }

  /// Whether somebody seems to be waiting for a later command than `ticket`. It is a hint, for deciding to batch.
  [[nodiscard]] bool is_awaited_beyond(std::uint64_t ticket) const noexcept {
    return state_->timeline().waiters().is_awaited_beyond(ticket);
  }

  /// For the one thread that completes commands: sleeps until `limit`, or until somebody waits for a later command than
  /// `ticket`. A waiter that comes at the same moment may go unnoticed, so keep it short.
  void nap_unless_awaited(std::uint64_t ticket, std::chrono::steady_clock::time_point limit) const noexcept {
    state_->timeline().waiters().nap_unless_awaited(ticket, limit);
  }

  /// Only for a stream's constructor. The helper lives for as long as the stream or any point of the queue does.
  void set_wait_helper(std::unique_ptr<wait_helper> helper) const noexcept {
    state_->timeline().context().helper = std::move(helper);
  }

 private:
  friend detail::internals;

  explicit queue_progress(detail::ledger& ledger) noexcept : state_{&ledger} {}

  detail::ledger* state_;
};

}  // namespace hawser

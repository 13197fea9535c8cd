#pragma once

#include <array>
#include <cstdint>
#include <exception>
#include <utility>

#include <hawser/base/detail/internals.hpp>
#include <hawser/sync/detail/blocking.hpp>
#include <hawser/sync/detail/ledger.hpp>
#include <hawser/sync/point.hpp>

namespace hawser {

/// For authors of backends: where a stream reports on its commands.
///
/// A stream numbers the commands that it accepts from 1. For each, in order, it calls `start`, runs the command if that
/// returns true, and calls `complete` either way. Points, failure, cancellation, `signal` commands and the release of
/// dropped buffers all follow from those reports. This is a view, valid for as long as the stream lives.
class queue_progress {
 public:
  /// Returns false if the queue has failed or been cancelled, and the command must not run.
  [[nodiscard]] bool start(std::uint64_t ticket) const noexcept { return state_->start(ticket); }

  /// Fails a command that has not completed, and all later ones, with `error`, which must not be null.
  void fail(std::uint64_t ticket, std::exception_ptr error) const noexcept { state_->fail(ticket, std::move(error)); }

  /// Reports that the commands up to `ticket` have ended and no longer touch memory. Releases their writes.
  void complete(std::uint64_t ticket) const noexcept { state_->complete(ticket); }

  /// The latest ticket given to `complete`.
  [[nodiscard]] std::uint64_t completed() const noexcept { return state_->completed(); }

  /// For a `wait` command, before `start`: blocks until `dependency` is decided or the command is cancelled. What it
  /// throws is the command's failure.
  void await(std::uint64_t ticket, const point& dependency) const {
    const std::array marks{mark_of(dependency), detail::mark{&state_->line(), ticket}};
    detail::block_until(marks, [&marks] { return !marks[0].pending() || !marks[1].pending(); });
  }

  /// Declares that the calling thread runs the queue's host functions, until `leave`. Their attempts to submit to the
  /// queue or wait for it then throw `errc::would_deadlock`.
  void enter() const noexcept { state_->line().runner().set(); }
  void leave() const noexcept { state_->line().runner().clear(); }

 private:
  friend detail::internals;

  explicit queue_progress(detail::ledger& ledger) noexcept : state_{&ledger} {}

  detail::ledger* state_;
};

}  // namespace hawser

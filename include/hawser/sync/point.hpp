#pragma once

#include <array>
#include <cstdint>
#include <exception>
#include <source_location>
#include <utility>

#include <hawser/base/detail/deadline.hpp>
#include <hawser/base/detail/internals.hpp>
#include <hawser/sync/detail/blocking.hpp>
#include <hawser/sync/detail/timeline.hpp>
#include <hawser/sync/timeline_view.hpp>
#include <hawser/sync/wait_status.hpp>

namespace hawser {

/// A value on the timeline of a signal or a queue, of any backend. It may outlive both. A default one is reached.
/// Waiting for one that was moved from throws `errc::invalid_argument`.
///
/// Any number of threads may use one point. Seeing it reached acquires all that was written before the timeline got
/// there. Waits spin briefly and then sleep, and POSIX signals do not cut them short. A wait from a queue's own command
/// for an unreached point of that queue throws `errc::would_deadlock`, as does an untimed wait that provably cannot
/// end.
class point {
 public:
  point() noexcept = default;

  /// Where the point is on its timeline.
  [[nodiscard]] std::uint64_t value() const noexcept { return value_; }

  /// For authors of backends: whose point this is.
  [[nodiscard]] timeline_view timeline() const noexcept {
    return detail::internals::make<timeline_view>(timeline_.get());
  }

  /// Where the point stands now. Does not wait.
  [[nodiscard]] wait_status status() const noexcept { return view_of(*this).observe(); }

  /// Why the point failed; null if it has not.
  [[nodiscard]] std::exception_ptr error() const noexcept {
    return status() != wait_status::reached ? timeline_->shown_error(value_) : nullptr;
  }

  /// Blocks until the point is reached, or throws its failure.
  void wait(std::source_location where = std::source_location::current()) const {
    while (block(detail::never, &where) != wait_status::reached) rethrow_failure();
  }

  /// Waits until the point is decided, for that long at most. Returns `pending` if time ran out. Returns a failure, and
  /// does not throw it.
  [[nodiscard]] wait_status wait_for(detail::duration auto timeout) const {
    return block(detail::deadline_after(timeout));
  }

  /// Waits until the point is decided, or until that time on any clock. Returns a failure, and does not throw it.
  [[nodiscard]] wait_status wait_until(detail::time_point auto time) const {
    detail::attempt_until(time, [this](detail::deadline limit) { return block(limit) != wait_status::pending; });
    return status();
  }

  /// Whether both have one value on one timeline.
  friend bool operator==(const point&, const point&) noexcept = default;

 private:
  friend detail::internals;

  point(detail::timeline_ptr on, std::uint64_t value) noexcept : timeline_{std::move(on)}, value_{value} {}

  friend detail::point_view view_of(const point& self) noexcept { return {self.timeline_.get(), self.value_}; }

  /// It returns if a signal that had lost its peers has been shared again.
  [[gnu::cold]] void rethrow_failure() const {
    if (const std::exception_ptr cause = error()) std::rethrow_exception(cause);
  }

  /// `untimed` is the line of an untimed wait.
  [[nodiscard]] wait_status block(detail::deadline limit, const std::source_location* untimed = nullptr) const {
    if (!timeline_) detail::refuse_if_moved(view_of(*this));
    if (timeline_ && timeline_->status(value_) == wait_status::pending)
      detail::block_on(*timeline_, value_, limit, untimed);
    return view_of(*this).observe();
  }

  detail::timeline_ptr timeline_;
  std::uint64_t value_ = 0;
};

}  // namespace hawser

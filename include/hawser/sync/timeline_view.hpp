#pragma once

#include <compare>
#include <cstdint>
#include <exception>
#include <memory>

#include <hawser/base/detail/internals.hpp>
#include <hawser/sync/detail/timeline.hpp>
#include <hawser/sync/order_observer.hpp>
#include <hawser/sync/wait_status.hpp>

namespace hawser {
namespace detail {
struct point_view;
}  // namespace detail

/// For authors of backends: the timeline of a queue or a signal. It is valid while that, or one of its points, exists.
///
/// Thread-safe. Looking through it does not count as the program's waiting, or as its seeing a failure. A default one
/// stands for no timeline, as a default point has, and can only be compared.
class timeline_view {
 public:
  timeline_view() noexcept = default;

  /// Whether this refers to a timeline.
  explicit operator bool() const noexcept { return state_ != nullptr; }

  /// The counter, which on a queue goes on past a failure.
  [[nodiscard]] std::uint64_t counter() const noexcept { return state_->native().load(); }

  /// Where the point of that value stands.
  [[nodiscard]] wait_status status(std::uint64_t value) const noexcept { return state_->status(value); }

  /// Why the point of that value has failed; null if it has not.
  [[nodiscard]] std::exception_ptr error(std::uint64_t value) const noexcept { return state_->shown_error(value); }

  /// Whether any of its points has failed, or is going to.
  [[nodiscard]] bool failed() const noexcept { return state_->failed(); }

  /// Whether other processes may have it too.
  [[nodiscard]] bool is_shared() const noexcept { return state_->remote() != nullptr; }

  /// Tells a queue that somebody is polling for `value`, so that it neither naps nor gathers commands until then.
  void note_awaited(std::uint64_t value) const noexcept { state_->waiters().note_awaited(value); }

  /// The timeline's observer, which is null until `set_observer`.
  [[nodiscard]] order_observer* observer() const noexcept { return state_->context().observer(); }

  /// Gives the timeline an observer, which it destroys in the end. Call it once at most.
  void set_observer(std::unique_ptr<order_observer> only) const noexcept {
    state_->context().owned_observer.store(only.release(), std::memory_order_release);
  }

  /// Views of one queue or signal are equal, and the others are in some order that does not change.
  friend std::strong_ordering operator<=>(timeline_view a, timeline_view b) noexcept {
    return std::compare_three_way{}(a.base(), b.base());
  }
  friend bool operator==(timeline_view a, timeline_view b) noexcept { return a.base() == b.base(); }

 private:
  friend detail::internals;
  friend detail::point_view;

  explicit timeline_view(detail::timeline* viewed) noexcept : state_{viewed} {}

  [[nodiscard]] const detail::timeline* base() const noexcept { return state_ != nullptr ? &state_->base() : nullptr; }

  detail::timeline* state_ = nullptr;
};

}  // namespace hawser

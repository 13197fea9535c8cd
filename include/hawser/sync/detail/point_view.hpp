#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>

#include <hawser/base/error.hpp>
#include <hawser/sync/detail/timeline.hpp>
#include <hawser/sync/detail/unseen_failures.hpp>
#include <hawser/sync/timeline_view.hpp>
#include <hawser/sync/wait_status.hpp>

namespace hawser::detail {

/// A point that does not own its timeline. One with no timeline is reached.
struct point_view {
  point_view() noexcept = default;
  point_view(detail::timeline* on, std::uint64_t target) noexcept : timeline{on}, value{target} {}
  point_view(timeline_view on, std::uint64_t target) noexcept : timeline{on.state_}, value{target} {}

  [[nodiscard]] wait_status status() const noexcept {
    return timeline != nullptr ? timeline->status(value) : wait_status::reached;
  }

  /// The status, for when the program is to learn it. The timeline's observer is told, and a failure counts as seen.
  [[nodiscard]] wait_status observe() const noexcept {
    wait_status found = status();
    if (found == wait_status::pending && timeline->context().source) [[unlikely]]
      timeline->context().source->look(), found = status();
    if (timeline != nullptr && found != wait_status::pending) {
      if (found != wait_status::reached || timeline->context().observer() != nullptr) [[unlikely]]
        announce(found);
    }
    return found;
  }

  [[nodiscard]] bool pending() const noexcept { return status() == wait_status::pending; }
  [[nodiscard]] bool shared() const noexcept { return timeline != nullptr && timeline->remote() != nullptr; }
  [[nodiscard]] bool passed() const noexcept { return timeline == nullptr || timeline->passed(value); }

  /// Whether only the calling thread could get the timeline there.
  [[nodiscard]] bool needs_this_thread() const noexcept {
    return timeline != nullptr && timeline->context().runner.includes_this_thread() && pending();
  }

  detail::timeline* timeline = nullptr;
  std::uint64_t value = 0;

 private:
  [[gnu::noinline]] void announce(wait_status found) const noexcept {
    if (order_observer* const told = timeline->context().observer()) told->seen(value);
    if (found != wait_status::reached) unseen_failures::note_seen(timeline->error(value));
  }
};

[[nodiscard]] inline point_view view_of(point_view self) noexcept { return self; }

/// A point that was moved from keeps its value, and would pass for reached.
inline void refuse_if_moved(point_view target) {
  if (target.timeline == nullptr && target.value != 0)
    throw_error(errc::invalid_argument, "wait: the point was moved from");
}

/// Borrows a contiguous range of points or of their views, so that one function can sleep on either.
class point_views {
 public:
  template <class Points>
    requires(!std::same_as<Points, point_views>)
  point_views(const Points& points) noexcept : points_{&points}, size_{points.size()} {
    at_ = [](const void* all, std::size_t index) noexcept {
      return view_of((*static_cast<const Points*>(all))[index]);
    };
  }

  [[nodiscard]] std::size_t size() const noexcept { return size_; }
  point_view operator[](std::size_t index) const noexcept { return at_(points_, index); }

 private:
  const void* points_;
  std::size_t size_;
  point_view (*at_)(const void*, std::size_t) noexcept = nullptr;
};

}  // namespace hawser::detail

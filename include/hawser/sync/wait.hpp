#pragma once

#include <cstddef>
#include <cstdint>
#include <exception>
#include <initializer_list>
#include <source_location>
#include <span>
#include <vector>

#include <hawser/base/detail/deadline.hpp>
#include <hawser/base/error.hpp>
#include <hawser/sync/detail/blocking.hpp>
#include <hawser/sync/point.hpp>

namespace hawser {

/// How a timed wait for any of several points ended.
struct wait_result {
  wait_status status = wait_status::pending;  ///< How the wait ended.
  std::size_t index = 0;                      ///< Which point has that status; the number of points if time ran out.

  friend bool operator==(const wait_result&, const wait_result&) = default;
};

namespace detail {

/// Borrows the points of a contiguous range or a braced list for the length of a call.
struct point_list : std::span<const point> {
  using std::span<const point>::span;
  point_list(std::span<const point> points) noexcept : span{points} {}
  point_list(std::initializer_list<point> points) noexcept : span{points} {}
};

/// Whether the program is to learn of a failure that a poll finds, which then counts as seen.
enum class looking : bool { in_passing, for_the_program };

/// The first failure; otherwise `pending` while any point is; otherwise `reached`.
[[nodiscard]] inline wait_result poll_all(point_list points, looking how = looking::for_the_program) noexcept {
  wait_result result{.status = wait_status::reached, .index = points.size()};
  for (std::size_t i = 0; i < points.size(); ++i) {
    const wait_status status = how == looking::in_passing ? view_of(points[i]).status() : view_of(points[i]).observe();
    if (status == wait_status::pending) {
      result.status = status;
    } else if (status != wait_status::reached) {
      return {.status = status, .index = i};
    }
  }
  return result;
}

/// The first point that is reached; otherwise the first failure; otherwise `pending`.
[[nodiscard]] inline wait_result poll_any(point_list points, looking how = looking::for_the_program) noexcept {
  wait_result result{.status = wait_status::pending, .index = points.size()};
  for (std::size_t i = 0; i < points.size(); ++i) {
    const wait_status status = view_of(points[i]).status();
    if (status == wait_status::reached || (status != wait_status::pending && result.status == wait_status::pending))
      result = {.status = status, .index = i};
    if (status == wait_status::reached) break;
  }
  if (result.status != wait_status::pending && how == looking::for_the_program)
    static_cast<void>(view_of(points[result.index]).observe());
  return result;
}

/// How many of the points only the calling thread could reach. Throws if one was moved from.
[[nodiscard]] inline std::size_t count_own(point_list points) {
  std::size_t count = 0;
  for (const point& each : points) {
    refuse_if_moved(view_of(each));
    count += view_of(each).needs_this_thread() ? 1U : 0U;
  }
  return count;
}

/// A thread that woke for each of many points would take quadratic time. So it sleeps for one that is picked at random,
/// and for the others' failures alone. That halves the pending ones each time, on average.
[[gnu::cold]] inline void block_for_many(point_list points, deadline limit, const wait_site* site) {
  for (const point& each : points) {
    if (const point_view target = view_of(each); !target.passed()) announce_wait(*target.timeline, target.value);
  }
  std::vector<point_view> watched;
  for (std::uint64_t seed = 1;
       poll_all(points, looking::in_passing).status == wait_status::pending && clock::now() < limit;) {
    watched.assign(1, {});
    for (const point& each : points) {
      const point_view target = view_of(each);
      if (!target.pending()) continue;
      seed = (seed * 6364136223846793005U) + 1;
      if ((seed >> 33U) % watched.size() == 0) watched[0] = target;
      watched.emplace_back(target.timeline, unreachable);
    }
    const auto done = [&] {
      return !watched[0].pending() || poll_all(points, looking::in_passing).status != wait_status::pending;
    };
    block_until(watched, done, limit, site);
  }
}

inline wait_result block_for_all(point_list points, deadline limit, const wait_site* site = nullptr) {
  if (count_own(points) != 0) refuse_self_wait();
  constexpr std::size_t few = 32;
  const auto done = [points] { return poll_all(points, looking::in_passing).status != wait_status::pending; };
  points.size() > few ? block_for_many(points, limit, site) : static_cast<void>(block_until(points, done, limit, site));
  return poll_all(points);
}

inline wait_result block_for_any(point_list points, deadline limit, const wait_site* site = nullptr) {
  if (points.empty()) throw_error(errc::invalid_argument, "wait_any: the list of points is empty");
  if (count_own(points) == points.size()) refuse_self_wait();
  const auto done = [points] { return poll_any(points, looking::in_passing).status != wait_status::pending; };
  block_until(points, done, limit, site);
  return poll_any(points);
}

/// Returns the index, or throws the failure. A signal that had lost its peers may have been shared again meanwhile.
inline std::size_t wait_by(wait_result (*block)(point_list, deadline, const wait_site*), point_list points,
                           const wait_site& site) {
  for (;;) {
    const wait_result result = block(points, never, &site);
    if (result.status == wait_status::reached) return result.index;
    if (result.status == wait_status::pending) continue;
    if (const std::exception_ptr cause = points[result.index].error()) std::rethrow_exception(cause);
  }
}

}  // namespace detail

/// Blocks until every point is reached. Throws as soon as one fails, without waiting for the others.
inline void wait_all(detail::point_list points, std::source_location where = std::source_location::current()) {
  detail::wait_by(detail::block_for_all, points, {.from = {"wait_all", where}});
}

/// Waits until all points are reached or one fails, for that long at most. Returns `pending` if time ran out. Returns a
/// failure, and does not throw it.
[[nodiscard]] wait_status wait_all_for(detail::point_list points, detail::duration auto timeout) {
  return detail::block_for_all(points, detail::deadline_after(timeout)).status;
}

/// Waits until all points are reached or one fails, or until that time on any clock.
[[nodiscard]] wait_status wait_all_until(detail::point_list points, detail::time_point auto time) {
  detail::attempt_until(time, [points](detail::deadline limit) {
    return detail::block_for_all(points, limit).status != wait_status::pending;
  });
  return detail::poll_all(points).status;
}

/// Blocks until a point is reached and returns the lowest such index. Throws the failure of a point that fails while
/// none is reached, and `errc::invalid_argument` for an empty list.
inline std::size_t wait_any(detail::point_list points, std::source_location where = std::source_location::current()) {
  return detail::wait_by(detail::block_for_any, points, {.from = {"wait_any", where}});
}

/// Waits until any point is reached or fails, for that long at most. Returns a failure with its index, and does not
/// throw it.
[[nodiscard]] wait_result wait_any_for(detail::point_list points, detail::duration auto timeout) {
  return detail::block_for_any(points, detail::deadline_after(timeout));
}

/// Waits until any point is reached or fails, or until that time on any clock.
[[nodiscard]] wait_result wait_any_until(detail::point_list points, detail::time_point auto time) {
  detail::attempt_until(time, [points](detail::deadline limit) {
    return detail::block_for_any(points, limit).status != wait_status::pending;
  });
  return detail::poll_any(points);
}

}  // namespace hawser

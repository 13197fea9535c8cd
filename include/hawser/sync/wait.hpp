#pragma once

#include <cstddef>
#include <exception>
#include <initializer_list>
#include <span>

#include <hawser/base/detail/deadline.hpp>
#include <hawser/base/error.hpp>
#include <hawser/sync/detail/blocking.hpp>
#include <hawser/sync/point.hpp>

namespace hawser {

/// How a timed wait for any of several points ended.
struct wait_result {
  wait_status status = wait_status::pending;
  std::size_t index = 0;  ///< Of the point that has that status; the number of points if time ran out.

  friend bool operator==(const wait_result&, const wait_result&) = default;
};

namespace detail {

/// Borrows the points of a contiguous range or a braced list for the length of a call.
struct point_list : std::span<const point> {
  using std::span<const point>::span;
  point_list(std::span<const point> points) noexcept : span{points} {}
  point_list(std::initializer_list<point> points) noexcept : span{points} {}
};

/// The first failure; otherwise `pending` while any point is; otherwise `reached`.
[[nodiscard]] inline wait_result poll_all(point_list points) noexcept {
  wait_result result{.status = wait_status::reached, .index = points.size()};
  for (std::size_t i = 0; i < points.size(); ++i) {
    const wait_status status = points[i].status();
    if (status == wait_status::pending) {
      result.status = status;
    } else if (status != wait_status::reached) {
      return {.status = status, .index = i};
    }
  }
  return result;
}

/// The first point that is reached; otherwise the first failure; otherwise `pending`.
[[nodiscard]] inline wait_result poll_any(point_list points) noexcept {
  wait_result result{.status = wait_status::pending, .index = points.size()};
  for (std::size_t i = 0; i < points.size(); ++i) {
    const wait_status status = points[i].status();
    if (status == wait_status::reached) return {.status = status, .index = i};
    if (status != wait_status::pending && result.status == wait_status::pending)
      result = {.status = status, .index = i};
  }
  return result;
}

/// How many of the points only the calling thread could reach.
[[nodiscard]] inline std::size_t count_own(point_list points) noexcept {
  std::size_t count = 0;
  for (const point& each : points) count += view_of(each).needs_this_thread() ? 1U : 0U;
  return count;
}

inline wait_result block_for_all(point_list points, deadline limit) {
  if (count_own(points) != 0) refuse_self_wait();
  block_until(points, [points] { return poll_all(points).status != wait_status::pending; }, limit);
  return poll_all(points);
}

inline wait_result block_for_any(point_list points, deadline limit) {
  if (points.empty()) throw_error(errc::invalid_argument, "wait_any: the list of points is empty");
  if (count_own(points) == points.size()) refuse_self_wait();
  block_until(points, [points] { return poll_any(points).status != wait_status::pending; }, limit);
  return poll_any(points);
}

inline std::size_t index_or_throw(point_list points, wait_result result) {
  if (result.status != wait_status::reached) std::rethrow_exception(points[result.index].error());
  return result.index;
}

}  // namespace detail

/// Blocks until every point is reached. Throws as soon as one fails, without waiting for the others.
inline void wait_all(detail::point_list points) {
  detail::index_or_throw(points, detail::block_for_all(points, detail::never));
}

/// Returns `pending` if time ran out. A failure is returned, not thrown.
[[nodiscard]] wait_status wait_all_for(detail::point_list points, detail::duration auto timeout) {
  return detail::block_for_all(points, detail::deadline_after(timeout)).status;
}

[[nodiscard]] wait_status wait_all_until(detail::point_list points, detail::time_point auto time) {
  detail::attempt_until(time, [points](detail::deadline limit) {
    return detail::block_for_all(points, limit).status != wait_status::pending;
  });
  return detail::poll_all(points).status;
}

/// Blocks until a point is reached and returns the lowest such index. Throws the failure of a point that fails while
/// none is reached, and `errc::invalid_argument` for an empty list.
inline std::size_t wait_any(detail::point_list points) {
  return detail::index_or_throw(points, detail::block_for_any(points, detail::never));
}

/// A failure is returned with its index, not thrown.
[[nodiscard]] wait_result wait_any_for(detail::point_list points, detail::duration auto timeout) {
  return detail::block_for_any(points, detail::deadline_after(timeout));
}

[[nodiscard]] wait_result wait_any_until(detail::point_list points, detail::time_point auto time) {
  detail::attempt_until(time, [points](detail::deadline limit) {
    return detail::block_for_any(points, limit).status != wait_status::pending;
  });
  return detail::poll_any(points);
}

}  // namespace hawser

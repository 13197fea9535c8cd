#pragma once

#include <array>
#include <cstddef>

#include <hawser/base/detail/deadline.hpp>
#include <hawser/base/detail/function_ref.hpp>
#include <hawser/base/error.hpp>
#include <hawser/device/detail/call_watch.hpp>
#include <hawser/sync/detail/point_view.hpp>
#include <hawser/sync/detail/sleeper.hpp>

namespace hawser::detail {

/// Sleeps until `done()` or `limit`, and returns `done()`, which may only turn true when one of the points is passed or
/// fails.
[[gnu::noinline]] inline bool sleep_until(point_views points, function_ref<bool()> done, deadline limit) {
  const deadline start = clock::now();
  for (deadline now = start; now < limit; now = clock::now()) {
    {
      sleeper self;
      self.watch(points);
      if (done()) return true;
      self.sleep(start, limit);
    }
    if (done()) return true;
  }
  return done();
}

/// Spins and then sleeps until `done()` or `limit`, and returns `done()`. POSIX signals do not end it.
///
/// `done` may only turn true when one of `points` is passed or fails.
[[gnu::noinline]] inline bool block_until(point_views points, function_ref<bool()> done, deadline limit = never) {
  timeline* first = nullptr;
  const call_watch* watched = nullptr;
  for (std::size_t i = 0; i < points.size(); ++i) {
    const point_view target = points[i];
    if (target.timeline == first || target.passed()) continue;
    target.timeline->waiters().note_awaited(target.value);
    if (first == nullptr) first = target.timeline;
    const call_watch* const device = target.timeline->context().calls.get();
    if (device != nullptr && device->watched()) watched = device;
  }
  if (first == nullptr) return done();
  const blocking_call waiting{watched, "wait"};
  return first->waiters().spinner().spin(done, limit) || sleep_until(points, done, limit);
}

/// Blocks until the counter gets to the point, whether or not the point has failed.
inline void block_until_passed(point_view target) {
  block_until(std::array{target}, [target] { return target.passed(); });
}

[[noreturn]] inline void refuse_self_wait() {
  throw_error(errc::would_deadlock, "wait: called from a command of the queue that it would wait for");
}

}  // namespace hawser::detail

#pragma once

#include <algorithm>
#include <array>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <source_location>

#include <hawser/base/detail/deadline.hpp>
#include <hawser/base/detail/function_ref.hpp>
#include <hawser/base/error.hpp>
#include <hawser/device/detail/call_watch.hpp>
#include <hawser/sync/detail/deadlock.hpp>
#include <hawser/sync/detail/point_view.hpp>
#include <hawser/sync/detail/sleeper.hpp>

namespace hawser::detail {

/// Sleeps until `done()` or `limit`, and returns `done()`. The wait began at `start`.
[[gnu::noinline]] inline bool sleep_between(point_views points, function_ref<bool()> done, deadline start,
                                            deadline limit, const wait_site* site) {
  while (clock::now() < limit) {
    {
      sleeper self;
      self.watch(points);
      if (done()) return true;
      self.sleep(start, limit, site != nullptr ? site->between_looks : remote_counter::longest_sleep);
    }
    if (done()) return true;
  }
  return done();
}

/// Sleeps as `block_until` does, without spinning first. Only a thread that has long been asleep looks for a deadlock.
[[gnu::noinline]] inline bool sleep_until(point_views points, function_ref<bool()> done, deadline limit,
                                          const wait_site* site = nullptr) {
  constexpr clock::duration first_check = std::chrono::milliseconds{200};
  constexpr clock::duration between_checks = std::chrono::milliseconds{400};
  const deadline start = clock::now();
  if (limit != never && site == nullptr) return sleep_between(points, done, start, limit, site);
  if (sleep_between(points, done, start, std::min(limit, start + first_check), site)) return true;
  const long_sleeper listed{points, done, site};
  if (!listed.can_fail()) return sleep_between(points, done, start, limit, site);
  for (bool ended = false;;
       ended = sleep_between(points, done, start, std::min(limit, clock::now() + between_checks), site)) {
    listed.refuse_if_deadlocked();
    if (ended || clock::now() >= limit) return ended;
  }
}

/// The observers of a timeline's device, or null if there are none.
[[nodiscard]] inline const call_watch* watchers_of(const timeline& on) noexcept {
  const timeline_context& context = on.context();
  return context.calls && context.calls->watched() ? context.calls.get() : nullptr;
}

/// Tells a timeline of a wait for `target`.
inline void announce_wait(timeline& on, std::uint64_t target) noexcept {
  if (target != unreachable) on.waiters().note_awaited(target);
  if (nested_wait_listener* const told = on.context().nested.load()) [[unlikely]]
    told->before_wait(target);
}

/// Lets the calling thread complete a queue's commands, if its backend allows. Returns whether it got to `target`.
[[nodiscard]] inline bool help_to_pass(timeline& on, std::uint64_t target, deadline limit) noexcept {
  wait_helper* const helper = on.context().helper.get();
  return helper != nullptr && (helper->help(target, limit), on.passed(target));
}

/// Spins and then sleeps until `done()` or `limit`, and returns `done()`. POSIX signals do not end it.
///
/// `done` may only turn true when one of `points` is passed or fails, and other threads may call it. A target of
/// `unreachable` on a queue's timeline stands for the queue's stopping. With a `site` the wait counts as untimed,
/// whatever the limit, and may throw `errc::would_deadlock`.
[[gnu::noinline]] inline bool block_until(point_views points, function_ref<bool()> done, deadline limit = never,
                                          const wait_site* site = nullptr) {
  timeline* first = nullptr;
  const call_watch* watched = nullptr;
  for (std::size_t i = 0; i < points.size(); ++i) {
    const point_view target = points[i];
    if (target.timeline == first || target.passed()) continue;
    if (points.size() != 1) announce_wait(*target.timeline, target.value);
    if (const call_watch* const device = watchers_of(*target.timeline)) watched = device;
    if (first == nullptr) first = target.timeline;
  }
  if (first == nullptr) return done();
  const blocking_call waiting{watched, "wait"};
  if (points.size() == 1 && !help_to_pass(*first, points[0].value, limit)) announce_wait(*first, points[0].value);
  return first->waiters().spinner().spin(done, limit) || sleep_until(points, done, limit, site);
}

/// Blocks until the counter gets to the point, whether or not the point has failed.
inline bool block_until_passed(point_view target, deadline limit = never, const wait_site* site = nullptr) {
  return block_until(std::array{target}, [target] { return target.passed(); }, limit, site);
}

[[noreturn]] inline void refuse_self_wait() {
  throw_error(errc::would_deadlock, "wait: called from a command of the queue that it would wait for");
}

/// As `block_until` for one point of the program's, which is the usual wait. `untimed` is its line, unless it has a
/// limit.
[[gnu::noinline]] inline void block_on(timeline& on, std::uint64_t target, deadline limit,
                                       const std::source_location* untimed) {
  const std::array points{point_view{&on, target}};
  if (points[0].needs_this_thread()) refuse_self_wait();
  const auto done = [&on, target] { return on.status(target) != wait_status::pending; };
  const blocking_call waiting{watchers_of(on), "wait"};
  if (help_to_pass(on, target, limit)) return;
  announce_wait(on, target);
  if (on.waiters().spinner().spin(done, limit)) return;
  const wait_site site{.from = {"wait", untimed != nullptr ? *untimed : std::source_location{}}};
  sleep_until(points, done, limit, untimed != nullptr ? &site : nullptr);
}

}  // namespace hawser::detail

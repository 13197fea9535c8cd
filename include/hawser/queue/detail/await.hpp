#pragma once

#include <array>
#include <chrono>
#include <cstdint>
#include <exception>
#include <source_location>

#include <hawser/base/call_site.hpp>
#include <hawser/sync/detail/blocking.hpp>
#include <hawser/sync/detail/hold_graph.hpp>
#include <hawser/sync/detail/ledger.hpp>
#include <hawser/sync/point.hpp>

namespace hawser::detail {

/// Goes on with a `wait` command that has lasted a while, under its line. One that Hawser added says, in the end, what
/// it is waiting for.
[[gnu::cold]] inline void await_for_long(ledger& queue, std::uint64_t ticket, point_views points,
                                         function_ref<bool()> done) {
  const held_step wait = hold_graph::held_wait(queue.timeline(), ticket);
  const wait_site site{.from = {wait.through ? "a command" : "queue::wait", wait.where}, .can_fail = false};
  if (block_until(points, done, wait.through ? clock::now() + patience_with_holds : never, &site)) return;
  const gate::cause& earlier = wait.through->earlier();
  if (const hold found = hold_graph::hold_of(earlier.queue->queue->timeline(), wait.through->target()))
    queue.errors.tell(long_hold(site.from, earlier.where, found));
  block_until(points, done, never, &site);
}

/// Blocks the `wait` command with that ticket until its dependency is decided or it is cancelled.
///
/// A signal that has lost its peers stays undecided, and may be shared again before a backend looks. So that failure is
/// thrown from here.
[[gnu::noinline]] inline void await_dependency(ledger& queue, std::uint64_t ticket, const point& dependency) {
  constexpr clock::duration short_wait = std::chrono::milliseconds{100};
  const point_view target = view_of(dependency);
  const std::array points{target, point_view{&queue.timeline(), unreachable}};
  const auto done = [&] { return !target.pending() || queue.has_failed(ticket); };
  do {
    if (!block_until(points, done, clock::now() + short_wait)) await_for_long(queue, ticket, points, done);
    unseen_failures::is_passing_on = target.timeline->error(target.value) != nullptr && !queue.has_failed(ticket);
    if (!target.shared() || target.value > target.timeline->bound() || queue.has_failed(ticket)) return;
    if (const std::exception_ptr lost = target.timeline->shown_error(target.value)) std::rethrow_exception(lost);
  } while (target.pending());
}

}  // namespace hawser::detail

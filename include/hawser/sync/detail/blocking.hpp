#pragma once

#include <array>
#include <concepts>

#include <hawser/base/detail/deadline.hpp>
#include <hawser/base/error.hpp>
#include <hawser/device/detail/call_watch.hpp>
#include <hawser/sync/detail/point_view.hpp>
#include <hawser/sync/detail/sleeper.hpp>

namespace hawser::detail {

template <class Marks, class Done>
[[gnu::noinline]] bool sleep_until(const Marks& marks, Done done, deadline limit) {
  const deadline start = clock::now();
  for (deadline now = start; now < limit; now = clock::now()) {
    {
      sleeper self;
      self.watch(marks);
      if (done()) return true;
      self.sleep(start, limit);
    }
    if (done()) return true;
  }
  return done();
}

/// Spins and then sleeps until `done()` or `limit`, and returns `done()`. POSIX signals do not end it.
///
/// `done` may only turn true when one of `marks` is passed or fails.
template <class Marks, std::predicate Done>
bool block_until(const Marks& marks, Done done, deadline limit = never) {
  timeline* first = nullptr;
  const call_watch* watched = nullptr;
  for (const auto& each : marks) {
    const mark target = mark_of(each);
    if (target.line == first || target.passed()) continue;
    target.line->note_awaited(target.value);
    if (first == nullptr) first = target.line;
    if (const call_watch* const device = target.line->calls(); device != nullptr && device->watched()) watched = device;
  }
  if (first == nullptr) return done();
  const blocking_call waiting{watched, "wait"};
  return first->spinner().spin(done, limit) || sleep_until(marks, done, limit);
}

/// Blocks until the counter gets to the mark, whether or not the mark has failed.
inline void block_until_passed(mark target) {
  block_until(std::array{target}, [target] { return target.passed(); });
}

[[noreturn]] inline void refuse_self_wait() {
  throw_error(errc::would_deadlock, "wait: called from a command of the queue that it would wait for");
}

}  // namespace hawser::detail

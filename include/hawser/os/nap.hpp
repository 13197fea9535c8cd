#pragma once

#include <sched.h>

#include <algorithm>
#include <chrono>
#include <concepts>
#include <ctime>

#include <hawser/base/detail/cpu.hpp>
#include <hawser/base/detail/deadline.hpp>
#include <hawser/base/detail/function_ref.hpp>
#include <hawser/base/detail/uncancellable.hpp>

// Waiting for what wakes nobody.

namespace hawser::detail {

/// Sleeps for about `span`. A POSIX signal cuts it short.
inline void nap(clock::duration span) noexcept {
  const std::timespec native = to_timespec(span);
  const uncancellable to_the_end;
  ::nanosleep(&native, nullptr);
}

/// Lets another thread have this CPU, if one is ready.
inline void yield_cpu() noexcept { ::sched_yield(); }

/// Pauses between two polls of a wait that began at `start`, and returns false instead if `limit` has passed.
///
/// At first it only spins. Then it naps for an eighth of the time so far, up to 2 ms. Yielding would starve a thread of
/// lower real-time priority.
[[gnu::noinline]] inline bool pause_between_polls(deadline start, deadline limit) noexcept {
  constexpr clock::duration spin = std::chrono::microseconds{20};
  constexpr clock::duration longest_nap = std::chrono::milliseconds{2};
  const deadline now = clock::now();
  if (now >= limit) return false;
  if (now - start < spin) {
    relax();
  } else {
    const clock::duration share = std::min((now - start) / 8, longest_nap);
    nap(std::min(share, limit - now));
  }
  return true;
}

/// Polls `done` until it is true or `limit` has passed, and returns whether it is.
template <std::predicate Done>
bool poll_until(Done done, deadline limit = never) {
  const deadline start = clock::now();
  while (!done()) {
    if (!pause_between_polls(start, limit)) return false;
  }
  return true;
}

/// Polls `done` until it is true. Each poll is a burst, so that it finds the short gaps of a thread that takes a lock
/// again and again.
[[gnu::noinline]] inline void poll_in_bursts(function_ref<bool()> done) noexcept {
  poll_until([done] {
    for (unsigned left = 256; left != 0; --left, relax()) {
      if (done()) return true;
    }
    return false;
  });
}

}  // namespace hawser::detail

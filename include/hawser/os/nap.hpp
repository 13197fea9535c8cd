#pragma once

#include <algorithm>
#include <chrono>
#include <concepts>
#include <thread>

#include <hawser/base/detail/cpu.hpp>
#include <hawser/base/detail/deadline.hpp>

namespace hawser::detail {

/// Waits for something that wakes nobody, and returns `done()`. It spins briefly, and then naps for an eighth of the
/// time so far, up to 2 ms.
template <std::predicate Done>
bool poll_until(Done done, deadline limit = never) {
  constexpr clock::duration spin = std::chrono::microseconds{20};
  constexpr clock::duration longest_nap = std::chrono::milliseconds{2};
  const deadline start = clock::now();
  while (!done()) {
    const deadline now = clock::now();
    if (now >= limit) return false;
    if (now - start < spin) {
      relax();
    } else {
      std::this_thread::sleep_for(std::min({(now - start) / 8, longest_nap, limit - now}));
    }
  }
  return true;
}

}  // namespace hawser::detail

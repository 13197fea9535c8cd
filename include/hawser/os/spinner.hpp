#pragma once

#include <sched.h>

#include <algorithm>
#include <atomic>
#include <chrono>

#include <hawser/base/detail/cpu.hpp>
#include <hawser/base/detail/deadline.hpp>
#include <hawser/base/detail/function_ref.hpp>

namespace hawser::detail {

/// Spins before a sleep, for as long as that has lately been worth it.
///
/// There is one for each thing that threads wait for, and whoever has to wake a sleeper reports to it. Spinning is
/// skipped when the waker was last seen on the waiter's own CPU, where it could not run meanwhile, and shortened while
/// waits keep outlasting it. Thread-safe; the members are hints, hence relaxed.
class spinner {
 public:
  /// Polls `done` and returns whether it came true before the budget ran out or `limit` passed.
  [[nodiscard, gnu::noinline]] bool spin(function_ref<bool()> done, deadline limit = never) noexcept {
    if (is_waker_here()) return give_up(clock::now());
    for (unsigned poll = 0; poll < eager_polls; ++poll) {
      if (done()) return true;
      relax();
    }
    const deadline start = clock::now();
    const deadline end = std::min(limit, start + budget_.load(std::memory_order_relaxed));
    // Each poll takes the line from the core that is writing it, so polls thin out as the wait goes on.
    for (unsigned gap = 1; !done(); gap = std::min(gap + 1, widest_gap)) {
      if (clock::now() >= end) return give_up(start);
      relax(gap);
    }
    return true;
  }

  [[nodiscard]] bool is_waker_here() const noexcept {
    return waker_cpu_.load(std::memory_order_relaxed) == ::sched_getcpu();
  }

  /// Reports that the calling thread is about to wake a sleeper.
  void note_wake() noexcept { adapt(::sched_getcpu(), clock::now()); }

  /// For a sleeper that was woken from another process, whose clock may be set differently.
  void note_wake_by(int cpu, deadline when) noexcept {
    const deadline now = clock::now();
    adapt(cpu, when >= began_.load(std::memory_order_relaxed) && when <= now ? when : now);
  }

 private:
  /// Longer than a wake-up takes in a virtual machine, or two threads that had both slept would never spin again.
  static constexpr clock::duration longest = std::chrono::microseconds{100};
  static constexpr unsigned eager_polls = 32;
  static constexpr unsigned widest_gap = 32;

  void adapt(int cpu, deadline woken) noexcept {
    const bool near_miss = woken - began_.load(std::memory_order_relaxed) < longest;
    budget_.store(near_miss ? longest : budget_.load(std::memory_order_relaxed) / 2, std::memory_order_relaxed);
    waker_cpu_.store(cpu, std::memory_order_relaxed);
  }

  bool give_up(deadline began) noexcept {
    began_.store(began, std::memory_order_relaxed);
    return false;
  }

  std::atomic<clock::duration> budget_{longest};
  std::atomic<deadline> began_{deadline{}};  ///< When the latest spin that ended in a sleep began.
  std::atomic<int> waker_cpu_{-1};
};

}  // namespace hawser::detail

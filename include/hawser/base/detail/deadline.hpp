#pragma once

#include <chrono>
#include <concepts>
#include <cstdint>
#include <ctime>

#include <hawser/config.hpp>

namespace hawser::detail {

using clock = std::chrono::steady_clock;
using deadline = clock::time_point;

inline constexpr deadline never = deadline::max();

/// Seconds in floating point: any duration converts to it without overflow.
using real_seconds = std::chrono::duration<long double>;

/// Now plus `timeout`, rounded up. A negative timeout has passed already, and one of a century never does.
[[nodiscard]] inline deadline deadline_after(real_seconds timeout) noexcept {
  if (timeout > std::chrono::years{100}) return never;
  const deadline now = clock::now();
  return timeout > real_seconds::zero() ? now + std::chrono::ceil<clock::duration>(timeout) : now;
}

/// A count of nanoseconds that moves only at the kernel's ticks, every few milliseconds, and is cheap to read.
[[nodiscard]] inline std::int64_t coarse_time() noexcept {
  std::timespec now{};
  ::clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
  return (std::int64_t{now.tv_sec} * std::nano::den) + now.tv_nsec;
}

/// At most 68 years, which every form of it can hold.
[[nodiscard]] inline std::timespec to_timespec(clock::duration span) noexcept {
  const auto seconds = std::chrono::floor<std::chrono::seconds>(span);
  return {.tv_sec = static_cast<std::int32_t>(seconds.count() < INT32_MAX ? seconds.count() : INT32_MAX),
          .tv_nsec = static_cast<std::int32_t>((span - seconds).count())};
}

template <class T>
concept time_point = std::derived_from<T, std::chrono::time_point<typename T::clock, typename T::duration>>;

template <class T>
concept duration = std::derived_from<T, std::chrono::duration<typename T::rep, typename T::period>>;

/// Repeats `attempt(deadline)` until it returns true or `time` has come on its own clock, which may be set back.
template <time_point Time, class Attempt>
void attempt_until(const Time& time, Attempt attempt) {
  const auto left = [&] {
    return real_seconds{time.time_since_epoch()} - real_seconds{Time::clock::now().time_since_epoch()};
  };
  while (!attempt(deadline_after(left())) && left() > real_seconds::zero()) {
  }
}

}  // namespace hawser::detail

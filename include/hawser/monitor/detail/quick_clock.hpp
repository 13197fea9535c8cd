#pragma once

#include <algorithm>
#include <cstdint>

#include <hawser/monitor/detail/intervals.hpp>
#include <hawser/os/machine.hpp>

namespace hawser::detail::monitoring {

/// The steady clock, for one thread that asks many times a microsecond. It never goes back, and lags by tens of
/// nanoseconds at most.
///
/// Reading the real one drains the CPU's pipeline, which would be a third of what a monitor adds to a launch. So for
/// some microseconds after each reading, this counts the CPU's ticks instead, where the kernel trusts those.
class quick_clock {
 public:
  /// May throw `errc::out_of_resources`.
  [[nodiscard]] static bool can_count_ticks() {
    return ticks() != 0 && read_line("/sys/devices/system/clocksource/clocksource0/current_clocksource") == "tsc";
  }

  explicit quick_clock(bool counts_ticks) noexcept : counts_ticks_{counts_ticks} {}

  [[nodiscard]] instant now() noexcept {
    if (!counts_ticks_) return right_now();
    const std::uint64_t since = ticks() - anchor_.ticks;
    if (since >= window_) return anchor();
    return latest_ = std::max(
               latest_,
               anchor_.time + static_cast<instant>(static_cast<double>(static_cast<std::int64_t>(since)) * pace_));
  }

  /// For when the thread has read the real clock, which the next answer must not be behind.
  void catch_up() noexcept { window_ = 0; }

 private:
  struct reading {
    std::uint64_t ticks = 0;
    instant time = 0;
  };

  [[nodiscard]] static std::uint64_t ticks() noexcept {
#if defined(__x86_64__)
    std::uint32_t low = 0;
    std::uint32_t high = 0;
    asm volatile("rdtsc" : "=a"(low), "=d"(high));
    return (std::uint64_t{high} << 32U) | low;
#else
    return 0;
#endif
  }

  /// The pace is set a little slow, so that neither its error nor NTP can take this ahead of the real clock.
  [[gnu::noinline]] instant anchor() noexcept {
    constexpr std::uint64_t uninterrupted = 1000;
    constexpr std::uint64_t window = 30'000;
    constexpr instant calibration = 1'000'000;
    constexpr double caution = 0.998;
    const std::uint64_t before = ticks();
    anchor_.time = right_now();
    anchor_.ticks = ticks();
    const bool sharp = anchor_.ticks - before < uninterrupted;
    if (sharp && anchor_.time - origin_.time >= calibration) {
      if (origin_.time != 0)
        pace_ = caution * static_cast<double>(anchor_.time - origin_.time) /
                static_cast<double>(anchor_.ticks - origin_.ticks);
      origin_ = anchor_;
    }
    window_ = sharp && pace_ != 0 ? window : 0;
    return latest_ = std::max(latest_, anchor_.time);
  }

  bool counts_ticks_;
  reading anchor_;
  std::uint64_t window_ = 0;  ///< For how many ticks the anchor serves.
  double pace_ = 0;           ///< Nanoseconds a tick.
  instant latest_ = 0;
  reading origin_;
};

}  // namespace hawser::detail::monitoring

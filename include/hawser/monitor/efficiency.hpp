#pragma once

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include <hawser/base/error.hpp>
#include <hawser/monitor/detail/intervals.hpp>

// The POP efficiency model, as TALP extends it to devices. A ratio whose denominator is 0 is 0.

namespace hawser {

/// Whether a device ran a kernel or moved memory.
enum class activity_kind : std::uint8_t { kernel, memory };

/// Something that a device did, on any clock.
struct activity {
  std::size_t device = 0;                      ///< The device's number, from 0.
  activity_kind kind = activity_kind::kernel;  ///< What the device did.
  std::chrono::nanoseconds start{};            ///< When it began, from any origin that all records share.
  std::chrono::nanoseconds end{};              ///< When it ended, from the same origin as `start`.
};

/// How long one device ran kernels and moved memory. What overlaps is counted once.
struct device_time {
  std::chrono::nanoseconds kernel{};  ///< The time in which a kernel ran.
  std::chrono::nanoseconds memory{};  ///< The time in which a copy or a fill ran, and no kernel.

  friend bool operator==(const device_time&, const device_time&) = default;
};

/// How well the devices were used. Each ratio lies between 0 and 1.
struct device_efficiency {
  double parallel = 0;       ///< The share of all devices' time that went to kernels: the product of the others.
  double load_balance = 0;   ///< The mean kernel time over the greatest.
  double communication = 0;  ///< The greatest kernel time over the greatest time in kernels and transfers.
  double orchestration = 0;  ///< The greatest time in kernels and transfers, over the elapsed time.
};

/// How threads spent their time, summed over all of them.
struct host_time {
  std::chrono::nanoseconds useful{};         ///< Time neither in the runtime nor communicating.
  std::chrono::nanoseconds runtime{};        ///< Time spent submitting to devices, and waiting for them.
  std::chrono::nanoseconds communication{};  ///< Time spent communicating with other processes.

  friend bool operator==(const host_time&, const host_time&) = default;
};

/// How well the host's threads were used. Each ratio lies between 0 and 1.
struct host_efficiency {
  double parallel = 0;  ///< The useful time over all of it.
  double offload = 0;   ///< The useful time over all but communication.
};

namespace detail::monitoring {

[[nodiscard]] constexpr double ratio(double part, double whole) noexcept { return whole > 0 ? part / whole : 0; }
[[nodiscard]] constexpr double real(std::chrono::nanoseconds time) noexcept {
  return static_cast<double>(time.count());
}

/// When one device was busy.
struct device_load {
  void add(activity_kind kind, interval when) { (kind == activity_kind::kernel ? kernels : transfers).add(when); }

  [[nodiscard]] device_load within(interval_set& windows) {
    return {kernels.within(windows), transfers.within(windows)};
  }

  [[nodiscard]] device_time time() {
    const std::int64_t hidden = kernels.within(transfers).length();
    return {.kernel = std::chrono::nanoseconds{kernels.length()},
            .memory = std::chrono::nanoseconds{transfers.length() - hidden}};
  }

  interval_set kernels;
  interval_set transfers;
};

[[nodiscard]] inline device_efficiency efficiency_from(std::span<const device_time> times,
                                                       std::chrono::nanoseconds elapsed) noexcept {
  double kernels = 0;
  double most_kernel = 0;
  double most_busy = 0;
  for (const device_time& each : times) {
    kernels += real(each.kernel);
    most_kernel = std::max(most_kernel, real(each.kernel));
    most_busy = std::max(most_busy, real(each.kernel) + real(each.memory));
  }
  const double mean = ratio(kernels, static_cast<double>(times.size()));
  return {.parallel = ratio(mean, real(elapsed)),
          .load_balance = ratio(mean, most_kernel),
          .communication = ratio(most_kernel, most_busy),
          .orchestration = ratio(most_busy, real(elapsed))};
}

}  // namespace detail::monitoring

/// Each device's times, from activities in any order. Those that do not end after their start are left out. Takes
/// n log n time. Throws `errc::out_of_range` for a device that is not below `device_count`.
[[nodiscard]] inline std::vector<device_time> device_times_of(std::span<const activity> activities,
                                                              std::size_t device_count) {
  std::vector<detail::monitoring::device_load> loads(device_count);
  for (const activity& each : activities) {
    if (each.device >= device_count) {
      detail::throw_error(errc::out_of_range, "efficiency_of: activity ", &each - activities.data(), " is on device ",
                          each.device, ", and there are ", device_count);
    }
    loads[each.device].add(each.kind, {each.start.count(), each.end.count()});
  }
  std::vector<device_time> times(device_count);
  std::ranges::transform(loads, times.begin(), &detail::monitoring::device_load::time);
  return times;
}

/// The efficiency of devices that did these activities in `elapsed` time. A device with no activity counts as idle.
/// Throws as `device_times_of` does, and `errc::invalid_argument` if `elapsed` is negative.
[[nodiscard]] inline device_efficiency efficiency_of(std::span<const activity> activities,
                                                     std::chrono::nanoseconds elapsed, std::size_t device_count) {
  if (elapsed.count() < 0)
    detail::throw_error(errc::invalid_argument, "efficiency_of: the elapsed time is ", elapsed.count(), " ns");
  return detail::monitoring::efficiency_from(device_times_of(activities, device_count), elapsed);
}

/// The metrics that follow from how threads spent their time.
[[nodiscard]] constexpr host_efficiency efficiency_of(const host_time& time) noexcept {
  using detail::monitoring::ratio;
  using detail::monitoring::real;
  const double own = real(time.useful) + real(time.runtime);
  return {.parallel = ratio(real(time.useful), own + real(time.communication)),
          .offload = ratio(real(time.useful), own)};
}

}  // namespace hawser

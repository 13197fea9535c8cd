#pragma once

#include <algorithm>
#include <array>
#include <chrono>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <hawser/device/device_info.hpp>
#include <hawser/monitor/efficiency.hpp>
#include <hawser/sync/stopwatch.hpp>

namespace hawser {

/// What can be counted for a thread. `task_clock` is a thread's time on a CPU, in nanoseconds, and needs no hardware.
/// More may come.
enum class counter : std::uint8_t { cycles, instructions, task_clock };

namespace detail {

inline constexpr std::array all_counters{counter::cycles, counter::instructions, counter::task_clock};

}  // namespace detail

/// The counter's name, as in a report.
[[nodiscard]] constexpr std::string_view to_string(counter which) noexcept {
  switch (which) {
    case counter::cycles: return "cycles";
    case counter::instructions: return "instructions";
    case counter::task_clock: return "task_clock";
  }
  return "unknown";
}

/// A value for each counter, which is absent if it was not counted.
class counter_values {
 public:
  /// A counter's value, to set. It is empty if that was not counted.
  [[nodiscard]] std::optional<std::uint64_t>& operator[](counter which) noexcept {
    return values_[static_cast<std::size_t>(which)];
  }

  /// A counter's value, or nothing if that was not counted.
  [[nodiscard]] std::optional<std::uint64_t> operator[](counter which) const noexcept {
    return values_[static_cast<std::size_t>(which)];
  }

  /// Instructions over cycles; nothing unless both were counted.
  [[nodiscard]] std::optional<double> instructions_per_cycle() const noexcept {
    const std::optional<std::uint64_t> instructions = (*this)[counter::instructions];
    const std::uint64_t cycles = (*this)[counter::cycles].value_or(0);
    if (!instructions || cycles == 0) return std::nullopt;
    return static_cast<double>(*instructions) / static_cast<double>(cycles);
  }

  friend bool operator==(const counter_values&, const counter_values&) = default;

 private:
  std::array<std::optional<std::uint64_t>, detail::all_counters.size()> values_;
};

/// Returns the running totals of the thread that made it. It is called and destroyed on that thread, and may outlive
/// its source. What it leaves out, or throws over, makes those figures absent.
using counter_reader = std::function<counter_values()>;

/// A policy that counts for threads. `open` is thread-safe, and throws if it cannot count for the calling thread.
template <class S>
concept counter_source = std::move_constructible<S> && requires(const S& source) {
  { S::name } -> std::convertible_to<std::string_view>;
  { source.open() } -> std::same_as<counter_reader>;
};

/// What a device did for code that does not use a monitored queue. It borrows, for the length of a call.
struct traced_activity {
  const device_info* device = nullptr;         ///< The device that did it.
  std::uint64_t stream = 0;                    ///< Any number that tells the device's streams apart.
  activity_kind kind = activity_kind::kernel;  ///< Whether it was a kernel or a transfer.
  std::string_view name;                       ///< Its name in the trace.
  time_span time;                              ///< When it ran, on the host's clock.
};

/// Takes each activity that a source has collected.
using activity_sink = std::function<void(const traced_activity&)>;

/// A policy that traces devices. `start` throws if it cannot, and destroying it stops it.
///
/// `collect` is called on one thread at a time. It hands over what has ended, and returns a time before which nothing
/// starts that is still to come. A source that can lose records also has `dropped()`, which says how many so far.
template <class S>
concept activity_source = std::move_constructible<S> && requires(S& source, const activity_sink& sink) {
  { S::name } -> std::convertible_to<std::string_view>;
  source.start();
  { source.collect(sink) } -> std::same_as<std::chrono::steady_clock::time_point>;
};

template <class S>
concept monitor_source = (counter_source<S> != activity_source<S>);

/// Whether a monitor uses one of its sources, and if not, why.
struct source_status {
  std::string name;     ///< The source's name.
  bool in_use = false;  ///< Whether the monitor's figures come from it.
  std::string reason;   ///< Why the source is not in use.
};

namespace detail::monitoring {

[[nodiscard]] inline std::vector<counter> checked_counters(std::string_view source, std::vector<counter> wanted) {
  const auto is_known_once = [&wanted](counter each) {
    return each <= all_counters.back() && std::ranges::count(wanted, each) == 1;
  };
  if (wanted.empty() || !std::ranges::all_of(wanted, is_known_once)) {
    throw_error(errc::invalid_argument, source, ": name at least one counter, and each once");
  }
  return wanted;
}

}  // namespace detail::monitoring

}  // namespace hawser

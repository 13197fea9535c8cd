#pragma once

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <ostream>
#include <string>
#include <string_view>
#include <vector>

#include <hawser/base/detail/text.hpp>
#include <hawser/device/device_info.hpp>
#include <hawser/monitor/detail/json.hpp>
#include <hawser/monitor/efficiency.hpp>
#include <hawser/monitor/source.hpp>

namespace hawser {

/// What one device did while a region was open.
struct device_report {
  device_info device;  ///< Which device it is.
  device_time time;    ///< How long it ran kernels, and transfers.
  bool exact =
      true;  ///< False if a source's records came too late or were lost, or ranks that share the device dropped theirs.
};

/// Where a region's time went.
struct region_report {
  /// The metrics of the threads that visited the region.
  [[nodiscard]] host_efficiency host() const noexcept { return efficiency_of(host_times); }

  /// The metrics of the devices; nothing if no device is known.
  [[nodiscard]] std::optional<device_efficiency> device() const {
    if (devices.empty()) return std::nullopt;
    std::vector<device_time> times(devices.size());
    std::ranges::transform(devices, times.begin(), &device_report::time);
    return detail::monitoring::efficiency_from(times, elapsed);
  }

  std::string name;                    ///< The region's name.
  std::chrono::nanoseconds elapsed{};  ///< The time for which the region was open on any thread.
  std::uint64_t visits = 0;            ///< How often the region was entered.
  std::uint64_t threads = 0;           ///< How many threads entered it.
  std::uint64_t processes = 1;         ///< How many processes it covers: 1, except after `mpi::reduce`.
  std::uint64_t runtime_calls = 0;     ///< How often the region's threads entered the runtime.
  host_time host_times;                ///< The time of the region's threads, added up.
  std::optional<double>
      process_balance;                 ///< The processes' mean useful time over the greatest; only after a reduction.
  counter_values counters;             ///< What was counted during useful time.
  std::vector<device_report> devices;  ///< Each device that was watched or used.
};

namespace detail::monitoring {

[[nodiscard]] inline json_object json_of(const counter_values& counters) {
  json_object all;
  for (const counter each : all_counters) all.add(to_string(each), counters[each]);
  return all.add("instructions_per_cycle", counters.instructions_per_cycle());
}

[[nodiscard]] inline json_object json_of(const device_report& report) {
  return json_object{}
      .add("backend", report.device.backend)
      .add("name", report.device.name)
      .add("uuid", report.device.uuid)
      .add("kernel_ns", report.time.kernel.count())
      .add("memory_ns", report.time.memory.count())
      .add("exact", report.exact);
}

[[nodiscard]] inline json_object json_of(const region_report& report) {
  json_object all;
  all.add("name", report.name).add("elapsed_ns", report.elapsed.count()).add("visits", report.visits);
  all.add("threads", report.threads).add("processes", report.processes);
  all.add("host", json_object{}
                      .add("useful_ns", report.host_times.useful.count())
                      .add("runtime_ns", report.host_times.runtime.count())
                      .add("communication_ns", report.host_times.communication.count())
                      .add("runtime_calls", report.runtime_calls)
                      .add("parallel", report.host().parallel)
                      .add("offload", report.host().offload)
                      .add("process_balance", report.process_balance));
  all.add("counters", json_of(report.counters));
  all.add_each("devices", report.devices, [](const device_report& each) { return json_of(each); });
  if (const std::optional<device_efficiency> found = report.device()) {
    all.add("device_efficiency", json_object{}
                                     .add("parallel", found->parallel)
                                     .add("load_balance", found->load_balance)
                                     .add("communication", found->communication)
                                     .add("orchestration", found->orchestration));
  }
  return all;
}

/// What every report in JSON starts with.
[[nodiscard]] inline json_object json_of(const std::vector<region_report>& reports) {
  return json_object{}
      .add("format", "hawser-report")
      .add("version", 1)
      .add_each("regions", reports, [](const region_report& each) { return json_of(each); });
}

/// Past the stream's width and locale.
inline std::ostream& put(std::ostream& out, std::string_view text) {
  return out.write(text.data(), static_cast<std::streamsize>(text.size()));
}

}  // namespace detail::monitoring

/// The report as a table, for people to read.
[[nodiscard]] inline std::string to_string(const region_report& report) {
  using namespace detail::monitoring;  // NOLINT(google-build-using-namespace)
  using detail::concat;
  const auto counted = [](std::uint64_t count, const char* one, const char* many) {
    return concat(count, " ", count == 1 ? one : many);
  };
  const auto milliseconds = [](std::chrono::nanoseconds time) { return decimal(real(time) / 1e6, 3); };
  std::string text =
      concat("Region ", json_string(report.name), ": ", milliseconds(report.elapsed), " ms, ",
             counted(report.visits, "visit", "visits"), ", ", counted(report.threads, "thread", "threads"),
             report.processes != 1 ? concat(", ", report.processes, " processes\n") : "\n");
  const auto row = [&text](std::string_view label, const std::string& figure, std::string_view note = {}) {
    constexpr std::size_t width = 42;
    text +=
        concat(label, std::string(width - std::min(width - 1, label.size() + figure.size()), ' '), figure, note, "\n");
  };
  row("  Host parallel efficiency", decimal(report.host().parallel, 2));
  row("    offload efficiency", decimal(report.host().offload, 2));
  if (report.process_balance) row("    balance of processes", decimal(*report.process_balance, 2));
  row("    useful", milliseconds(report.host_times.useful), " ms");
  row("    in the runtime", milliseconds(report.host_times.runtime),
      " ms, " + counted(report.runtime_calls, "call", "calls"));
  if (report.host_times.communication.count() != 0)
    row("    communicating", milliseconds(report.host_times.communication), " ms");
  for (const counter each : detail::all_counters) {
    if (const auto value = report.counters[each])
      row(concat("    ", to_string(each)), concat(*value), each == counter::task_clock ? " ns" : "");
  }
  if (const auto rate = report.counters.instructions_per_cycle()) row("    instructions per cycle", decimal(*rate, 2));
  if (const std::optional<device_efficiency> found = report.device()) {
    row("  Device parallel efficiency", decimal(found->parallel, 2));
    row("    load balance", decimal(found->load_balance, 2));
    row("    communication", decimal(found->communication, 2));
    row("    orchestration", decimal(found->orchestration, 2));
  }
  for (const auto& [device, time, exact] : report.devices) {
    text += concat("  ", detail::printable(concat(device.backend, " ", device.short_uuid(), ": ", device.name)),
                   exact ? "\n" : " (not exact)\n");
    row("    kernels", milliseconds(time.kernel), " ms");
    row("    transfers outside them", milliseconds(time.memory), " ms");
  }
  return text;
}

/// Prints the report as a table.
inline std::ostream& operator<<(std::ostream& out, const region_report& report) {
  return detail::monitoring::put(out, to_string(report));
}

/// Writes the report in the format of `monitor::write_json`, with this region alone.
inline void write_json(std::ostream& out, const region_report& report) {
  detail::monitoring::put(out, detail::monitoring::json_of(std::vector{report}).text() + '\n');
}

}  // namespace hawser

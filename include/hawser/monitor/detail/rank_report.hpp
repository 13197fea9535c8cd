#pragma once

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <hawser/ipc/detail/wire.hpp>
#include <hawser/monitor/detail/recorder.hpp>
#include <hawser/monitor/report.hpp>

namespace hawser::detail::monitoring {

/// One process's part in a region of many.
struct rank_report {
  static constexpr format wire_format{.name = "report", .magic = "HAWSERRP", .version = 1};

  static_assert(all_counters.size() == 3, "another counter needs another version");

  /// A process that lacks the region still has its devices, which were idle in it.
  [[nodiscard]] static rank_report of(const records& all, std::string_view name, instant now) {
    rank_report own;
    const regions::region* const place = all.places.find(name);
    if (place != nullptr) own.totals = regions::report(*place, now);
    own.totals.devices = all.devices.report(place != nullptr ? place->page : timesheet::page{}, now);
    own.has_region = place != nullptr;
    own.has_loads = all.traced.dropped() == 0;
    own.loads.resize(own.totals.devices.size());
    if (!own.has_loads) return own;

    interval_set windows;
    const auto add_window = [&](const slice& each) {
      if (std::string_view{each.category} == regions::category && each.name == name) windows.add(each.on_thread);
    };
    std::ranges::for_each(all.places.open_slices(now), add_window);
    std::ranges::for_each(all.traced.slices, add_window);
    for (const slice& each : all.traced.slices) {
      if (!each.activity) continue;
      const auto queue = std::ranges::lower_bound(all.traced.queues, each.queue, {}, &queue_label::queue);
      if (queue == all.traced.queues.end() || queue->queue != each.queue) {
        own.has_loads = false;
      } else {
        own.loads[queue->device].add(*each.activity, each.on_queue);
      }
    }
    for (device_load& each : own.loads) each = each.within(windows);
    return own;
  }

  /// The intervals go only for the devices that `is_wanted`, since there are many.
  template <class IsWanted>
  [[nodiscard]] std::vector<std::byte> encode(IsWanted is_wanted) {
    wire_writer out{wire_format};
    const auto put = [&out](auto... numbers) { (out.put(static_cast<std::uint64_t>(numbers)), ...); };
    put(has_region, has_loads, totals.elapsed.count(), totals.visits, totals.threads, totals.runtime_calls);
    put(totals.host_times.useful.count(), totals.host_times.runtime.count(), totals.host_times.communication.count());
    for (const counter each : all_counters) put(totals.counters[each].has_value(), totals.counters[each].value_or(0));
    put(totals.devices.size());
    for (std::size_t i = 0; i < totals.devices.size(); ++i) {
      const auto& [device, time, exact] = totals.devices[i];
      for (const std::string* const each : {&device.backend, &device.name, &device.uuid}) out.put_text(*each);
      put(time.kernel.count(), time.memory.count(), exact);
      for (interval_set* const set : {&loads[i].kernels, &loads[i].transfers}) {
        const std::span<const interval> parts = is_wanted(device) ? set->parts() : std::span<const interval>{};
        put(parts.size());
        for (const interval& each : parts) put(each.begin, each.end);
      }
    }
    return out.finish();
  }

  [[nodiscard]] static rank_report decode(const char* call, std::span<const std::byte> bytes) {
    wire_reader in{call, wire_format, bytes};
    const auto number = [&in] { return in.take<std::uint64_t>(); };
    const auto time = [&number] { return std::chrono::nanoseconds{static_cast<std::int64_t>(number())}; };
    rank_report found{.has_region = number() != 0, .has_loads = number() != 0};
    found.totals.elapsed = time();
    for (std::uint64_t* const each : {&found.totals.visits, &found.totals.threads, &found.totals.runtime_calls})
      *each = number();
    found.totals.host_times = {time(), time(), time()};
    for (const counter each : all_counters) {
      const bool present = number() != 0;
      if (const std::uint64_t value = number(); present) found.totals.counters[each] = value;
    }
    for (std::uint64_t left = number(); left != 0; --left) {
      found.totals.devices.push_back(
          {{in.take_text(), in.take_text(), in.take_text()}, {time(), time()}, number() != 0});
      device_load& load = found.loads.emplace_back();
      for (interval_set* const set : {&load.kernels, &load.transfers}) {
        for (std::uint64_t parts = number(); parts != 0; --parts) set->add({time().count(), time().count()});
      }
    }
    in.expect_end();
    return found;
  }

  bool has_region = false;
  bool has_loads = false;
  region_report totals{};
  std::vector<device_load> loads{};  ///< When each device was busy within the region.
};

/// The region's devices over all ranks. Ranks that share one are on one machine, and so have one clock.
[[nodiscard]] inline std::vector<device_report> merge_devices(std::span<rank_report> ranks,
                                                              std::chrono::nanoseconds elapsed) {
  struct merged {
    device_report sum;
    device_load load{};
    std::size_t users = 0;
    bool has_load = true;
  };
  std::vector<merged> all;
  for (rank_report& rank : ranks) {
    for (std::size_t i = 0; i < rank.totals.devices.size(); ++i) {
      const device_report& own = rank.totals.devices[i];
      auto into = std::ranges::find(all, own.device.uuid, [](const merged& each) { return each.sum.device.uuid; });
      if (into == all.end()) into = all.insert(into, {.sum = {.device = own.device, .time = {}}});
      into->sum.time = {into->sum.time.kernel + own.time.kernel, into->sum.time.memory + own.time.memory};
      into->sum.exact &= own.exact;
      if (own.time == device_time{}) continue;
      ++into->users;
      into->has_load &= rank.has_loads;
      for (const interval& each : rank.loads[i].kernels.parts()) into->load.kernels.add(each);
      for (const interval& each : rank.loads[i].transfers.parts()) into->load.transfers.add(each);
    }
  }
  std::vector<device_report> reports;
  for (auto& [sum, load, users, has_load] : all) {
    if (users > 1 && has_load) sum.time = load.time();
    if (users > 1 && !has_load) {
      sum.time.kernel = std::min(sum.time.kernel, elapsed);
      sum.time.memory = std::min(sum.time.memory, elapsed - sum.time.kernel);
      sum.exact = false;
    }
    reports.push_back(sum);
  }
  return reports;
}

/// The elapsed time is the longest rank's, or that of the busiest device if ranks that took turns kept it busy longer.
[[nodiscard]] inline region_report merge(std::string_view name, std::span<rank_report> ranks) {
  region_report all;
  all.name = name;
  all.processes = ranks.size();
  thread_totals counts;
  std::chrono::nanoseconds most_useful{};
  for (const rank_report& rank : ranks) {
    const region_report& own = rank.totals;
    all.elapsed = std::max(all.elapsed, own.elapsed);
    all.visits += own.visits;
    all.threads += own.threads;
    all.runtime_calls += own.runtime_calls;
    all.host_times.useful += own.host_times.useful;
    all.host_times.runtime += own.host_times.runtime;
    all.host_times.communication += own.host_times.communication;
    most_useful = std::max(most_useful, own.host_times.useful);
    if (own.visits != 0) counts.add_counts(own.counters, thread_totals::zeros());
  }
  if (all.visits != 0) all.counters = counts.counters;
  all.process_balance = ratio(real(all.host_times.useful), real(most_useful) * static_cast<double>(ranks.size()));
  all.devices = merge_devices(ranks, all.elapsed);
  for (const device_report& each : all.devices)
    all.elapsed = std::max(all.elapsed, each.time.kernel + each.time.memory);
  return all;
}

}  // namespace hawser::detail::monitoring

#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <hawser/base/detail/text.hpp>
#include <hawser/device/device_info.hpp>
#include <hawser/monitor/detail/timesheet.hpp>
#include <hawser/monitor/detail/trace.hpp>
#include <hawser/monitor/detail/track.hpp>
#include <hawser/monitor/report.hpp>
#include <hawser/monitor/source.hpp>

namespace hawser::detail::monitoring {

/// Carries the devices' activity from queues and a source to the timesheet and the trace, and decides when a stretch of
/// time is complete. Not thread-safe.
class device_log {
 public:
  device_log(timesheet& sheet, trace& records) noexcept : sheet_{&sheet}, trace_{&records} {}

  [[nodiscard]] const std::vector<device_info>& devices() const noexcept { return devices_; }

  /// A device is known by its UUID, through whichever backend it comes.
  std::size_t index_of(const device_info& device) {
    const auto found = std::ranges::find(devices_, device.uuid, &device_info::uuid);
    if (found != devices_.end()) return static_cast<std::size_t>(found - devices_.begin());
    devices_.push_back(device);
    return devices_.size() - 1;
  }

  [[nodiscard]] std::shared_ptr<track> follow(const device_info& device, std::shared_ptr<const ledger> queue,
                                              std::string_view name) {
    if (tracks_.size() == tracks_.capacity()) catch_up();
    auto made = std::make_shared<track>(std::move(queue), index_of(device), ++queues_);
    trace_->add(
        queue_label{made->number, made->device, name.empty() ? concat("queue ", made->number) : std::string{name}});
    return tracks_.emplace_back(std::move(made));
  }

  void collect(track& queue) {
    queue.collect(false, [&](const submission& command, interval ran) { take(queue, command, ran); });
    settle_if_due();
  }

  void add(const traced_activity& done, bool traced) {
    const std::size_t device = index_of(*done.device);
    const interval ran{instant_of(done.time.start), instant_of(done.time.end)};
    count(device, done.kind, ran);
    if (!traced) return;
    auto stream = streams_.lower_bound({device, done.stream, 0});
    if ((stream == streams_.end() || stream->device != device || stream->stream != done.stream) && !trace_->full()) {
      stream = streams_.insert({device, done.stream, ++queues_}).first;
      trace_->add(queue_label{stream->queue, device, concat("stream ", done.stream)});
    }
    trace_->add(slice{.name = trace_->keep(done.name),
                      .category = done.kind == activity_kind::kernel ? "launch" : "copy",
                      .on_queue = ran,
                      .queue = stream != streams_.end() ? stream->queue : 0,
                      .activity = done.kind});
  }

  /// Nothing that the source has yet to give starts before this.
  void set_source_horizon(instant horizon) noexcept { source_horizon_ = horizon; }

  /// When the backlog has grown by as much as settling has to visit, so that the cost for each activity stays flat.
  void settle_if_due() {
    if (sheet_->backlog() >= next_settlement_) catch_up();
  }

  /// Takes all that has ended, and settles as much time as can be.
  void catch_up() {
    const instant now = right_now();
    std::vector<std::pair<std::size_t, track::outlook>> running;
    std::size_t surveyed = 0;
    std::erase_if(tracks_, [&](const std::shared_ptr<track>& queue) {
      const bool gone = queue->queue_has_gone();
      const track::outlook left =
          queue->survey(now, [&](const submission& command, interval ran) { take(*queue, command, ran); });
      surveyed += 1 + left.commands;
      if (left.not_before != doom) running.emplace_back(queue->device, left);
      return gone;
    });
    instant horizon = std::min(now, source_horizon_);
    for (const auto& [device, left] : running) horizon = std::min(horizon, left.not_before);
    sheet_->settle({dawn, horizon - clock_error});
    if (sheet_->backlog() > most_backlog) settle_around(running, now);
    next_settlement_ = least_backlog + (2 * sheet_->backlog()) + sheet_->active() + surveyed;
  }

  /// For records that a source has lost, which may have been of any device.
  void note_lost(std::uint64_t count) noexcept {
    has_lost_ = true;
    trace_->note_dropped(count);
  }

  [[nodiscard]] std::vector<device_report> report(const timesheet::page& region, instant now) const {
    std::vector<device_time> times = sheet_->times(region, now);
    times.resize(devices_.size());
    std::vector<device_report> all;
    all.reserve(devices_.size());
    for (std::size_t i = 0; i < devices_.size(); ++i)
      all.push_back({devices_[i], times[i], !has_lost_ && !inexact_.contains(i)});
    return all;
  }

 private:
  struct foreign_stream {
    friend auto operator<=>(const foreign_stream&, const foreign_stream&) = default;

    std::size_t device;
    std::uint64_t stream;
    std::uint32_t queue;
  };

  static constexpr instant clock_error = 1'000'000;
  static constexpr std::size_t least_backlog = std::size_t{1} << 8;
  static constexpr std::size_t most_backlog = std::size_t{1} << 18;

  void count(std::size_t device, activity_kind kind, interval ran) {
    if (!sheet_->add(device, kind, ran)) inexact_.insert(device);
  }

  void take(const track& queue, const submission& command, interval ran) {
    const std::optional<activity_kind> kind = command.activity();
    if (kind && !ran.empty()) count(queue.device, *kind, ran);
    trace_->add(slice{command.name, detail::name_of(command.kind), command.where, command.when, ran, command.thread,
                      queue.number, kind});
  }

  /// A long command holds the horizon back while others pile up. It has run from when it was first seen running until
  /// now, so that stretch is complete once it is added.
  void settle_around(const std::vector<std::pair<std::size_t, track::outlook>>& running, instant now) {
    interval complete{dawn, now};
    for (const auto& [device, left] : running) {
      if (left.running_since < now) {
        complete.begin = std::max(complete.begin, left.running_since + clock_error);
      } else {
        complete.end = std::min(complete.end, left.not_before);
      }
    }
    if (complete.begin != dawn && source_horizon_ > complete.begin)
      complete.end = std::min(complete.end, source_horizon_);
    complete.end -= clock_error;
    for (const auto& [device, left] : running) {
      if (left.running_since < now) sheet_->add(device, left.kind, complete);
    }
    if (!complete.empty()) sheet_->settle(complete);
  }

  timesheet* sheet_;
  trace* trace_;
  std::vector<device_info> devices_;
  std::set<std::size_t> inexact_;
  bool has_lost_ = false;
  std::vector<std::shared_ptr<track>> tracks_;
  std::set<foreign_stream> streams_;
  std::uint32_t queues_ = 0;
  instant source_horizon_ = doom;
  std::size_t next_settlement_ = least_backlog;
};

}  // namespace hawser::detail::monitoring

#pragma once

#include <unistd.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <ostream>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>

#include <hawser/detail/monitor/json.hpp>
#include <hawser/detail/monitor/trace.hpp>
#include <hawser/detail/text.hpp>
#include <hawser/device_info.hpp>
#include <hawser/monitor/report.hpp>

namespace hawser::detail::monitoring {

/// Writes a trace in the JSON that Perfetto opens. The process has a track for each thread, and each device is shown as
/// a process with a track for each queue.
class trace_writer {
 public:
  trace_writer(std::ostream& out, instant origin) noexcept : out_{&out}, origin_{origin} {}

  void write(trace records, const std::vector<device_info>& devices) {
    const json_object about =
        json_object{}.add("format", "hawser-trace").add("version", 1).add("dropped_records", records.dropped());
    put(*out_, R"({"displayTimeUnit":"ns","otherData":)" + about.text() + R"(,"traceEvents":[)");
    label("process_name", {process_, process_},
          records.dropped() == 0 ? "host" : concat("host (", records.dropped(), " later records were dropped)"));
    for (const thread_label& each : records.threads) label("thread_name", {process_, each.thread}, each.name);
    for (std::size_t i = 0; i < devices.size(); ++i) {
      label("process_name", {first_device + i, first_device + i},
            concat(devices[i].backend, " ", devices[i].short_uuid(), ": ", devices[i].name));
    }
    queues_ = std::move(records.queues);
    for (const queue_label& each : queues_) label("thread_name", place_of(each.queue), each.name);

    separate(records.slices);
    for (const slice& each : records.slices) write_slice(each);
    write_backlogs(records.slices);
    for (const counter_sample& each : records.samples) write_sample(each);
    put(*out_, "\n]}\n");
  }

 private:
  struct place {
    std::uint64_t process;
    std::uint64_t thread;
  };

  // Above any id that Linux gives out.
  static constexpr std::uint64_t first_device = 5'000'000;
  static constexpr std::uint64_t first_queue = 6'000'000;

  static bool ran(const slice& each) noexcept { return each.on_queue.end != 0; }

  /// Slices on one track must not overlap, as those of a device's clock can by its error.
  static void separate(std::vector<slice>& slices) {
    std::ranges::stable_sort(slices, {}, [](const slice& each) {
      return std::tuple{each.queue, each.queue != 0 ? each.on_queue.begin : each.on_thread.begin, -each.on_thread.end};
    });
    for (std::size_t i = 0; i < slices.size(); ++i) {
      interval& own = slices[i].on_queue;
      if (!ran(slices[i])) continue;
      own.begin = std::max(own.begin, slices[i].on_thread.begin);
      if (i != 0 && slices[i - 1].queue == slices[i].queue) own.begin = std::max(own.begin, slices[i - 1].on_queue.end);
      own.end = std::max(own.end, own.begin);
    }
  }

  [[nodiscard]] place place_of(std::uint32_t queue) const {
    const auto found = std::ranges::lower_bound(queues_, queue, {}, &queue_label::queue);
    return {found != queues_.end() && found->queue == queue ? first_device + found->device : process_,
            first_queue + queue};
  }

  static std::string microseconds(std::int64_t nanoseconds) {
    const std::int64_t time = std::max<std::int64_t>(nanoseconds, 0);
    return concat(time / 1000, ".", std::to_string(1000 + (time % 1000)).substr(1));
  }

  [[nodiscard]] json_object event(const char* phase, std::string_view name, place where, instant when) const {
    return json_object{}
        .add("ph", phase)
        .add("name", name)
        .add("pid", where.process)
        .add("tid", where.thread)
        .raw("ts", microseconds(when - origin_));
  }

  void emit(const json_object& next) { put(*out_, (std::exchange(first_, false) ? "\n" : ",\n") + next.text()); }

  void label(const char* what, place where, std::string_view name) {
    emit(event("M", what, where, origin_).add("args", json_object{}.add("name", name)));
  }

  void write_slice(const slice& each) {
    const auto span = [&](place where, interval when, std::string_view category) {
      json_object made = event("X", each.name, where, when.begin);
      made.add("cat", category).raw("dur", microseconds(when.end - std::max(when.begin, origin_)));
      if (each.where.line() != 0)
        made.add("args",
                 json_object{}.add("at", concat(std::string_view{each.where.file_name()}, ":", each.where.line())));
      emit(made);
    };
    const place thread{process_, each.thread};
    if (each.thread != 0) span(thread, each.on_thread, each.queue != 0 ? "submit" : each.category);
    if (!ran(each)) return;
    span(place_of(each.queue), each.on_queue, each.category);
    if (each.thread == 0) return;
    const std::string id = concat(++arrows_);
    emit(event("s", "submit", thread, each.on_thread.begin).add("cat", "submit").raw("id", id));
    emit(event("f", "submit", place_of(each.queue), each.on_queue.begin)
             .add("cat", "submit")
             .raw("id", id)
             .add("bp", "e"));
  }

  /// For each queue, a counter of the commands that have been submitted and have not ended.
  void write_backlogs(const std::vector<slice>& slices) {
    std::vector<std::tuple<std::uint32_t, instant, bool>> changes;
    for (const slice& each : slices) {
      if (each.thread == 0 || !ran(each)) continue;
      changes.emplace_back(each.queue, each.on_thread.begin, false);
      changes.emplace_back(each.queue, each.on_queue.end, true);
    }
    std::ranges::sort(changes);
    std::int64_t backlog = 0;
    for (const auto& [queue, when, ends] : changes) {
      backlog += ends ? -1 : 1;
      emit(event("C", concat("queue ", queue), place_of(queue), when)
               .add("args", json_object{}.add("unfinished", backlog)));
    }
  }

  void write_sample(const counter_sample& each) {
    emit(event("C", concat(each.region, " on thread ", each.thread), {process_, each.thread}, each.when.begin)
             .add("args", json_of(each.counts)));
  }

  std::ostream* out_;
  instant origin_;
  std::uint64_t process_ = static_cast<std::uint64_t>(::getpid());
  std::vector<queue_label> queues_;
  std::uint64_t arrows_ = 0;
  bool first_ = true;
};

}  // namespace hawser::detail::monitoring

#pragma once

#include <unistd.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <ostream>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>

#include <hawser/base/detail/text.hpp>
#include <hawser/device/device_info.hpp>
#include <hawser/monitor/detail/command_names.hpp>
#include <hawser/monitor/detail/json.hpp>
#include <hawser/monitor/detail/trace.hpp>
#include <hawser/monitor/report.hpp>

namespace hawser::detail::monitoring {

/// Writes a trace in the JSON that Perfetto opens. The process has a track for each thread, and each device is shown as
/// a process with a track for each queue.
class trace_writer {
 public:
  trace_writer(std::ostream& out, instant origin) : out_{&out}, origin_{origin} {}

  void write(trace records, const std::vector<device_info>& devices) {
    const json_object about =
        json_object{}.add("format", "hawser-trace").add("version", 1).add("dropped_records", records.dropped());
    add(R"({"displayTimeUnit":"ns","otherData":)", about.text(), R"(,"traceEvents":[)");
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
    move_crossing(records.slices);
    for (const slice& each : records.slices) write_slice(each);
    write_backlogs(records.slices);
    for (const counter_sample& each : records.samples) write_sample(each);
    add("\n]}\n");
    flush();
  }

 private:
  struct place {
    std::uint64_t process;
    std::uint64_t thread;
  };

  struct microseconds {
    std::int64_t nanoseconds;
  };

  struct quoted {
    std::string_view text;
  };

  // Above any id that Linux gives out.
  static constexpr std::uint64_t first_device = 5'000'000;
  static constexpr std::uint64_t first_queue = 6'000'000;
  static constexpr std::uint32_t first_lane = 2'000'000'000;

  static bool ran(const slice& each) noexcept { return each.on_queue.end != 0; }

  /// Slices on one track must not overlap, as those of a device's clock can by its error.
  static void separate(std::vector<slice>& slices) {
    std::ranges::sort(slices, {}, [](const slice& each) {
      return std::tuple{each.queue, each.queue != 0 ? 0 : each.thread,
                        each.queue != 0 ? each.on_queue.begin : each.on_thread.begin, -each.on_thread.end};
    });
    for (std::size_t i = 0; i < slices.size(); ++i) {
      interval& own = slices[i].on_queue;
      if (!ran(slices[i])) continue;
      own.begin = std::max(own.begin, slices[i].on_thread.begin);
      if (i != 0 && slices[i - 1].queue == slices[i].queue) own.begin = std::max(own.begin, slices[i - 1].on_queue.end);
      own.end = std::max(own.end, own.begin);
    }
  }

  /// A viewer drops a slice that begins inside another on its track and ends after it, as regions that end out of order
  /// do. So such a one goes to a further track of its thread's. `slices` are as `separate` leaves them.
  void move_crossing(std::vector<slice>& slices) {
    std::vector<instant> enclosing;
    std::vector<std::pair<instant, std::uint32_t>> lanes;  // a heap, by when each is free
    std::uint32_t thread = 0;
    std::uint32_t next_lane = first_lane;
    for (slice& each : slices) {
      if (each.queue != 0) return;
      if (std::exchange(thread, each.thread) != each.thread) enclosing.clear(), lanes.clear();
      while (!enclosing.empty() && enclosing.back() <= each.on_thread.begin) enclosing.pop_back();
      if (enclosing.empty() || each.on_thread.end <= enclosing.back()) {
        enclosing.push_back(each.on_thread.end);
        continue;
      }
      if (!lanes.empty() && lanes.front().first <= each.on_thread.begin) {
        std::ranges::pop_heap(lanes, std::greater{});
      } else {
        lanes.emplace_back(0, next_lane++);
        label("thread_name", {process_, lanes.back().second}, concat("overlapping regions of thread ", thread));
      }
      lanes.back().first = each.on_thread.end;
      each.thread = lanes.back().second;
      std::ranges::push_heap(lanes, std::greater{});
    }
  }

  [[nodiscard]] place place_of(std::uint32_t queue) const {
    const auto found = std::ranges::lower_bound(queues_, queue, {}, &queue_label::queue);
    return {found != queues_.end() && found->queue == queue ? first_device + found->device : process_,
            first_queue + queue};
  }

  void flush() { put(*out_, {chunk_.data(), std::exchange(used_, 0)}); }

  // A trace has many events, so they are written in place and not built as `json_object`s.
  [[gnu::always_inline]] void add_one(std::string_view json) {
    if (json.size() > chunk_.size() - used_) [[unlikely]] {
      flush();
      put(*out_, json);
      return;
    }
    std::char_traits<char>::copy(chunk_.data() + used_, json.data(), json.size());
    used_ += json.size();
  }

  void add_one(quoted part) {
    if (!is_plain(part.text)) return add_one(json_string(part.text));
    add("\"", part.text, "\"");
  }

  void add_one(std::integral auto number) {
    std::array<char, 20> digits{};
    add_one(std::string_view{digits.data(), std::to_chars(digits.begin(), digits.end(), number).ptr});
  }

  void add_one(microseconds time) {
    const std::int64_t nanoseconds = std::max<std::int64_t>(time.nanoseconds, 0);
    const auto digit = [nanoseconds](int unit) { return static_cast<char>('0' + (nanoseconds / unit % 10)); };
    const std::array fraction{'.', digit(100), digit(10), digit(1)};
    add(nanoseconds / 1000, std::string_view{fraction.data(), fraction.size()});
  }

  [[gnu::always_inline]] void add(const auto&... parts) { (add_one(parts), ...); }

  /// `rest` is any further members.
  void put_event(char phase, std::string_view name, place where, instant when, const auto&... rest) {
    add(std::exchange(first_, false) ? "\n" : ",\n", R"({"ph":")", std::string_view{&phase, 1}, R"(","name":)",
        quoted{name}, R"(,"pid":)", where.process, R"(,"tid":)", where.thread, R"(,"ts":)",
        microseconds{when - origin_}, rest..., "}");
  }

  void label(const char* what, place where, std::string_view name) {
    put_event('M', what, where, origin_, R"(,"args":{"name":)", quoted{name}, "}");
  }

  void write_span(const slice& each, place where, interval when, std::string_view category) {
    const std::string_view name = each.queue != 0 ? names_.shown(each.name, each.where) : each.name;
    const auto emit_with = [&](const auto&... rest) {
      put_event('X', name, where, when.begin, R"(,"cat":)", quoted{category}, R"(,"dur":)",
                microseconds{when.end - std::max(when.begin, origin_)}, rest...);
    };
    if (each.where.line() == 0) return emit_with();
    if (each.where.file_name() != file_) {
      file_ = each.where.file_name();
      open_file_ = json_string(file_);
      open_file_.pop_back();
    }
    emit_with(R"(,"args":{"at":)", open_file_, ":", each.where.line(), R"("})");
  }

  void write_slice(const slice& each) {
    const place thread{process_, each.thread};
    if (each.thread != 0) write_span(each, thread, each.on_thread, each.queue != 0 ? "submit" : each.category);
    if (!ran(each)) return;
    const place queue = place_of(each.queue);
    write_span(each, queue, each.on_queue, each.category);
    if (each.thread == 0) return;
    ++arrows_;
    put_event('s', "submit", thread, each.on_thread.begin, R"(,"cat":"submit","id":)", arrows_);
    put_event('f', "submit", queue, each.on_queue.begin, R"(,"cat":"submit","id":)", arrows_, R"(,"bp":"e")");
  }

  /// A viewer joins the counters of one name, so queues that share theirs also get their numbers.
  [[nodiscard]] std::string counter_name(std::uint32_t queue) const {
    const auto found = std::ranges::find(queues_, queue, &queue_label::queue);
    if (found == queues_.end()) return concat("queue ", queue);
    return std::ranges::count(queues_, found->name, &queue_label::name) == 1 ? found->name
                                                                             : concat(found->name, " #", queue);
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
    std::uint32_t named = 0;
    std::string name;
    for (const auto& [queue, when, ends] : changes) {
      if (std::exchange(named, queue) != queue) name = counter_name(queue);
      backlog += ends ? -1 : 1;
      put_event('C', name, place_of(queue), when, R"(,"args":{"unfinished":)", backlog, "}");
    }
  }

  void write_sample(const counter_sample& each) {
    put_event('C', concat(each.region, " on thread ", each.thread), {process_, each.thread}, each.when.begin,
              R"(,"args":)", json_of(each.counts).text());
  }

  command_names names_;
  std::ostream* out_;
  instant origin_;
  std::uint64_t process_ = static_cast<std::uint64_t>(::getpid());
  std::vector<queue_label> queues_;
  std::vector<char> chunk_ = std::vector<char>(std::size_t{1} << 16);
  std::size_t used_ = 0;  ///< How much of that the stream has yet to get.
  const char* file_ = nullptr;
  std::string open_file_;  ///< That latest source file as a JSON string, without its closing quote.
  std::uint64_t arrows_ = 0;
  bool first_ = true;
};

}  // namespace hawser::detail::monitoring

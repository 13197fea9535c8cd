#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <memory>
#include <optional>
#include <ostream>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>

#include <hawser/device/device_info.hpp>
#include <hawser/monitor/detail/collector.hpp>
#include <hawser/monitor/detail/recorder.hpp>
#include <hawser/monitor/detail/trace_writer.hpp>
#include <hawser/monitor/efficiency.hpp>
#include <hawser/monitor/interceptor.hpp>
#include <hawser/monitor/report.hpp>
#include <hawser/monitor/scope.hpp>
#include <hawser/monitor/source.hpp>
#include <hawser/proxy/proxy_queue.hpp>

namespace hawser {

/// How to make a `monitor`.
struct monitor_options {
  bool enabled = true;  ///< Whether it records from the start.

  /// How many records the trace keeps, of about 80 bytes each. Later ones are only counted. The metrics need none.
  std::size_t trace_records = std::size_t{1} << 18;

  /// The name of the counter source to use. If it is empty, that is the first that works.
  std::string counters{};
  std::string activity{};  ///< The name of the source of activity to use; by default the first that works.
};

/// Finds out where the time of threads and devices goes. Thread-safe. No member waits for queued work, and a command is
/// counted once its point is reached.
///
/// The region "total" is the monitor's whole life, on the thread that made it.
template <monitor_source... Sources>
class monitor {
 public:
  static constexpr std::string_view total = "total";  ///< The region that is the monitor's whole life.

  monitor()
    requires(std::default_initializable<Sources> && ...)
      : monitor{monitor_options{}} {}

  /// Starts the region `total` on the calling thread, and the first source of each sort that works.
  explicit monitor(const monitor_options& options)
    requires(sizeof...(Sources) != 0 && (std::default_initializable<Sources> && ...))
      : monitor{options, Sources{}...} {}

  /// Starts a monitor with those sources. Throws `errc::invalid_argument` if an option names a source that is not
  /// listed. One that does not work is no error.
  explicit monitor(const monitor_options& options, Sources... listed)
      : sources_{std::move(listed)...}, recorder_{detail::monitoring::make_recorder(options.trace_records)} {
    expect_listed(options.counters, ((counter_source<Sources> && Sources::name == options.counters) || ...), "counter");
    expect_listed(options.activity, ((activity_source<Sources> && Sources::name == options.activity) || ...),
                  "activity");
    std::apply([&](Sources&... each) { (this->try_source(each, options), ...); }, sources_);
    recorder_->set_enabled(options.enabled);
    total_ = region(total);
  }

  monitor(const monitor&) = delete;
  monitor& operator=(const monitor&) = delete;

  ~monitor() {
    recorder_->stop();
    if (recorder_->inherited()) return;
    for (const auto& each : watched_) {
      try {
        each->set(recorder_, false);
      } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): it is off, and only its memory is lost
      }
    }
  }

  /// Turns recording on or off. While it is off, no time passes in any region. Queues may be running.
  void enable(bool on = true) { recorder_->set_enabled(on); }

  /// Stops recording, and stops the time of every region.
  void disable() { enable(false); }

  /// Whether the monitor is recording.
  [[nodiscard]] bool enabled() const noexcept { return recorder_->enabled(); }

  /// Counts waits for the points of this device and its copies, their allocations, host copies and syncs, as time in
  /// the runtime. If it has queues, it also counts as a device, even if it stays idle.
  template <device_backend B>
  void watch(const device<B>& dev) {
    const std::shared_ptr<detail::call_watch> calls = detail::calls_of(detail::internals::state_of(dev));
    const device_info info = describe(dev);
    recorder_->with([&](detail::monitoring::records& all) {
      if constexpr (queue_backend<B>) all.devices.index_of(info);
      std::erase_if(watched_, [](const auto& each) { return each.use_count() == 1; });
      watched_.reserve(watched_.size() + 1);
      if (calls->set(recorder_, true)) watched_.push_back(calls);
    });
  }

  /// The interceptor through which it watches a `proxy_queue`. `name` labels its track in the trace.
  [[nodiscard]] monitor_interceptor interceptor(std::string_view name = {}) const {
    return detail::internals::make<monitor_interceptor>(recorder_, name);
  }

  /// Puts the calling thread in a region. Regions nest, and all visits to one name add up. What a device does counts
  /// for each region that is open at the time, whoever submitted it.
  [[nodiscard]] region_scope region(std::string_view name) const {
    return detail::internals::make<region_scope>(recorder_, name);
  }

  /// Brackets a call to a device's runtime that does not go through this library.
  [[nodiscard]] call_scope in_runtime() const {
    return detail::internals::make<call_scope>(recorder_, detail::monitoring::phase::runtime, "runtime");
  }

  /// Brackets communication with other processes, such as a call to MPI.
  [[nodiscard]] call_scope in_communication() const {
    return detail::internals::make<call_scope>(recorder_, detail::monitoring::phase::communication, "communication");
  }

  /// The report of a region, which counts up to now if it is open. Throws `errc::invalid_argument` if there is no
  /// region of that name.
  [[nodiscard]] region_report report(std::string_view name = total) const {
    return with_latest([name](detail::monitoring::records& all, detail::monitoring::instant now) {
      const auto* const found = all.places.find(name);
      if (found == nullptr)
        detail::throw_error(errc::invalid_argument, "monitor::report: no region is named ",
                            detail::monitoring::json_string(name));
      return report_of(all, *found, now);
    });
  }

  /// The reports of all regions, in the order of their first visits.
  [[nodiscard]] std::vector<region_report> reports() const {
    return with_latest([](detail::monitoring::records& all, detail::monitoring::instant now) {
      std::vector<region_report> found;
      for (const auto& each : all.places.all()) found.push_back(report_of(all, each, now));
      return found;
    });
  }

  /// How many records the trace has had no room for, or an activity source has lost.
  [[nodiscard]] std::uint64_t dropped_records() const {
    return with_latest([](const detail::monitoring::records& all, detail::monitoring::instant /*now*/) {
      return all.traced.dropped();
    });
  }

  /// Writes all reports and sources as JSON. A failure to write shows in the stream's state.
  void write_json(std::ostream& out) const {
    using detail::monitoring::json_object;
    json_object all = detail::monitoring::json_of(reports());
    all.add("dropped_records", dropped_records()).add_each("sources", statuses_, [](const source_status& each) {
      return json_object{}.add("name", each.name).add("in_use", each.in_use).add("reason", each.reason);
    });
    detail::monitoring::put(out, all.text() + '\n');
  }

  /// Writes a trace that Perfetto opens. It works on a copy, so queues go on meanwhile.
  void write_trace(std::ostream& out) const {
    auto [traced, devices, origin] =
        with_latest([](const detail::monitoring::records& all, detail::monitoring::instant now) {
          std::tuple copy{all.traced, all.devices.devices(), all.origin};
          for (const auto& each : all.places.open_slices(now)) std::get<0>(copy).slices.push_back(each);
          return copy;
        });
    detail::monitoring::trace_writer{out, origin}.write(std::move(traced), devices);
  }

  /// Each listed source, and whether it is in use.
  [[nodiscard]] const std::vector<source_status>& sources() const noexcept { return statuses_; }

  /// One of the monitor's sources, for its own members.
  template <monitor_source Source>
    requires(std::same_as<Source, Sources> || ...)
  [[nodiscard]] const Source& source() const noexcept {
    return std::get<Source>(sources_);
  }

 private:
  friend detail::internals;

  static void expect_listed(const std::string& name, bool listed, const char* sort) {
    if (name.empty() || listed) return;
    std::string names;
    ((names += detail::concat(" ", Sources::name)), ...);
    detail::throw_error(errc::invalid_argument, "monitor: no ", sort, " source is named '", name,
                        "'; those listed are:", names.empty() ? " none" : names);
  }

  template <class Source>
  void try_source(Source& candidate, const monitor_options& options) {
    source_status& status =
        statuses_.emplace_back(source_status{.name = std::string{Source::name}, .in_use = false, .reason = {}});
    const std::string& wanted = counter_source<Source> ? options.counters : options.activity;
    const bool taken = counter_source<Source> ? recorder_->with([](const auto& all) { return bool{all.open_counters}; })
                                              : collector_.has_value();
    if (taken || (!wanted.empty() && wanted != Source::name)) {
      status.reason = wanted.empty() ? "an earlier source is in use" : "not asked for";
      return;
    }
    try {
      start(candidate);
      status.in_use = true;
    } catch (const std::exception& refusal) {
      status.reason = refusal.what();
    }
  }

  void start(counter_source auto& candidate) {
    if (auto* const clocks = detail::monitoring::thread_clocks::existing()) clocks->prune();
    static_cast<void>(candidate.open());
    recorder_->with([&candidate](auto& all) { all.open_counters = [&candidate] { return candidate.open(); }; });
  }

  void start(activity_source auto& candidate) {
    candidate.start();
    collector_.emplace(*recorder_, [&candidate](const activity_sink& sink) {
      detail::monitoring::collection found{.horizon = candidate.collect(sink)};
      if constexpr (requires { candidate.dropped(); }) found.dropped = candidate.dropped();
      return found;
    });
  }

  /// Returns `read(records, now)`, once those have all that has ended.
  template <class Read>
  auto with_latest(Read read) const {
    if (collector_ && !recorder_->inherited()) collector_->collect();
    return recorder_->with([&read](detail::monitoring::records& all) {
      all.devices.catch_up();
      return read(all, detail::monitoring::right_now());
    });
  }

  static region_report report_of(const detail::monitoring::records& all,
                                 const detail::monitoring::regions::region& place, detail::monitoring::instant now) {
    region_report made = detail::monitoring::regions::report(place, now);
    made.devices = all.devices.report(place.page, now);
    return made;
  }

  // Each stands on those before it.
  std::tuple<Sources...> sources_;
  std::vector<source_status> statuses_;
  std::shared_ptr<detail::monitoring::recorder> recorder_;
  std::vector<std::shared_ptr<detail::call_watch>> watched_;  ///< Under the recorder's mutex.
  mutable std::optional<detail::monitoring::collector> collector_;
  std::optional<region_scope> total_;
};

/// Deduces a monitor with no sources.
monitor() -> monitor<>;

/// Deduces a monitor's sources.
template <monitor_source... Sources>
monitor(const monitor_options&, Sources...) -> monitor<Sources...>;

}  // namespace hawser

#include <hawser/monitor.hpp>
#include <hawser/monitor/hsa_source.hpp>
#include <hawser/monitor/perf_source.hpp>

#include "common.hpp"

namespace compat {
namespace {

struct own_counters {
  static constexpr std::string_view name = "own";

  static counter_reader open() {
    return [reads = std::uint64_t{0}]() mutable {
      counter_values values;
      values[counter::cycles] = ++reads;
      values[counter::instructions] = 2 * reads;
      return values;
    };
  }
};

struct own_tracer {
  static constexpr std::string_view name = "tracer";

  static void start() {}

  static std::chrono::steady_clock::time_point collect(const activity_sink& sink) {
    const device_info other{.backend = "other", .name = "other", .uuid = "1"};
    sink(traced_activity{
        .device = &other, .stream = 1, .kind = activity_kind::kernel, .name = "k", .time = {now(), now() + 1ns}});
    return now();
  }
};

static_assert(counter_source<own_counters> && activity_source<own_tracer> && monitor_source<hsa_source>);

TEST_CASE("efficiency") {
  const std::array done{activity{.device = 0, .kind = activity_kind::kernel, .start = 0ns, .end = 2ns},
                        activity{0, activity_kind::memory, 0ns, 4ns}};
  const device_efficiency found = efficiency_of(done, 8ns, 2);
  CHECK((found.parallel == 0.125 && found.load_balance == 0.5 && found.communication == 0.5 &&
         found.orchestration == 0.5));
  CHECK(device_times_of(done, 1) == std::vector{device_time{.kernel = 2ns, .memory = 2ns}});
  const host_efficiency own = efficiency_of(host_time{.useful = 1ns, .runtime = 1ns, .communication = 2ns});
  CHECK((own.parallel == 0.25 && own.offload == 0.5));
}

TEST_CASE("monitors") {
  const device<host> dev;
  monitor m{monitor_options{.enabled = false, .trace_records = 1000, .counters = "own", .activity = "tracer"},
            perf_source{{counter::task_clock}}, own_counters{}, hsa_source{}, own_tracer{}};
  m.disable();
  m.enable();
  m.watch(dev);
  proxy_queue<queue<host>, monitor_interceptor> q{queue{dev}, m.interceptor("named")};
  region_scope region = m.region("solve");
  {
    const call_scope call = m.in_runtime();
  }
  {
    const call_scope call = m.in_communication();
  }
  q.fill(allocate<int>(dev, 4, cached), 1).wait();
  region.close();

  const region_report report = m.report("solve");
  CHECK((report.name == "solve" && report.elapsed > 0ns && report.visits == 1 && report.threads == 1 &&
         report.processes == 1));
  CHECK((report.runtime_calls >= 2 && report.host_times.useful > 0ns && !report.process_balance &&
         report.host().offload > 0));
  CHECK((report.counters.instructions_per_cycle() == 2.0 && report.device() && to_string(counter::cycles) == "cycles"));
  const auto ours = std::ranges::find(report.devices, describe(dev), &device_report::device);
  CHECK((ours != report.devices.end() && ours->exact && ours->time.memory > 0ns));
  CHECK((m.enabled() && m.report().name == decltype(m)::total && m.reports().size() == 2 && m.dropped_records() == 0));
  const source_status first = m.sources().at(0);
  CHECK((first.name == perf_source::name && !first.in_use && !first.reason.empty()));
  CHECK((m.source<perf_source>().native().size() == 1 && m.source<hsa_source>().native() == nullptr));

  std::ostringstream out;
  out << report;
  CHECK(out.str() == to_string(report));
  write_json(out, report);
  m.write_json(out);
  m.write_trace(out);
  CHECK((out.str().find("traceEvents") != std::string::npos && monitor{}.enabled()));
}

}  // namespace
}  // namespace compat

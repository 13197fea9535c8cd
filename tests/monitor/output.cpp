#include <cstdio>
#include <iomanip>
#include <locale>
#include <sstream>
#include <string>
#include <vector>

#include "monitor/fixture.hpp"
#include "support/checks.hpp"

namespace {

/// Whether Python reads it as strict JSON in UTF-8, and finds `condition` true of it as `d`.
bool python_finds(const std::string& json, const std::string& condition) {
  const std::string command =
      "python3 -c 'import json, sys; d = json.loads(sys.stdin.buffer.read().decode(), parse_constant=int); "
      "sys.exit(not (" +
      condition + "))'";
  std::FILE* const pipe = ::popen(command.c_str(), "we");  // NOLINT(cert-env33-c): the command is ours
  if (pipe == nullptr) return false;
  std::fwrite(json.data(), 1, json.size(), pipe);
  return ::pclose(pipe) == 0;
}

struct commas_and_dots : std::numpunct<char> {
  [[nodiscard]] char do_decimal_point() const override { return ','; }
  [[nodiscard]] char do_thousands_sep() const override { return '.'; }
  [[nodiscard]] std::string do_grouping() const override { return "\1"; }
};

hawser::region_report sample_report() {
  hawser::region_report made;
  made.name = "solve";
  made.elapsed = nanoseconds{100'000'000};
  made.visits = 1;
  made.threads = 2;
  made.runtime_calls = 12;
  made.host_times = {nanoseconds{150'000'000}, nanoseconds{50'000'000}};
  made.counters[hawser::counter::cycles] = 400;
  made.counters[hawser::counter::instructions] = 600;
  made.devices = {{{"hip", "Card", "GPU-0123456789abcdef"}, {nanoseconds{50'000'000}, nanoseconds{12'500'000}}}};
  return made;
}

}  // namespace

TEST_SUITE_BEGIN("output");

TEST_CASE("the table") {
  std::ostringstream out;
  out << sample_report();
  CHECK(out.str() == R"(Region "solve": 100.000 ms, 1 visit, 2 threads
  Host parallel efficiency            0.75
    offload efficiency                0.75
    useful                         150.000 ms
    in the runtime                  50.000 ms, 12 calls
    cycles                             400
    instructions                       600
    instructions per cycle            1.50
  Device parallel efficiency          0.50
    load balance                      1.00
    communication                     0.80
    orchestration                     0.62
  hip 89abcdef: Card
    kernels                         50.000 ms
    transfers outside them          12.500 ms
)");
}

TEST_CASE("version 1 of the report") {
  std::ostringstream out;
  write_json(out, sample_report());
  CHECK(out.str() ==
        R"({"format":"hawser-report","version":1,"regions":[{"name":"solve","elapsed_ns":100000000,"visits":1,)"
        R"("threads":2,"processes":1,"host":{"useful_ns":150000000,"runtime_ns":50000000,"communication_ns":0,)"
        R"("runtime_calls":12,"parallel":0.750000,"offload":0.750000},"counters":{"cycles":400,"instructions":600,)"
        R"("instructions_per_cycle":1.500000},"devices":[{"backend":"hip","name":"Card","uuid":"GPU-0123456789abcdef",)"
        R"("kernel_ns":50000000,"memory_ns":12500000,"exact":true}],"device_efficiency":{"parallel":0.500000,)"
        R"("load_balance":1.000000,"communication":0.800000,"orchestration":0.625000}}]})"
        "\n");
}

TEST_CASE("any bytes in a name, under any locale, give JSON in which the name is text") {
  std::string every_byte;
  for (int i = 0; i < 256; ++i) every_byte += static_cast<char>(i);
  const std::vector<std::string> names{every_byte, "\"},{\\", "gr\xC3\xBCn \xF0\x9F\x90\x9F</script>",
                                       "\xED\xA0\x80\xC0\xAF\xF4\x90\x80\x80\xE2\x82", ""};
  const hawser::monitor m;
  for (const std::string& each : names) {
    const auto visit = m.region(each);
    hawser::proxy_queue{hawser::queue{host_device{}}, m.interceptor(each)}.submit(
        hawser::command::marker{std::string{each}});
  }
  const std::locale usual = std::locale::global(std::locale{std::locale{}, new commas_and_dots});
  std::ostringstream report;
  std::ostringstream trace;
  m.write_json(report << std::hex << std::setw(5000));
  m.write_trace(trace << std::hex << std::setw(5000));
  std::locale::global(usual);

  const std::string expected =
      R"(["".join(map(chr, range(128))) + "\ufffd" * 128, "\"},{\\", "gr\xfcn \U0001f41f</script>", "\ufffd" * 11, ""])";
  CHECK(python_finds(report.str(), R"([r["name"] for r in d["regions"]][1:] == )" + expected));
  CHECK(
      python_finds(trace.str(), R"([e["name"] for e in d["traceEvents"] if e.get("cat") == "submit"] == )" + expected));
  CHECK(occurrences(report.str(), "</") == 0);
}

TEST_CASE("a trace has a source's streams, and regions that are still open") {
  const scripted_source script;
  const hawser::monitor m{{}, script};
  const auto visit = m.region("open");
  const time_point start = let_pass(nanoseconds{9000});
  script.add("a", hawser::activity_kind::kernel, start, 0, 1500);
  script.add("a", hawser::activity_kind::memory, start, 1400, 2000);
  CHECK(python_finds(
      trace_of(m),
      R"([(e["name"], e["dur"] if e["cat"] != "region" else 0) for e in d["traceEvents"] if e["ph"] == "X"] == )"
      R"([("total", 0), ("open", 0), ("foreign", 1.5), ("foreign", 0.5)])"));
  CHECK(occurrences(trace_of(m), R"("name":"stream 7")") == 1);
}

TEST_CASE("regions that cross on a thread are on different tracks") {
  const hawser::monitor m;
  std::vector<hawser::region_scope> visits;
  for (const char* const name : {"a", "b", "c"}) visits.push_back(m.region(name)), let_pass(nanoseconds{1000});
  for (hawser::region_scope& each : visits) each.close(), let_pass(nanoseconds{1000});
  CHECK(python_finds(trace_of(m), R"(len({e["tid"] for e in d["traceEvents"] if e["name"] in ("a", "b", "c")}) == 3)"));
  CHECK(occurrences(trace_of(m), "overlapping regions of thread") == 2);
}

TEST_CASE("devices are listed with both forms of their UUIDs") {
  const std::vector<hawser::device_info> all = hawser::list_devices<hawser::host_backend>();
  CHECK(all == std::vector{describe(host_device{})});
  CHECK(all.at(0).uuid.ends_with(all.at(0).short_uuid()));
  CHECK(hawser::device_info{"", "", "GPU-XX-0000:c3:00.0"}.short_uuid() == "000c3000");
}

TEST_CASE("a track has its queue's name, unless the interceptor has one") {
  const hawser::monitor m;
  for (const char* const own : {"", "upload"})
    hawser::proxy_queue{hawser::queue{host_device{}, {.name = "decode"}}, m.interceptor(own)}.call([] {});
  std::ostringstream trace;
  m.write_trace(trace);
  CHECK(python_finds(
      trace.str(),
      R"([str([e for e in d["traceEvents"] if e["ph"] == "M"]).count(each) for each in ("decode", "upload")] == [1, 1])"));
}

TEST_SUITE_END();

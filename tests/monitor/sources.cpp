#include <algorithm>
#include <cstdint>
#include <ctime>
#include <exception>
#include <optional>
#include <string_view>
#include <thread>
#include <vector>

#include <hawser/monitor/hsa_source.hpp>
#include <hawser/monitor/perf_source.hpp>
#ifdef HAWSER_TEST_PAPI
#include <hawser/monitor/papi_source.hpp>
#endif

#include "monitor/fixture.hpp"
#include "support/checks.hpp"

namespace {

using hawser::counter;

/// Counts what the test says. Only the thread that made it can open it.
struct dial_source {
  static constexpr std::string_view name = "dial";

  [[nodiscard]] hawser::counter_reader open() const {
    if (std::this_thread::get_id() != owner) throw_boom();
    return [turned = cycles] {
      hawser::counter_values found;
      found[counter::cycles] = *turned;
      found[counter::instructions] = 2 * *turned;
      return found;
    };
  }

  const std::uint64_t* cycles = nullptr;
  std::thread::id owner = std::this_thread::get_id();
};

struct broken_source {
  static constexpr std::string_view name = "broken";

  [[nodiscard]] static hawser::counter_reader open() { throw_boom(); }
};

template <class Source>
bool lacks(const std::vector<counter>& wanted) noexcept try {
  return !Source{wanted}.open();
} catch (const std::exception&) {
  return true;
}

void burn(nanoseconds cpu_time) {
  const auto used = [] {
    std::timespec time{};
    ::clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return std::chrono::seconds{time.tv_sec} + nanoseconds{time.tv_nsec};
  };
  for (const nanoseconds start = used(); used() < start + cpu_time;) let_pass(nanoseconds{50'000});
}

/// Two threads each work for a while, and then for ten times as long inside the runtime.
template <class Source>
void expect_useful_counts(const std::vector<counter>& wanted) {
  constexpr nanoseconds useful{5'000'000};
  const hawser::monitor m{{}, Source{wanted}};
  REQUIRE_MESSAGE(m.sources().at(0).in_use, m.sources().at(0).reason);
  CHECK(m.template source<Source>().native().size() == wanted.size());
  const auto work = [&] {
    const auto visit = m.region("work");
    burn(useful);
    const auto call = m.in_runtime();
    burn(10 * useful);
  };
  work();
  std::thread{work}.join();
  const hawser::region_report found = m.report("work");
  for (const counter each : hawser::detail::all_counters)
    CHECK(found.counters[each].has_value() == (std::ranges::count(wanted, each) == 1));
  if (const std::optional<std::uint64_t> time = found.counters[counter::task_clock]) {
    CHECK(nanoseconds{*time} >= useful);
    CHECK(nanoseconds{*time} < found.host_times.useful + (10 * useful));
  } else {
    CHECK(found.counters[counter::instructions] > 100'000);
    CHECK(found.counters.instructions_per_cycle() > 0);
  }
}

}  // namespace

TEST_SUITE_BEGIN("sources");

TEST_CASE("the first source that works is used, and counts only useful time") {
  std::uint64_t cycles = 5;
  hawser::monitor m{{}, broken_source{}, dial_source{&cycles}, hawser::perf_source{}};
  CHECK(std::vector{m.sources()[0].reason, m.sources()[1].reason, m.sources()[2].reason} ==
        std::vector<std::string>{"boom", "", "an earlier source is in use"});
  {
    const auto visit = m.region("work");
    cycles += 1;
    m.disable();
    cycles += 10;
    m.enable();
    cycles += 100;
    const auto call = m.in_runtime();
    cycles += 1000;
  }
  const hawser::counter_values found = m.report("work").counters;
  CHECK(found[counter::cycles] == 101);
  CHECK(found.instructions_per_cycle() == 2);
  CHECK(!found[counter::task_clock]);
  CHECK(occurrences(trace_of(m), R"("args":{"cycles":100,"instructions":200)") == 1);

  std::thread{[&m] { static_cast<void>(m.region("work")); }}.join();
  CHECK(m.report("work").counters == hawser::counter_values{});
}

TEST_CASE("a source can be picked by name, and one that does not work has no figures") {
  const std::uint64_t cycles = 0;
  const hawser::monitor m{{.counters = "broken"}, dial_source{&cycles}, broken_source{}, hawser::hsa_source{}};
  CHECK(m.sources()[0].reason == "not asked for");
  CHECK(occurrences(m.sources()[2].reason, "HSA_TOOLS_LIB is ''") == 1);
  std::ostringstream json;
  m.write_json(json);
  CHECK(occurrences(json.str(), R"("counters":{},"devices":[]})") == 1);
  CHECK(occurrences(json.str(), R"({"name":"broken","in_use":false,"reason":"boom"})") == 1);
  CHECK(THROWN_BY(hawser::monitor<hawser::perf_source>{{.activity = "perf"}})
            .mentions("no activity source is named 'perf'; those listed are: perf"));
  CHECK(THROWN_BY(hawser::perf_source{{counter::cycles, counter::cycles}}) == hawser::errc::invalid_argument);
}

TEST_CASE("records that a source has lost are counted, and no device's time is then exact") {
  struct lossy_source : scripted_source {
    [[nodiscard]] std::uint64_t dropped() const { return *lost; }

    const std::atomic<std::uint64_t>* lost = nullptr;
  };
  std::atomic<std::uint64_t> lost{0};
  lossy_source source;
  source.lost = &lost;
  const hawser::monitor m{hawser::monitor_options{}, source};
  source.add("a", hawser::activity_kind::kernel, std::chrono::steady_clock::now(), 0, 1);
  CHECK(m.report().devices.at(0).exact);
  lost = 3;
  CHECK(!m.report().devices.at(0).exact);
  CHECK(m.dropped_records() == 3);
}

TEST_CASE("perf counts a thread's CPU time" * doctest::skip(lacks<hawser::perf_source>({counter::task_clock}))) {
  expect_useful_counts<hawser::perf_source>({counter::task_clock});
}

TEST_CASE("perf counts cycles and instructions" *
          doctest::skip(lacks<hawser::perf_source>({counter::cycles, counter::instructions}))) {
  expect_useful_counts<hawser::perf_source>({counter::cycles, counter::instructions});
}

#ifdef HAWSER_TEST_PAPI

namespace {

/// It turns that off on a CPU that it does not know.
bool papi_lacks_perf() noexcept {
  return ::PAPI_library_init(PAPI_VER_CURRENT) != PAPI_VER_CURRENT ||
         ::PAPI_query_named_event("perf::TASK-CLOCK") != PAPI_OK;
}

}  // namespace

TEST_CASE("PAPI counts a thread's CPU time" * doctest::skip(papi_lacks_perf())) {
  expect_useful_counts<hawser::papi_source>({counter::task_clock});
}

TEST_CASE("PAPI counts cycles and instructions" *
          doctest::skip(lacks<hawser::papi_source>({counter::cycles, counter::instructions}))) {
  expect_useful_counts<hawser::papi_source>({counter::cycles, counter::instructions});
}

#else

TEST_CASE("PAPI, which this build lacks" * doctest::skip()) { FAIL("install PAPI"); }

#endif

TEST_SUITE_END();

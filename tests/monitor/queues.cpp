// The devices' time. The test's own stopwatches say what it must be, to the nanosecond.

#include <atomic>
#include <cstddef>
#include <thread>
#include <utility>
#include <vector>

#include "monitor/fixture.hpp"
#include "support/checks.hpp"
#include "support/gate.hpp"
#include "support/threads.hpp"

namespace {

struct do_nothing {
  void operator()(std::size_t /*i*/) const {}
};

struct with_monitor {
  using monitored = hawser::proxy_queue<hawser::queue<hawser::host_backend>, hawser::monitor_interceptor>;

  /// Launches or fills, and remembers the stopwatch.
  void submit(monitored& on, bool is_kernel) {
    const hawser::stopwatch& watch = watches.emplace_back(hawser::stopwatch{}, is_kernel).first;
    is_kernel ? on.timed(watch).launch(hawser::range{1}, do_nothing{})
              : on.timed(watch).fill(hawser::buffer<int, hawser::host_backend, hawser::cached_t>{}, 0);
  }

  [[nodiscard]] hawser::device_time expected() const {
    std::vector<hawser::activity> done;
    for (const auto& [watch, is_kernel] : watches) {
      const hawser::time_span ran = watch.reading().value_or(hawser::time_span{});
      done.push_back({0, is_kernel ? hawser::activity_kind::kernel : hawser::activity_kind::memory,
                      ran.start.time_since_epoch(), ran.end.time_since_epoch()});
    }
    return hawser::device_times_of(done, 1).at(0);
  }

  [[nodiscard]] std::size_t backlog() const {
    return hawser::detail::internals::read_records(m,
                                                   [](const auto& all, auto /*now*/) { return all.sheet.backlog(); });
  }

  host_device dev;
  hawser::monitor<> m{{.trace_records = 100}};
  monitored first{hawser::queue{dev}, m.interceptor()};
  monitored second{hawser::queue{dev}, m.interceptor()};
  std::vector<std::pair<hawser::stopwatch, bool>> watches;
};

}  // namespace

TEST_SUITE_BEGIN("monitored queues");

TEST_CASE_FIXTURE(with_monitor, "the metrics stay exact when the trace is full, which says what it dropped") {
  constexpr std::size_t count = 50'000;
  for (std::size_t i = 0; i < count; ++i) submit(i % 2 == 0 ? first : second, i % 3 != 0);
  first.finish();
  second.finish();
  const hawser::region_report found = m.report();
  CHECK(found.devices.at(0).time == expected());
  CHECK(found.devices.at(0).exact);
  CHECK(found.devices.size() == 1);
  CHECK(found.runtime_calls == count);
  CHECK(m.dropped_records() == count - 100);
  CHECK(occurrences(trace_of(m), "\"dropped_records\":49900") == 1);
}

TEST_CASE_FIXTURE(with_monitor, "a trace has each command of each replay, with the line that recorded it") {
  const auto values = hawser::allocate<int>(dev, 16, hawser::cached);
  const unsigned line = __LINE__ + 2;
  const hawser::graph step = hawser::record(dev, [&](auto& into) {
    into.launch(hawser::range{1}, do_nothing{});
    into.fill(values, 1);
  });
  for (int i = 0; i < 3; ++i) first.replay(step);
  first.finish();
  const std::string trace = trace_of(m);
  CHECK(occurrences(trace, "queues.cpp:" + std::to_string(line)) == 2 * 3);  // submitted, and run
  CHECK(occurrences(trace, "queues.cpp:" + std::to_string(line + 1)) == 2 * 3);
  CHECK(m.report().runtime_calls == 3);
}

TEST_CASE_FIXTURE(with_monitor, "a trace names kernels so as to tell them apart, and counters after their queues") {
  monitored named{hawser::queue{dev}, m.interceptor("uploads")};
  monitored twin{hawser::queue{dev}, m.interceptor("twin")};
  monitored other_twin{hawser::queue{dev}, m.interceptor("twin")};
  const unsigned line = __LINE__ + 1;
  named.launch(hawser::range{1}, [](std::size_t /*i*/) {}).wait();
  for (monitored* each : {&twin, &other_twin}) each->launch(hawser::range{1}, do_nothing{}).wait();
  const std::string trace = trace_of(m);
  CHECK(occurrences(trace, R"("name":"lambda at queues.cpp:)" + std::to_string(line)) == 2);
  CHECK(occurrences(trace, R"("name":"do_nothing")") == 4);
  CHECK(occurrences(trace, R"("ph":"C","name":"uploads")") == 2);
  CHECK(occurrences(trace, R"("ph":"C","name":"twin #)") == 4);
}

TEST_CASE_FIXTURE(with_monitor, "a blocked queue does not make records pile up") {
  const hawser::signal go{dev};
  first.wait(go.at(1));
  submit(first, true);
  for (int i = 0; i < 2000; ++i) submit(second, true);
  second.finish();
  let_pass(std::chrono::milliseconds{2});
  CHECK(backlog() == 0);
  go.advance_to(1);
  first.finish();
  CHECK(m.report().devices.at(0).time == expected());
}

TEST_CASE_FIXTURE(with_monitor, "nor does a long kernel, whose time is still exact") {
  const gate running;
  const hawser::stopwatch& watch = watches.emplace_back(hawser::stopwatch{}, true).first;
  first.timed(watch).launch(hawser::range{1}, [block = running.obstacle()](std::size_t /*i*/) { block(); });
  running.wait_for_arrival();
  for (int i = 0; i < 350'000; ++i) second.launch(hawser::range{1}, do_nothing{});
  second.finish();
  CHECK(backlog() < 1U << 18);
  running.open();
  first.finish();
  CHECK(m.report().devices.at(0).time == expected());
}

TEST_CASE_FIXTURE(with_monitor, "host functions and failed commands are no device time") {
  first.call([] { let_pass(std::chrono::microseconds{10}); });
  first.call(throw_boom);
  submit(first, true);
  CHECK(THROWN_BY(first.finish()) == "boom");
  submit(first, true);
  CHECK(m.report().devices.at(0).time == hawser::device_time{});
  CHECK(m.report().runtime_calls == 4);
}

TEST_CASE_FIXTURE(with_monitor, "a monitored queue keeps a queue's promises") {
  monitored small{hawser::queue{dev, {.size = 1}}, m.interceptor()};
  const gate held{small};
  sleeping_thread submitter{
      [&small] { small.call([&small] { CHECK(THROWN_BY(small.call([] {})) == hawser::errc::would_deadlock); }); }};
  CHECK(!small.try_submit(hawser::command::marker{}));
  CHECK(m.report().devices.at(0).exact);
  held.open();
  submitter.join();
  small.finish();
}

TEST_CASE("a monitored queue that was moved from is refused") {
  const hawser::monitor m;
  hawser::proxy_queue q{hawser::queue{hawser::device<hawser::host_backend>{}}, m.interceptor()};
  const auto taken = std::move(q);
  CHECK(THROWN_BY(q.submit(hawser::command::marker{})).mentions("moved from"));  // NOLINT(*-use-after-move,*.Move)
}

TEST_CASE_FIXTURE(with_monitor, "monitors stack, and what a later interceptor drops is no device time") {
  const hawser::monitor outer;
  const auto drop_fills = []<class Command>(Command command, auto next) {
    if constexpr (Command::kind != hawser::command_kind::fill) next(std::move(command));
  };
  hawser::proxy_queue both{hawser::queue{dev}, outer.interceptor(), drop_fills, m.interceptor()};
  both.fill(hawser::allocate<int>(dev, 1, hawser::cached), 1);
  both.timed(watches.emplace_back(hawser::stopwatch{}, true).first).launch(hawser::range{1000}, do_nothing{}).wait();
  CHECK(outer.report().devices.at(0).time == expected());
  CHECK(m.report().devices.at(0).time == expected());

  hawser::proxy_queue hidden{hawser::queue{dev},
                             [inner = m.interceptor()](auto command, auto next) { inner(command, next); }};
  CHECK(THROWN_BY(hidden.submit(hawser::command::marker{})).mentions("in a proxy_queue itself"));
}

TEST_CASE_FIXTURE(with_monitor, "it may be switched and read while threads submit, and queues come and go") {
  std::atomic<int> ran{0};
  m.watch(dev);
  on_threads(3, [&](std::size_t thread) {
    for (int round = 0; round < 200; ++round) {
      if (thread == 0) {
        m.enable(round % 3 != 0);
        CHECK(m.report().device().value_or(hawser::device_efficiency{.parallel = 2}).parallel <= 1);
        continue;
      }
      const auto visit = m.region("round");
      monitored brief{hawser::queue{dev, {.size = 4}}, m.interceptor()};
      for (int i = 0; i < 10; ++i)
        (i % 2 == 0 ? brief : first).launch(hawser::range{1}, [&ran](std::size_t /*i*/) { ++ran; });
    }
  });
  first.finish();
  CHECK(ran == 4000);
  CHECK(m.report().devices.at(0).exact);

  m.disable();
  const hawser::region_report before = m.report();
  first.launch(hawser::range{1}, do_nothing{}).wait();
  CHECK(to_string(m.report()) == to_string(before));
}

TEST_SUITE_END();

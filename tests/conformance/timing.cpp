#include <chrono>
#include <optional>
#include <sstream>

#include <hawser/monitor.hpp>

#include "conformance/queue_fixture.hpp"

namespace {

const auto now = std::chrono::steady_clock::now;

hawser::time_span times_of(const hawser::stopwatch& watch) {
  const std::optional<hawser::time_span> times = watch.reading();
  REQUIRE(times);
  return times.value_or(hawser::time_span{});
}

}  // namespace

TEST_SUITE_BEGIN("timing");

TEST_CASE_FIXTURE(with_queue, "a stopwatch has the times of its command, and not of the wait before it") {
  const hawser::stopwatch watch;
  hawser::time_span inside;
  const gate held{q};
  const hawser::point done = q.timed(watch).call([&] { inside = {now(), now()}; });
  CHECK(!watch.reading());
  const auto opened = now();
  held.open();
  done.wait();
  CHECK(opened <= times_of(watch).start);
  CHECK(times_of(watch).start <= inside.start);
  CHECK(inside.end <= times_of(watch).end);
  CHECK(times_of(watch).end <= now());
  CHECK(times_of(watch).elapsed() >= inside.elapsed());
}

TEST_CASE_FIXTURE(with_queue, "every command can be timed, and does what it would have done") {
  const auto from = holding(dev, ints{1, 2});
  const auto to = holding(dev, ints{0, 0}, hawser::device_local);
  const hawser::signal go{dev};
  const hawser::signal ended{dev};
  const std::vector<hawser::stopwatch> watches(5);
  const hawser::point waited = q.timed(watches[0]).wait(go.at(1));
  q.timed(watches[1]).copy(from, to);
  q.timed(watches[2]).fill(to.slice(1, 1), 7);
  q.timed(watches[3]).signal(ended, 1);
  q.timed(watches[4]).submit(hawser::command::marker{});
  CHECK(waited.wait_for(std::chrono::milliseconds{2}) == wait_status::pending);
  go.advance_to(1);
  q.finish();
  CHECK(ended.value() == 1);
  CHECK(contents(to) == ints{1, 7});
  for (const hawser::stopwatch& each : watches) CHECK(times_of(each).start <= times_of(each).end);
}

TEST_CASE_FIXTURE(with_queue, "a command that fails, or does not run, leaves the reading as it was") {
  const hawser::stopwatch used;
  const hawser::stopwatch unused;
  q.timed(used).call(note(1)).wait();
  const hawser::time_span first = times_of(used);
  const gate held{q};
  q.timed(used).call(throw_boom);
  q.timed(unused).submit(hawser::command::marker{});
  held.open();
  CHECK(THROWN_BY(q.finish()) == "boom");
  CHECK(times_of(used).end == first.end);
  CHECK(!unused.reading());
}

TEST_CASE_FIXTURE(with_device, "an interceptor sees a timed command as what it is") {
  std::ostringstream log;
  hawser::proxy_queue q{hawser::queue{dev}, hawser::logging_interceptor{log}};
  const hawser::stopwatch watch;
  q.timed(watch).fill(holding(dev, ints{1}), 2).wait();
  CHECK(log.str().starts_with("#1 fill out=4B@0"));
  CHECK(watch.reading());
}

TEST_CASE_FIXTURE(with_device, "a monitor has the device's own times, and a wait's as the runtime's") {
  const auto from = holding(dev, ints(100'000));
  const auto to = holding(dev, ints(100'000), hawser::device_local);
  const hawser::stopwatch watch;
  hawser::monitor m;
  m.watch(dev);
  hawser::proxy_queue q{hawser::queue{dev}, m.interceptor()};
  q.timed(watch).copy(from, to).wait();
  const hawser::region_report found = m.report();
  CHECK(found.devices.at(0).device == describe(dev));
  CHECK(found.devices.at(0).time == hawser::device_time{.memory = times_of(watch).elapsed()});

  const hawser::signal go{dev};
  const auto visit = m.region("blocked");
  CHECK(q.wait(go.at(1)).wait_for(std::chrono::milliseconds{2}) == wait_status::pending);
  CHECK(m.report("blocked").runtime_calls == 2);
  go.advance_to(1);
}

TEST_SUITE_END();

// The host's time. Each figure is checked against clock readings on either side of it, and so holds at any speed.

#include <chrono>
#include <cstdint>
#include <optional>
#include <tuple>
#include <utility>
#include <vector>

#include "monitor/fixture.hpp"
#include "support/checks.hpp"
#include "support/gate.hpp"
#include "support/peer.hpp"
#include "support/threads.hpp"

using namespace std::chrono_literals;

TEST_SUITE_BEGIN("regions");

TEST_CASE("a region's time is useful, in the runtime or in communication, and the outermost call decides") {
  const hawser::monitor m;
  const time_point start = now();
  {
    const auto outer = m.region("outer");
    let_pass(1100us);
    const auto inner = m.region("inner");
    {
      const auto call = m.in_runtime();
      static_cast<void>(m.in_runtime());
      const auto nested = m.in_communication();
      let_pass(2100us);
    }
    const auto again = m.region("outer");
    const auto talk = m.in_communication();
    let_pass(3100us);
  }
  const nanoseconds most = now() - start;
  const hawser::region_report outer = m.report("outer");
  const hawser::region_report inner = m.report("inner");
  CHECK(outer.elapsed <= most);
  CHECK(outer.elapsed == outer.host_times.useful + outer.host_times.runtime + outer.host_times.communication);
  CHECK(outer.host_times.useful >= inner.host_times.useful + 1ms);
  CHECK(outer.host_times.runtime >= 2ms);
  CHECK(outer.host_times.communication >= 3ms);
  CHECK(inner.host_times.runtime == outer.host_times.runtime);
  CHECK(std::tuple{outer.visits, outer.threads, outer.runtime_calls} == std::tuple{2, 1, 1});
  CHECK(!outer.device());
  CHECK(m.report().elapsed >= outer.elapsed);
  CHECK(THROWN_BY(m.report("other\n")).mentions("no region is named \"other\\u000a\""));
}

TEST_CASE("the clock of submissions never goes back, nor ahead of the steady clock") {
  using hawser::detail::monitoring::quick_clock;
  using hawser::detail::monitoring::right_now;
  quick_clock quick{quick_clock::can_count_ticks()};
  std::int64_t previous = 0;
  bool right = true;
  for (const time_point start = now(); now() < start + 20ms;) {
    const std::int64_t before = right_now();
    const std::int64_t found = quick.now();
    right &= found >= std::exchange(previous, found) && found > before - 50'000 && found < right_now() + 100;
  }
  CHECK(right);
}

TEST_CASE("threads' times add up, and their elapsed time counts once") {
  const hawser::monitor m;
  const time_point start = now();
  std::optional own{m.region("work")};
  on_threads(3, [&m](std::size_t /*thread*/) {
    const auto visit = m.region("work");
    const auto call = m.in_runtime();
    let_pass(1100us);
  });
  const hawser::region_report open = m.report("work");
  own.reset();
  CHECK(m.report("work").elapsed <= now() - start);
  CHECK(open.threads == 4);
  CHECK(open.host_times.runtime >= 3ms);
  CHECK(open.host_times.useful >= open.elapsed);
  CHECK(m.report().runtime_calls == 0);
}

TEST_CASE("of two visits to one region that end out of order, the second goes on counting") {
  const hawser::monitor m;
  hawser::region_scope first = m.region("request");
  hawser::region_scope second = m.region("request");
  first.close();
  let_pass(2ms);
  second.close();
  CHECK(m.report("request").elapsed >= 2ms);
  CHECK(m.report("request").host_times.useful == m.report("request").elapsed);
}

TEST_CASE("blocking calls count only on a watched device, for each monitor that watches it") {
  const host_device watched;
  const host_device other;
  const hawser::signal early{watched};
  hawser::monitor m;
  std::optional<hawser::monitor<>> second{std::in_place};
  m.watch(watched);
  m.watch(host_device{watched});
  second->watch(watched);
  const auto block_on = [](const hawser::signal& s) { CHECK(s.at(1).wait_for(2ms) == hawser::wait_status::pending); };
  block_on(hawser::signal{other});
  CHECK(m.report().runtime_calls == 0);
  block_on(early);
  CHECK(second->report().runtime_calls == 1);
  second.reset();
  hawser::allocate<int>(watched, 1, hawser::cached).copy_from_host(std::vector{1});
  CHECK(m.report().runtime_calls == 3);
  CHECK(m.report().host_times.runtime >= 1ms);
  CHECK(m.report().devices.size() == 1);
  CHECK(m.report().device().value_or(hawser::device_efficiency{.parallel = 1}).parallel == 0);
}

TEST_CASE("a report counts a wait that is still going on") {
  const host_device dev;
  const hawser::signal s{dev};
  hawser::monitor m;
  m.watch(dev);
  const sleeping_thread waiter{[&] {
    const auto visit = m.region("waiting");
    s.at(1).wait();
  }};
  let_pass(2100us);
  CHECK(m.report("waiting").host_times.runtime >= 2ms);
  s.advance_to(1);
}

TEST_CASE("no time passes while the monitor is off") {
  hawser::monitor m{{.enabled = false}};
  const auto visit = m.region("work");
  static_cast<void>(m.in_runtime());
  CHECK(m.report("work").elapsed == 0ns);
  const time_point start = now();
  m.enable();
  let_pass(1ms);
  m.disable();
  const nanoseconds most = now() - start;
  let_pass(2ms);
  const hawser::region_report found = m.report("work");
  CHECK(found.elapsed >= 1ms);
  CHECK(found.elapsed <= most);
  CHECK(found.host_times == hawser::host_time{.useful = found.elapsed});
  CHECK(found.visits == 1);
}

TEST_CASE("a device's time is cut at a region's ends, however late it comes") {
  const scripted_source script;
  const hawser::monitor m{{}, script};
  const time_point before = let_pass(1us);
  auto visit = m.region("work");
  const time_point inside = let_pass(1us);
  visit.close();
  script.add("a", hawser::activity_kind::kernel, before, 0, 2'000'000'000);
  script.add("b", hawser::activity_kind::kernel, inside, 0, 60);
  script.add("b", hawser::activity_kind::memory, inside, 40, 100);
  script.add("b", hawser::activity_kind::kernel, before, 0, 900);
  const hawser::region_report found = m.report("work");
  CHECK(found.devices.at(0).time == hawser::device_time{found.elapsed, 0ns});
  CHECK(found.devices.at(1).time == hawser::device_time{60ns, 40ns});
  CHECK(found.devices.at(1).exact);
}

TEST_CASE("a source that breaks its promise makes the figures inexact, and they say so") {
  const scripted_source script;
  const hawser::monitor m{{}, script};
  const time_point long_ago = let_pass(2ms);
  script.promise_nothing_before(now());
  CHECK(m.report().devices.empty());
  script.add("a", hawser::activity_kind::kernel, long_ago, 0, 10);
  CHECK(!m.report().devices.at(0).exact);
  CHECK(to_string(m.report()).find("(not exact)") != std::string::npos);
}

TEST_CASE("scopes and queues may outlive their monitor, and a forked child may destroy it") {
  const host_device dev;
  std::optional<hawser::monitor<>> m{std::in_place};
  m->watch(dev);
  hawser::proxy_queue q{hawser::queue{dev}, m->interceptor()};
  const auto visit = m->region("work");
  const auto call = m->in_runtime();
  const gate held{q};
  CHECK(succeeds(fork_to([&m] {
    expect(THROWN_BY(m->report()) == hawser::errc::invalid_argument);
    m.reset();
  })));
  m.reset();
  held.open();
  CHECK_NOTHROW(q.submit(hawser::command::marker{"after"}).wait());
}

TEST_SUITE_END();

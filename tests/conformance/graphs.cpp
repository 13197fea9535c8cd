// Graphs of copies, fills and calls. functors.cpp has those of kernels.

#include <atomic>
#include <cstdint>
#include <memory>
#include <optional>
#include <sstream>
#include <stop_token>

#include "conformance/two_queues.hpp"

TEST_SUITE_BEGIN("graphs");

TEST_CASE_FIXTURE(with_two_queues, "a graph runs nothing until it is replayed, and then reads its buffers afresh") {
  const auto middle = holding(dev, ints(count, 9));
  const hawser::graph step = hawser::record(dev, [&](auto& into) {
    into.copy(x, middle);
    into.fill(middle.slice(1, 2), 0x0102'0304);
    into.fill(middle.template as<std::uint16_t>().slice(6, 2), 0x0506);
    into.fill(middle.slice(4, 1), 0);
    into.fill(middle.slice(0, 0), 1);
    into.copy(middle, y);
  });
  CHECK(step.steps().size() == 6);
  CHECK(contents(middle) == ints(count, 9));
  for (const int value : {5, 6}) {
    other.fill(x, value);
    q.replay(step);
    CHECK(contents(y.slice(0, 6)) == ints{value, 0x0102'0304, 0x0102'0304, 0x0506'0506, 0, value});
  }
  q.replay(hawser::record(dev, [](auto& /*into*/) {})).wait();
}

TEST_CASE_FIXTURE(with_two_queues, "a graph copies and fills the device's own memory, and views of it") {
  using kind = hawser::detail::result_kind<backend>;
  using own = std::conditional_t<hawser::allocates<backend, hawser::device_local_t>, hawser::device_local_t, kind>;
  const auto middle = holding(dev, ints(count, 9), own{});
  const hawser::graph step = hawser::record(dev, [&](auto& into) {
    into.fill(middle, 0x0102'0304);
    into.fill(middle.template as<std::uint16_t>().slice(8, 8), 0x0506);
    into.copy(x.view(hawser::range{2, 2}, 8), middle.view(hawser::range{2, 2}, 3));
    into.copy(middle, y);
  });
  CHECK(contents(middle) == ints(count, 9));
  q.replay(step);
  CHECK(contents(y.slice(0, 6)) == ints{1, 1, 0x0102'0304, 1, 1, 0x0506'0506});
}

TEST_CASE_FIXTURE(with_two_queues,
                  "replays on several queues take turns with their buffers, and outlive every handle") {
  std::atomic<int> releases{0};
  std::optional step = hawser::record(dev, [&](auto& into) {
    const auto scratch = hawser::on_release(holding(dev, ints(count)), [&releases] { ++releases; });
    into.copy(x, scratch);
    into.call([](int* values, int add) { values[0] += add; }, inout(scratch), 2);
    into.copy(scratch, x);
  });
  const gate held{q};
  for (int round = 0; round < 10; ++round) (round % 2 == 0 ? q : other).replay(*step);
  step.reset();
  CHECK(releases == 0);
  held.open();
  CHECK(x.read()[0] == 21);
  q.finish();
  other.finish();
  CHECK(releases == 1);
}

TEST_CASE_FIXTURE(with_two_queues, "a failure inside a graph fails its point, and a later replay recovers") {
  std::atomic<bool> fails{true};
  const hawser::graph step = hawser::record(dev, [&](auto& into) {
    into.call([&fails] { fails ? throw_boom() : void(); });
    into.fill(y.slice(0, count / 2), 3);
    into.fill(y.slice(count / 2, count / 2), 3);
    into.copy(y, x);
  });
  CHECK(failure_of(q.replay(step)) == "boom");
  CHECK(THROWN_BY(x.read()) == "boom");
  CHECK(left_in(dev, y) == ints(count, 0));
  q.reset();
  fails = false;
  q.replay(step).wait();
  CHECK(contents(x) == ints(count, 3));
}

TEST_CASE_FIXTURE(with_two_queues, "cancelling asks a graph's call to stop") {
  const gate before;
  std::atomic<bool> was_asked{false};
  const hawser::point done = q.replay(hawser::record(dev, [&](auto& into) {
    into.call([&](const std::stop_token& token) { before.obstacle()(), was_asked = token.stop_requested(); });
  }));
  before.wait_for_arrival();
  q.cancel();
  before.open();
  done.wait();
  CHECK(was_asked);
}

TEST_CASE_FIXTURE(with_two_queues, "recording refuses by name what a graph cannot hold, and keeps the rest") {
  const hawser::graph empty = hawser::record(dev, [](auto& /*into*/) {});
  const hawser::graph step = hawser::record(dev, [&](auto& into) {
    const hawser::point none = into.fill(y, 4);
    CHECK(failure_of(none).mentions("a recorded command has no point"));
    CHECK(THROWN_BY(into.wait(none)).mentions("cannot hold the wait at "));
    CHECK(THROWN_BY(into.signal(make_signal(), 1)).mentions("cannot hold the signal at "));
    CHECK(THROWN_BY(into.replay(empty)).mentions("cannot hold the replay at "));
    CHECK(THROWN_BY(into.call([only = std::make_unique<int>()] {})).mentions("cannot be copied"));
    CHECK(THROWN_BY(into.copy(x, y.slice(0, 1))) == errc::invalid_argument);
  });
  CHECK(step.steps().size() == 1);
  q.replay(step);
  CHECK(contents(y) == ints(count, 4));
}

TEST_CASE_FIXTURE(with_two_queues, "an interceptor sees one replay, with what its commands come to") {
  std::ostringstream log;
  hawser::proxy_queue logged{hawser::queue{dev}, hawser::logging_interceptor{log}};
  logged.replay(hawser::record(dev, [&](auto& into) {
    into.fill(x.slice(0, 16), 2);
    into.copy(x.slice(0, 32), x.slice(32, 32));
  }));
  CHECK(x.read()[32] == 2);
  for (const char* const part : {"#1 replay steps=2 ", " out=64B@0", " in=64B@64", " out=128B@128"})
    CHECK_MESSAGE(log.str().find(part) != std::string::npos, log.str());
  CHECK(log.str().find("#2") == std::string::npos);
}

TEST_SUITE_END();

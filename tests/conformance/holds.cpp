// Programs that queue ahead of a signal.

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <string>
#include <thread>
#include <vector>

#include <doctest/doctest.h>

#include <hawser/hawser.hpp>

#include "conformance/two_queues.hpp"
#include "support/gate.hpp"
#include "support/threads.hpp"

TEST_SUITE_BEGIN("holds");

TEST_CASE_FIXTURE(with_two_queues, "a producer thread goes ahead of a consumer that was queued first") {
  constexpr int rounds = 20;
  const hawser::signal ready = make_signal();
  const hawser::signal used = make_signal();
  for (int round = 1; round <= rounds; ++round) {
    q.wait(ready.at(static_cast<std::uint64_t>(round)));
    q.call([this](const int* values) { order.push_back(values[0]); }, in(x));
    q.signal(used, static_cast<std::uint64_t>(round));
  }
  const auto produce_by = [&](auto write) {
    on_threads(1, [&](std::size_t /*thread*/) {
      for (int round = 0; round < rounds; ++round) write(round, static_cast<std::uint64_t>(round));
    });
  };
  SUBCASE("with guards and signals") {
    produce_by([&](int value, std::uint64_t done) {
      used.at(done).wait();
      x.write()[0] = value;
      ready.advance_to(done + 1);
    });
  }
  SUBCASE("with no wait for the consumer") {
    produce_by([&](int value, std::uint64_t done) {
      x.write()[0] = value;
      ready.advance_to(done + 1);
    });
  }
  SUBCASE("with commands") {
    produce_by([&](int value, std::uint64_t done) { other.fill(x, value).wait(), ready.advance_to(done + 1); });
  }
  q.finish();
  CHECK(order == counting(rounds));
}

TEST_CASE_FIXTURE(with_two_queues, "a command is held behind a held one, and a read on the host waits") {
  const hawser::signal go = make_signal();
  q.wait(go.at(1));
  q.fill(x, 7);
  const hawser::point copied = other.copy(x, y);
  CHECK(copied.wait_for(std::chrono::milliseconds{2}) == wait_status::pending);
  const std::jthread releaser{[&] { go.advance_to(1); }};
  CHECK(contents(y) == ints(count, 7));
}

TEST_CASE_FIXTURE(with_two_queues,
                  "a command goes first if the signal that releases the earlier one is queued behind it") {
  constexpr int rounds = 5;
  const hawser::signal ready = make_signal();
  auto third = queue_for(dev);
  const auto consume = [&](int round) {
    q.wait(ready.at(static_cast<std::uint64_t>(round) + 1));
    q.call([this](const int* values) { order.push_back(values[0]); }, in(x));
  };
  const auto produce = [&](int round, auto& signaller) {
    signaller.wait(other.fill(x, round));
    signaller.signal(ready, static_cast<std::uint64_t>(round) + 1);
  };
  SUBCASE("round by round") {
    for (int round = 0; round < rounds; ++round) consume(round), produce(round, other);
  }
  SUBCASE("all consumers first") {
    for (int round = 0; round < rounds; ++round) consume(round);
    for (int round = 0; round < rounds; ++round) produce(round, other);
  }
  SUBCASE("through a third queue") {
    for (int round = 0; round < rounds; ++round) consume(round), produce(round, third);
  }
  q.finish();
  CHECK(order == counting(rounds));
}

TEST_CASE_FIXTURE(with_two_queues, "two queues that take turns are started by the host") {
  const hawser::signal turn = make_signal();
  for (std::uint64_t step = 1; step <= 6; ++step) {
    auto& next = step % 2 != 0 ? q : other;
    next.wait(turn.at(step));
    next.call([step](int* value) { *value = (*value * 10) + static_cast<int>(step); }, inout(y));
    next.signal(turn, step + 1);
  }
  turn.advance_to(1);
  CHECK(y.read()[0] == 123456);
}

TEST_CASE_FIXTURE(with_two_queues, "a write on the host under a held command is ambiguous, also through other queues") {
  const hawser::signal go = make_signal();
  const hawser::signal passed_on = make_signal();
  const hawser::point waiting = q.wait(go.at(1));
  SUBCASE("by a point") { other.wait(waiting); }
  SUBCASE("by a signal") { q.signal(passed_on, 1), other.wait(passed_on.at(1)); }
  SUBCASE("by a buffer") { q.fill(y, 5); }
  other.copy(x, y);
  const std::string line = ":" + std::to_string(__LINE__ - 1);

  const outcome refusal = THROWN_BY(x.write());
  const std::string own_line = ":" + std::to_string(__LINE__ - 1);
  CHECK(refusal == errc::ambiguous_order);
  for (const std::string& part : {line, own_line, std::string{"wait for its point"}, std::string{"manual"}})
    CHECK_MESSAGE(refusal.mentions(part), refusal.message);
  CHECK(THROWN_BY(x.copy_from_host(ints{2})) == errc::ambiguous_order);
  CHECK(x.read()[0] == 1);

  go.advance_to(1);
  x.write()[0] = 2;
  CHECK(contents(y) == ints(count, 1));
}

TEST_CASE_FIXTURE(with_two_queues, "a wait for a signal that a free queue is to advance holds nothing") {
  const hawser::signal go = make_signal();
  const gate held{other};
  q.wait(go.at(1));
  q.copy(x, y);
  other.signal(go, 1);
  sleeping_thread writer{[&] { x.write()[0] = 2; }};
  CHECK(!writer.ended());
  held.open();
  writer.join();
  CHECK(contents(y) == ints(count, 1));
}

TEST_CASE_FIXTURE(with_two_queues, "a cancelled queue holds nothing") {
  const hawser::signal never = make_signal();
  q.wait(never.at(1));
  q.copy(x, y);
  const hawser::point behind = other.fill(x, 2);
  q.cancel();
  x.write()[1] = 3;
  CHECK(reached(behind));
  CHECK(contents(x.slice(0, 2)) == ints{2, 3});
}

TEST_CASE_FIXTURE(with_two_queues, "a held writer that was overtaken still passes its failure on") {
  const hawser::signal ready = make_signal();
  q.wait(ready.at(1));
  q.call([](int* /*values*/) { throw_boom(); }, inout(x));
  other.fill(x, 2);
  other.signal(ready, 1);
  CHECK(THROWN_BY(x.read()) == "boom");
}

TEST_SUITE_END();

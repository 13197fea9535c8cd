#include <poll.h>

#include <atomic>
#include <chrono>
#include <memory>
#include <thread>

#include "conformance/queue_fixture.hpp"

namespace command = hawser::command;
using namespace std::chrono_literals;

TEST_SUITE_BEGIN("failures");

TEST_CASE_FIXTURE(with_queue, "a throw fails its point, all later points and their signals") {
  const hawser::signal before = make_signal();
  const hawser::signal after = make_signal();
  const auto token = std::make_shared<int>();
  const gate held{q};
  const hawser::point good = q.signal(before, 1);
  const hawser::point bad = q.call(throw_boom);
  const hawser::point later = q.call([this, token] { order.push_back(1); });
  q.signal(after, 1);
  held.open();

  CHECK(failure_of(after.at(1)) == "boom");
  CHECK(failure_of(bad) == "boom");
  CHECK(failure_of(later) == "boom");
  CHECK(THROWN_BY(q.finish()) == "boom");
  CHECK(reached(good));
  CHECK(pending(before.at(2)));
  CHECK(order.empty());
  CHECK(token.use_count() == 1);
}

TEST_CASE_FIXTURE(with_queue, "anything may be thrown") {
  CHECK_THROWS_AS(q.call([] { throw 7; }).wait(), int);
}

TEST_CASE_FIXTURE(with_queue, "a failed queue stays so, and answers with failed points") {
  const hawser::signal s = make_signal();
  CHECK(failure_of(q.call(throw_boom)) == "boom");
  q.cancel();
  for (int i = 0; i < 3000; ++i) REQUIRE(failed(q.call(note(i))));
  CHECK(failure_of(q.try_submit(command::marker{}).value_or(hawser::point{})) == "boom");
  CHECK(failure_of(q.signal(s, 1)) == "boom");
  CHECK(failure_of(s.at(1)) == "boom");
  CHECK(failed(q.last_point()));
  CHECK(order.empty());
}

TEST_CASE_FIXTURE(with_queue, "a failure travels through queued waits to the host") {
  hawser::queue second{dev};
  hawser::queue third{dev};
  const hawser::signal s = make_signal();
  third.wait(s.at(1));
  const hawser::point end = third.call(note(1));
  const gate held{q};
  second.wait(q.call(throw_boom));
  second.signal(s, 1);
  held.open();
  CHECK(failure_of(end) == "boom");
  CHECK(order.empty());
}

TEST_CASE_FIXTURE(with_queue, "a queued wait for an abandoned signal fails") {
  hawser::point waiting;
  {
    const hawser::signal s = make_signal();
    waiting = q.wait(s.at(1));
  }
  CHECK(failure_of(waiting) == errc::abandoned);
}

TEST_CASE_FIXTURE(with_queue, "cancel lets the running command end, and only then do the later points fail") {
  const hawser::signal s = make_signal();
  const gate held{q};
  const hawser::point waiting = q.call(note(1));
  q.signal(s, 1);
  q.cancel();
  CHECK(failure_of(s.at(1)) == errc::cancelled);
  const hawser::point refused = q.call(note(2));
  const hawser::pollable event{refused};
  const sleeping_thread waiter{[&] { CHECK(failure_of(refused) == errc::cancelled); }};
  for (const hawser::point& each : {held.point(), waiting, refused, q.last_point()})
    CHECK((pending(each) && !each.error()));
  pollfd request{.fd = event.native(), .events = POLLIN, .revents = 0};
  CHECK(::poll(&request, 1, 0) == 0);

  sleeping_thread finisher{[&] { CHECK(THROWN_BY(q.finish()) == errc::cancelled); }};
  CHECK(!finisher.ended());
  held.open();
  finisher.join();
  CHECK(reached(held.point()));
  CHECK(failed(waiting));
  CHECK(::poll(&request, 1, -1) == 1);
  CHECK(order.empty());
}

TEST_CASE_FIXTURE(with_queue, "a command that throws after a cancellation keeps its own error") {
  const gate inside;
  const hawser::point running = q.call([block = inside.obstacle()] { block(), throw_boom(); });
  const hawser::point later = q.submit(command::marker{});
  inside.wait_for_arrival();
  q.cancel();
  inside.open();
  CHECK(failure_of(running) == "boom");
  CHECK(failure_of(later) == errc::cancelled);
}

TEST_CASE_FIXTURE(with_queue, "cancel ends a blocked wait and frees a blocked submitter") {
  hawser::queue small{dev, {.size = 2}};
  const hawser::signal never = make_signal();
  const hawser::point waiting = small.wait(never.at(1));
  small.submit(command::marker{});
  CHECK(waiting.wait_for(2ms) == wait_status::pending);
  const sleeping_thread submitter{[&] { CHECK(failure_of(small.call(note(1))) == errc::cancelled); }};
  small.cancel();
  CHECK(failure_of(waiting) == errc::cancelled);
  CHECK(THROWN_BY(small.finish()) == errc::cancelled);
  CHECK(pending(never.at(1)));
}

TEST_CASE_FIXTURE(with_device, "cancel frees a blocked submitter while a command is still running") {
  hawser::queue small{dev, {.size = 1}};
  const gate held{small};
  hawser::point refused;
  sleeping_thread submitter{[&] { refused = small.submit(command::marker{}); }};
  small.cancel();
  submitter.join();
  CHECK(pending(held.point()));
  held.open();
  CHECK(failure_of(refused) == errc::cancelled);
}

TEST_CASE_FIXTURE(with_queue, "a call may cancel its own queue") {
  const gate held{q};
  const hawser::point own = q.call([this] { q.cancel(); });
  const hawser::point later = q.call(note(1));
  held.open();
  own.wait();
  CHECK(failure_of(later) == errc::cancelled);
}

TEST_CASE_FIXTURE(with_device, "in a race with cancel, a point is reached exactly if its command ran") {
  for (int round = 0; round < 100; ++round) {
    hawser::queue q{dev, {.size = 16}};
    // After so many, commands start with no fence.
    for (int i = 0; round % 10 == 0 && i < 300; ++i) q.submit(hawser::command::marker{});
    const hawser::signal s = make_signal();
    std::size_t ran = 0;
    std::vector<hawser::point> calls;
    std::vector<hawser::point> signals;
    const std::jthread canceller{[&] { s.at(1 + static_cast<std::uint64_t>(round % 7)).wait(), q.cancel(); }};
    while (signals.empty() || !failed(signals.back())) {
      calls.push_back(q.call([&ran] { ++ran; }));
      signals.push_back(q.signal(s, calls.size()));
    }
    CHECK(THROWN_BY(q.finish()) == errc::cancelled);
    CHECK(std::ranges::count_if(calls, reached) == ran);
    CHECK(std::ranges::count_if(signals, reached) == s.value());
    CHECK(failure_of(s.at(calls.size())) == errc::cancelled);
  }
}

TEST_CASE_FIXTURE(with_queue, "an unwinding exception cancels a queue instead of waiting for ever") {
  const hawser::signal never = make_signal();
  hawser::point blocked;
  const auto fail_midway = [&] {
    hawser::queue doomed{dev};
    doomed.wait(never.at(1));
    blocked = doomed.call(note(1));
    throw_boom();
  };
  CHECK(thrown_by(fail_midway) == "boom");
  CHECK(failure_of(blocked) == errc::cancelled);
  CHECK(order.empty());
}

TEST_CASE_FIXTURE(with_queue, "a queue that is made during unwinding drains as usual") {
  const auto clean_up = [](with_queue* self) {
    hawser::queue late{self->dev};
    for (int i = 0; i < 100; ++i) late.call(self->note(i));
  };
  const auto fail_midway = [&] {
    const std::unique_ptr<with_queue, decltype(clean_up)> on_exit{this};
    throw_boom();
  };
  CHECK(thrown_by(fail_midway) == "boom");
  CHECK(order == counting(100));
}

TEST_SUITE_END();

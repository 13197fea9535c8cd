// Races and cycles.

#include <cstdint>
#include <thread>

#include "checked/fixture.hpp"
#include "support/peer.hpp"

TEST_SUITE_BEGIN("hazards");

TEST_CASE_FIXTURE(with_checks, "two queues race, whichever runs first") {
  const gate held{q};
  const gate other_held{other};
  const hawser::point written = AT(first, q.fill(b.slice(16, 32), 2));
  const hawser::point copied = AT(second, other.copy(b.slice(32, 32), result.slice(0, 32)));
  SUBCASE("the writer") { held.open(), written.wait(); }
  SUBCASE("the reader") { other_held.open(), copied.wait(); }
  held.open();
  other_held.open();
  hawser::wait_all({written, copied});
  expect_only(hazard_kind::race, {128, 64});
}

TEST_CASE_FIXTURE(with_checks, "the host races with a command that it did not wait for, though that has ended") {
  const auto hidden = holding(dev, ints(4), hawser::device_local);
  const hawser::point earlier = q.fill(result, 0);
  const hawser::point done = AT(first, q.fill(hidden, 2));
  let_run(done);
  SUBCASE("with no wait") {}
  SUBCASE("with a wait for an earlier point") { earlier.wait(); }
  SUBCASE("with a wait for any") { CHECK(hawser::wait_any({earlier, done}) == 0); }
  AT(second, hidden.copy_from_host(ints{1}, 1));
  expect_only(hazard_kind::race, {4, 4});
}

TEST_CASE_FIXTURE(with_checks, "a wait for a signal's earlier value orders nothing later") {
  const hawser::signal s{dev};
  q.signal(s, 1);
  AT(first, q.fill(b, 2));
  let_run(q.signal(s, 2));
  other.wait(s.at(1));
  AT(second, other.copy(b, result)).wait();
  expect_only(hazard_kind::race, {0, 256});
}

TEST_CASE_FIXTURE(with_checks, "a guard in a call is that queue's access") {
  q.call([this] { AT(first, b.write())[0] = 2; });
  let_run(q.last_point());
  CHECK(AT(second, b.read())[0] == 2);
  expect_only(hazard_kind::race, {0, 256});
}

TEST_CASE_FIXTURE(with_checks, "every way of waiting is an order") {
  const hawser::signal s{dev};
  const hawser::point done = q.fill(b, 2);
  SUBCASE("finish") { q.finish(); }
  SUBCASE("a destructor") { q = hawser::queue{dev}; }
  SUBCASE("a timed wait") { CHECK(done.wait_for(std::chrono::minutes{5}) == wait_status::reached); }
  SUBCASE("a status") { let_run(done), CHECK(reached(done)); }
  SUBCASE("another thread's wait") {
    std::thread{[&done] { done.wait(); }}.join();
  }
  SUBCASE("a pollable") { CHECK(readable(hawser::pollable{done}, 300'000)); }
  SUBCASE("a signal's value") { let_run(q.signal(s, 3)), CHECK(s.value() == 3); }
  SUBCASE("a signal that a call advances") {
    q.call([s] { s.advance_to(1); }), s.at(1).wait();
  }
  SUBCASE("a signal that a call fails") {
    q.call([s] { s.fail(boom()); }), CHECK(failure_of(s.at(1)) == "boom");
  }
  SUBCASE("a wait in a call") {
    other.call([done] { done.wait(); }).wait();
  }
  SUBCASE("a submission from a call") {
    q.call([&] { other.signal(s, 1); }), s.at(1).wait();
  }
  SUBCASE("another device's queue") { hawser::queue{hawser::device<backend>{}}.wait(done).wait(); }
  SUBCASE("another backend's signal") {
    const hawser::signal foreign{hawser::device<hawser::host_backend>{}};
    q.signal(foreign, 1);
    foreign.at(1).wait();
  }
  SUBCASE("a chain that was queued backwards") {
    const hawser::signal next{dev};
    other.wait(s.at(1));
    other.signal(next, 1);
    q.signal(s, 1);
    next.at(1).wait();
  }
  SUBCASE("a point of long ago") {
    for (int i = 0; i < 5000; ++i) q.submit(hawser::command::marker{});
    let_run(q.last_point());
    done.wait();
  }
  CHECK(b.read()[0] == 2);
  CHECK(report().empty());
}

TEST_CASE_FIXTURE(with_checks, "queues that come and go hide no race, and cause none") {
  for (int i = 0; i < 20; ++i) hawser::queue{dev, manual()}.fill(b, i);
  hawser::queue late{dev, manual()};
  let_run(AT(first, late.fill(b, 1)));
  AT(second, hawser::queue{dev, manual()}.fill(b, 2));
  expect_only(hazard_kind::race, {0, 256});
}

TEST_CASE_FIXTURE(with_checks, "an order through another process counts, and a race beside it is still found") {
  peer relay{[](const hawser::channel& link) {
    const hawser::device<backend> own;
    hawser::attach_signal(own, link.receive()).at(1).wait();
    hawser::attach_signal(own, link.receive()).advance_to(1);
  }};
  const hawser::signal there{dev, hawser::shareable};
  const hawser::signal back{dev, hawser::shareable};
  relay.link.send(hawser::share(there));
  relay.link.send(hawser::share(back));
  q.fill(b, 2);
  q.signal(there, 1);
  let_run(AT(first, q.fill(result.slice(0, 16), 2)));
  other.wait(back.at(1));
  AT(second, other.copy(b, result)).wait();
  CHECK(relay.succeeds());
  expect_only(hazard_kind::race, {0, 64});
}

TEST_CASE_FIXTURE(with_checks, "a block in a queue's order is not yet the host's, whether or not the queue is done") {
  const hawser::pool p{dev, hawser::device_local};
  const gate held{q};
  SUBCASE("it is") { held.open(), let_run(q.last_point()); }
  SUBCASE("it is not") {}
  const auto again = AT(first, hawser::allocate<int>(p, 4, q));
  AT(second, again.copy_from_host(ints(4)));
  held.open();
  q.finish();
  expect_only(hazard_kind::race, {0, 16});
}

TEST_CASE_FIXTURE(with_checks, "a cycle of waits is found as soon as it is queued") {
  const hawser::signal s{dev};
  const hawser::signal t{dev};
  AT(first, q.wait(s.at(1)));
  SUBCASE("by signals") { q.signal(t, 1), AT(second, other.wait(t.at(1))), other.signal(s, 1); }
  SUBCASE("by a point") { AT(second, other.wait(q.fill(b, 1))), other.signal(s, 1); }
  SUBCASE("on one queue") { AT(second, q.signal(s, 1)); }
  const std::size_t found = dev.hazards().size();
  s.advance_to(1);
  CHECK(found == 1);
  expect_only(hazard_kind::wait_cycle, {});
}

TEST_CASE_FIXTURE(with_checks, "queues that take turns once the host starts them are no cycle") {
  const hawser::signal s{dev};
  const hawser::signal t{dev};
  for (std::uint64_t turn = 1; turn <= 50; ++turn) q.wait(s.at(turn)), q.fill(b, 1), q.signal(t, turn);
  for (std::uint64_t turn = 1; turn <= 50; ++turn) other.wait(t.at(turn)), other.fill(b, 2), other.signal(s, turn + 1);
  s.advance_to(1);
  other.finish();
  CHECK(report().empty());
}

TEST_SUITE_END();

// Accesses to the same bytes take effect in the order in which they were made.

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <string>
#include <vector>

#include <doctest/doctest.h>

#include <hawser/hawser.hpp>

#include "conformance/two_queues.hpp"
#include "support/gate.hpp"
#include "support/threads.hpp"

TEST_SUITE_BEGIN("order");

TEST_CASE_FIXTURE(with_two_queues, "every way for the host to read waits for the writer") {
  const gate held{q};
  q.fill(x, 7);
  int found = 0;
  const auto read_by = [&](auto read) {
    sleeping_thread reader{[&] { found = read(); }};
    CHECK(!reader.ended());
    held.open();
  };
  SUBCASE("read") {
    read_by([&] { return x.read()[3]; });
  }
  SUBCASE("write") {
    read_by([&] { return x.write(3, 1)[0]; });
  }
  SUBCASE("copy_to_host") {
    read_by([&] { return contents(x.slice(3, 1))[0]; });
  }
  SUBCASE("sync_for_cpu") {
    read_by([&] { return x.sync_for_cpu(), x.data()[3]; });
  }
  CHECK(found == 7);
}

TEST_CASE_FIXTURE(with_two_queues, "the host's writes wait for a reader, and its reads do not") {
  const gate held{q};
  q.copy(x, y);
  CHECK(x.read()[0] == 1);
  CHECK(contents(x) == ints(count, 1));
  const auto write_by = [&](auto write) {
    sleeping_thread writer{write};
    CHECK(!writer.ended());
    held.open();
  };
  SUBCASE("overwrite") {
    write_by([&] { std::ranges::fill(x.overwrite(), 2); });
  }
  SUBCASE("copy_from_host") {
    write_by([&] { x.copy_from_host(ints(count, 2)); });
  }
  CHECK(contents(y) == ints(count, 1));
}

TEST_CASE_FIXTURE(with_two_queues, "a command waits for another queue's conflict, and its submitter goes on") {
  const gate held{q};
  hawser::point later;
  int wanted = 0;
  SUBCASE("a read after a write") { q.fill(x, 7), later = other.copy(x, y), wanted = 7; }
  SUBCASE("a write after a read") { q.copy(x, y), later = other.fill(x, 7), wanted = 1; }
  SUBCASE("a write after a write") { q.fill(y, 7), later = other.fill(y, 8), wanted = 8; }
  SUBCASE("a write after a write, by one element") { q.fill(y.slice(0, 1), 7), later = other.fill(y, 8), wanted = 8; }
  CHECK(later.wait_for(std::chrono::milliseconds{2}) == wait_status::pending);
  held.open();
  CHECK(contents(y) == ints(count, wanted));
}

TEST_CASE_FIXTURE(with_two_queues, "readers run side by side, and so do disjoint slices") {
  const gate inside;
  const auto stay = [block = inside.obstacle()](const int* /*data*/) { block(); };
  SUBCASE("two readers") {
    q.call(stay, in(x));
    inside.wait_for_arrival();
    other.copy(x, y).wait();
    CHECK(contents(y) == ints(count, 1));
  }
  SUBCASE("two halves") {
    q.call(stay, inout(x.slice(0, count / 2)));
    inside.wait_for_arrival();
    const hawser::point done = other.fill(x.slice(count / 2, count / 2), 5);
    if (syncs_whole()) {
      CHECK(done.wait_for(std::chrono::milliseconds{2}) == wait_status::pending);
    } else {
      CHECK(x.read(count / 2, 1)[0] == 5);
    }
  }
}

TEST_CASE_FIXTURE(with_two_queues, "neighbours in a cache line wait for each other only where that needs syncs") {
  const gate held{q};
  q.fill(x.slice(0, 1), 7);
  const hawser::point neighbour = other.fill(x.slice(1, 1), 8);
  if (needs_syncs) {
    CHECK(neighbour.wait_for(std::chrono::milliseconds{2}) == wait_status::pending);
  } else {
    neighbour.wait();
  }
  held.open();
  CHECK(contents(x.slice(0, 3)) == ints{7, 8, 1});
}

TEST_CASE_FIXTURE(with_two_queues, "a manual queue is not waited for") {
  auto by_hand = queue_for(dev, manual());
  const hawser::signal go{dev};
  by_hand.wait(go.at(1));
  by_hand.fill(x, 2);
  CHECK(x.read()[0] == 1);
  go.advance_to(1);
  by_hand.finish();
}

TEST_CASE_FIXTURE(with_two_queues, "a manual queue does not wait") {
  auto by_hand = queue_for(dev, manual());
  const hawser::signal go{dev};
  q.wait(go.at(1));
  q.fill(x, 3);
  by_hand.copy(x, y).wait();
  go.advance_to(1);
  CHECK(contents(y) == ints(count, 1));
}

TEST_CASE_FIXTURE(with_two_queues, "the waits that Hawser adds do not count against a queue's size") {
  auto small = queue_for(dev, {.size = 2});
  const gate held{q};
  q.fill(x, 7);
  CHECK(small.try_submit(hawser::command::copy{in(x), out(y)}));
  CHECK(!small.full());
  q.fill(x, 8);
  CHECK(small.try_submit(hawser::command::copy{in(x), out(y)}));
  CHECK(small.full());
  CHECK(!small.try_submit(hawser::command::fill{out(y), 9}));
  held.open();
  CHECK(contents(y) == ints(count, 8));
}

// A GPU has too few queues for it.
TEST_CASE_FIXTURE(with_two_queues, "a write waits for more readers than its queue has room for waits" *
                                       doctest::skip(backend::name == "hsa" || backend::name == "hip")) {
  constexpr std::size_t many = 70;
  std::vector<decltype(q)> readers;
  std::vector<decltype(x)> copies;
  auto small = queue_for(dev, {.size = 1});
  const gate held{q};
  for (std::size_t i = 0; i < many; ++i) {
    readers.push_back(queue_for(dev, {.size = 2}));
    readers.back().wait(held.point());
    readers.back().copy(x, copies.emplace_back(holding(dev, ints(count))));
  }
  sleeping_thread writer{[&] { small.fill(x, 2); }};
  held.open();
  writer.join();
  CHECK(contents(x) == ints(count, 2));
  for (const auto& each : copies) CHECK(contents(each) == ints(count, 1));
}

TEST_CASE_FIXTURE(with_two_queues,
                  "a guard inside a call waits for earlier commands, and never for its own or later ones") {
  const gate held{q};
  const gate inside;
  int found = 0;
  q.fill(x, 7);
  const hawser::point read = other.call([&, block = inside.obstacle()] { block(), found = x.read()[0] + y.read()[0]; });
  auto third = queue_for(dev);
  third.wait(read);
  third.fill(y, 100);
  other.wait(third.last_point());
  other.fill(y, 200);
  inside.open();
  held.open();
  CHECK(contents(y) == ints(count, 200));
  CHECK(found == 7);
}

TEST_CASE_FIXTURE(with_two_queues, "what a call submits comes after its queue's uses, unless the call waits for it") {
  const gate held{q};
  int wanted = 0;
  SUBCASE("it goes on") {
    q.call([&] { other.fill(x, 7); }), wanted = 1;
  }
  SUBCASE("it waits") {
    q.call([&] { other.fill(x, 7).wait(); }), wanted = 7;
  }
  SUBCASE("it reads the result") {
    q.call([&] { other.fill(x, 7), order = contents(x); }), wanted = 7;
  }
  q.copy(x, y);
  held.open();
  CHECK(contents(y) == ints(count, wanted));
  CHECK(contents(x) == ints(count, 7));
}

TEST_CASE_FIXTURE(with_two_queues, "a command sees what an open guard has written") {
  auto guard = x.write();
  std::ranges::fill(guard, 7);
  q.copy(x, y);
  CHECK(contents(y) == ints(count, 7));
  std::ranges::fill(guard, 8);
  q.copy(x, y);
  CHECK(contents(y) == ints(count, 8));
}

TEST_CASE_FIXTURE(with_two_queues, "a write under an open guard, where that needs syncs, waits or is refused") {
  const hawser::signal go{dev};
  auto guard = x.read();
  const std::string line = ":" + std::to_string(__LINE__ - 1);
  if (!needs_syncs) {
    q.fill(x, 7).wait();
    CHECK(guard[0] == 7);
    return;
  }
  SUBCASE("its own is refused") {
    const outcome refusal = THROWN_BY(q.fill(x, 7));
    CHECK((refusal == errc::invalid_argument && refusal.mentions(line)));
    guard.close();
    q.fill(x, 7);
  }
  SUBCASE("another thread's is waited for") {
    hawser::point done;
    on_threads(1, [&](std::size_t /*thread*/) { done = q.fill(x, 7); });
    CHECK(done.wait_for(std::chrono::milliseconds{2}) == wait_status::pending);
    guard.close();
  }
  SUBCASE("behind a wait, its own may end in time") {
    q.wait(go.at(1));
    q.fill(x, 7);
    guard.close();
    go.advance_to(1);
  }
  SUBCASE("or too late") {
    q.wait(go.at(1));
    const hawser::point done = q.fill(x, 8);
    go.advance_to(1);
    CHECK(failure_of(done).mentions(line));
    guard.close();
    other.fill(x, 7);
  }
  CHECK(contents(x) == ints(count, 7));
}

TEST_CASE_FIXTURE(with_two_queues, "an argument that is kept keeps the memory") {
  const auto make = [&] {
    const auto local = holding(dev, ints(count, 4));
    return in(local);
  };
  const auto returned = make();
  const auto of_a_temporary = in(holding(dev, ints(count, 5)));
  const hawser::command::copy by_hand{in(x), out(y)};
  x = holding(dev, ints(count, -1));
  const auto result = y;
  y = holding(dev, ints(count, -1));
  q.submit(by_hand);
  CHECK(contents(result) == ints(count, 1));
  q.call([&](const int* a, const int* b) { order = {a[0], b[0]}; }, returned, of_a_temporary).wait();
  CHECK(order == ints{4, 5});
}

TEST_SUITE_END();

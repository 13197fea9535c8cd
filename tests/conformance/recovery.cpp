// A failure reaches whoever reads the result, and a queue can go on after one.

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstddef>
#include <exception>
#include <mutex>
#include <stop_token>
#include <string>
#include <vector>

#include <doctest/doctest.h>

#include <hawser/hawser.hpp>

#include "conformance/two_queues.hpp"
#include "support/gate.hpp"
#include "support/threads.hpp"

namespace {

struct with_failed_bytes : with_two_queues {
  with_failed_bytes() {
    q.call([](int* /*values*/) { throw_boom(); }, out(x.slice(0, count / 2)));
  }
};

struct with_reports : with_device {
  [[nodiscard]] auto reporting_queue() {
    return queue_for(
        dev, {.on_error = [this](const std::exception_ptr& error) { told.push_back(failure_of(error).message); }});
  }

  std::vector<std::string> told;
};

}  // namespace

TEST_SUITE_BEGIN("recovery");

TEST_CASE_FIXTURE(with_failed_bytes, "reading what a failed command was to write throws its failure") {
  for (int again = 0; again < 2; ++again) {
    CHECK(THROWN_BY(x.read()) == "boom");
    CHECK(THROWN_BY(x.write(1, 1)) == "boom");
    CHECK(THROWN_BY(contents(x)) == "boom");
    CHECK(THROWN_BY(x.sync_for_cpu()) == "boom");
    CHECK(x.read(count / 2, 1)[0] == 1);
    q.reset();
  }
  CHECK(failure_of(q.copy(x, y)) == "boom");
  CHECK(THROWN_BY(y.read()) == "boom");
  CHECK(failure_of(other.copy(y, x)) == "boom");
}

TEST_CASE_FIXTURE(with_failed_bytes, "new contents clear a failure, and only of their own bytes") {
  const auto first = x.slice(0, 2);
  SUBCASE("fill") { other.fill(first, 0); }
  SUBCASE("a copy") { other.copy(y.slice(0, 2), first); }
  SUBCASE("out") {
    other.call([](int* values) { values[0] = values[1] = 0; }, out(first));
  }
  SUBCASE("overwrite") { std::ranges::fill(first.overwrite(), 0); }
  SUBCASE("copy_from_host") { first.copy_from_host(ints(2)); }
  SUBCASE("sync_for_device") {
    CHECK(THROWN_BY(q.finish()) == "boom");
    std::fill_n(first.data(), 2, 0);
    first.sync_for_device();
  }
  CHECK(contents(first) == ints(2));
  CHECK(THROWN_BY(x.read(2, 1)) == "boom");
  other.finish();
}

TEST_CASE_FIXTURE(with_two_queues, "a writer that is cancelled or refused leaves its failure, and a reader none") {
  const gate held{q};
  SUBCASE("cancelled") { q.copy(x, y), q.cancel(); }
  SUBCASE("refused") { q.cancel(), q.copy(x, y); }
  const hawser::point overwritten = other.fill(x, 2);
  held.open();
  CHECK(THROWN_BY(y.read()) == errc::cancelled);
  CHECK(contents(x) == ints(count, 2));
  CHECK(reached(overwritten));
}

TEST_CASE_FIXTURE(with_two_queues, "a write that is cancelled does not hide the earlier one that still runs") {
  const gate held{q};
  q.fill(x, 7);
  other.fill(x, 8);
  other.cancel();
  sleeping_thread writer{[&] { x.copy_from_host(ints(count, 9)); }};
  CHECK(!writer.ended());
  held.open();
  writer.join();
  CHECK(contents(x) == ints(count, 9));
}

TEST_CASE_FIXTURE(with_queue, "reset makes a queue usable again, and its old points stay as they were") {
  std::vector<hawser::point> good;
  std::vector<hawser::point> bad;
  for (int round = 0; round < 6; ++round) {
    good.push_back(q.call(note(round)));
    if (round % 2 == 0) {
      bad.push_back(q.call(throw_boom));
    } else {
      good.back().wait();
      q.cancel();
    }
    bad.push_back(q.call(note(-1)));
    CHECK(THROWN_BY(q.finish()).message != outcome{}.message);
    q.reset();
    CHECK(reached(q.last_point()));
  }
  q.reset();
  q.finish();
  CHECK(order == counting(6));
  CHECK((std::ranges::all_of(good, reached) && std::ranges::all_of(bad, failed)));
  CHECK(failure_of(q.wait(bad.front())) == "boom");
}

TEST_CASE_FIXTURE(with_queue, "reset waits for what runs, and is refused inside a command") {
  const gate held{q};
  q.cancel();
  sleeping_thread resetter{[&] { q.reset(); }};
  CHECK(!resetter.ended());
  held.open();
  resetter.join();
  CHECK(failure_of(q.call([this] { q.reset(); })) == errc::would_deadlock);
}

TEST_CASE_FIXTURE(with_device, "threads may submit, cancel and reset at once") {
  auto q = queue_for(dev, {.size = 4, .on_error = [](const std::exception_ptr& /*error*/) {}});
  std::atomic<int> ran = 0;
  std::atomic<int> good = 0;
  on_threads(3, [&](std::size_t thread) {
    for (int round = 0; round < 200; ++round) {
      const hawser::point done = q.call([&ran] { ++ran; });
      if (round % 7 == 0) thread == 0 ? q.cancel() : static_cast<void>(q.call(throw_boom));
      done.wait_for(std::chrono::hours{1}) == wait_status::reached ? static_cast<void>(++good) : q.reset();
    }
  });
  CHECK(good == ran);
  CHECK(good > 0);
}

TEST_CASE_FIXTURE(with_reports, "a failure that nobody has seen goes to on_error when its queue ends, once") {
  const auto b = holding(dev, ints{1});
  {
    auto first = reporting_queue();
    auto second = reporting_queue();
    first.call([](int* /*value*/) { throw_boom(); }, out(b));
    second.call([](const int* /*value*/) {}, in(b));
    SUBCASE("at once") {}
    SUBCASE("after a reset") { first.reset(), second.reset(); }
    CHECK(told.empty());
  }
  CHECK(told == std::vector<std::string>{"boom"});
}

TEST_CASE_FIXTURE(with_reports, "a failure that was seen anywhere does not, nor does a cancellation") {
  const auto b = holding(dev, ints{1});
  const hawser::signal s = make_signal();
  {
    auto first = reporting_queue();
    auto second = reporting_queue();
    const gate held{first};
    const hawser::point bad = first.call([](int* /*value*/) { throw_boom(); }, out(b));
    first.signal(s, 1);
    second.call([](const int* /*value*/) {}, in(b));
    SUBCASE("by its point") { held.open(), CHECK(bad.wait_for(std::chrono::hours{1}) == wait_status::failed); }
    SUBCASE("by another queue") { held.open(), CHECK(THROWN_BY(second.finish()) == "boom"); }
    SUBCASE("by a guard") { held.open(), CHECK(THROWN_BY(b.read()) == "boom"); }
    SUBCASE("by a signal") { held.open(), CHECK(failure_of(s.at(1)) == "boom"); }
    SUBCASE("cancelled") { first.cancel(); }
  }
  CHECK(told.empty());
}

TEST_CASE_FIXTURE(with_two_queues, "cancel asks a call that takes a stop token to stop, and reset gives a new one") {
  for (int round = 0; round < 2; ++round) {
    const gate inside;
    inside.open();
    const auto until_stopped = [&inside](const std::stop_token& stop, int* values) {
      values[0] += stop.stop_requested() ? 100 : 1;
      inside.obstacle()();
      std::mutex mutex;
      std::unique_lock lock{mutex};
      std::condition_variable_any{}.wait(lock, stop, [] { return false; });
    };
    const hawser::point done = q.call(until_stopped, inout(y));
    inside.wait_for_arrival();
    q.cancel();
    done.wait();
    q.reset();
  }
  CHECK(y.read()[0] == 2);
}

TEST_CASE_FIXTURE(with_two_queues, "a pool's new block does not have the failure of the old") {
  const hawser::pool blocks{dev, hawser::cached, {.limit_bytes = 4096}};
  CHECK(failure_of(q.call([](int* /*values*/) { throw_boom(); }, out(hawser::allocate<int>(blocks, 1024)))) == "boom");
  CHECK(hawser::allocate<int>(blocks, 1024).write().size() == 1024);
}

TEST_SUITE_END();

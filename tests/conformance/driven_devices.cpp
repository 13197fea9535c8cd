// Devices that the program drives, beside each backend's queues.

#include <sys/eventfd.h>

#include <atomic>
#include <chrono>

#include "conformance/two_queues.hpp"

TEST_SUITE_BEGIN("driven devices");

TEST_CASE_FIXTURE(with_two_queues, "a call_device lasts until its descriptor is readable, or its queue is cancelled") {
  const hawser::unique_fd interrupt{::eventfd(0, EFD_CLOEXEC)};
  const gate started;
  started.open();
  std::atomic<std::size_t> size{0};
  std::atomic<int> releases{0};
  const auto start = [&](const hawser::device_range& target) {
    size = target.size_bytes;
    started.obstacle()();
    return hawser::point_from_fd(interrupt.get());
  };
  const hawser::point done = q.call_device(start, inout(hawser::on_release(x.slice(2, 3), [&] { ++releases; })));
  const hawser::point later = other.copy(x, y);
  started.wait_for_arrival();
  CHECK(later.wait_for(std::chrono::milliseconds{2}) == wait_status::pending);
  CHECK(size == 3 * sizeof(int));
  CHECK(releases == 0);
  SUBCASE("the interrupt comes") {
    REQUIRE(::eventfd_write(interrupt.get(), 1) == 0);
    done.wait();
    CHECK(contents(y) == ints(count, 1));
  }
  SUBCASE("it never does") {
    q.cancel();
    CHECK(failure_of(done) == errc::cancelled);
    CHECK(THROWN_BY(y.read()) == errc::cancelled);
  }
  CHECK(releases == 1);
}

TEST_CASE_FIXTURE(with_two_queues, "a loan comes after the commands before it, and holds those after it") {
  const hawser::point earlier = q.fill(x, 4);
  hawser::loan lent = lend(x, hawser::access_mode::read_write);
  CHECK(reached(earlier));
  const hawser::point later = q.copy(x, y);
  CHECK(later.wait_for(std::chrono::milliseconds{2}) == wait_status::pending);
  CHECK(THROWN_BY(x.read()).mentions("conflicts with the lend at "));
  lent.close();
  CHECK(contents(y) == ints(count, 4));
}

TEST_SUITE_END();

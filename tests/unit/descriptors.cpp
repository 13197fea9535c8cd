// Points that stand for descriptors.

#include <fcntl.h>
#include <sys/eventfd.h>

#include <array>
#include <chrono>
#include <vector>

#include <hawser/hawser.hpp>

#include "support/checks.hpp"
#include "support/resources.hpp"
#include "support/threads.hpp"

namespace {

struct with_interrupt {
  void raise() const { REQUIRE(::eventfd_write(interrupt.get(), 3) == 0); }

  hawser::unique_fd interrupt{::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)};
  hawser::point raised = hawser::point_from_fd(interrupt.get());
};

}  // namespace

TEST_SUITE_BEGIN("descriptors");

TEST_CASE_FIXTURE(with_interrupt, "a descriptor's point is reached when that is readable, and reads nothing") {
  CHECK(raised.wait_for(std::chrono::milliseconds{2}) == hawser::wait_status::pending);
  raise();
  CHECK(reached(raised));
  CHECK(reached(hawser::point_from_fd(interrupt.get())));
  eventfd_t count = 0;
  CHECK(::eventfd_read(interrupt.get(), &count) == 0);
  CHECK(count == 3);
  CHECK(reached(raised));
  CHECK(pending(hawser::point_from_fd(interrupt.get())));
}

TEST_CASE_FIXTURE(with_interrupt,
                  "a descriptor's point wakes every kind of waiter, also after the descriptor is closed") {
  const hawser::device<hawser::host_backend> dev;
  const hawser::signal never{dev};
  hawser::queue q{dev};
  interrupt = hawser::unique_fd{::dup(interrupt.get())};
  const hawser::point after = q.wait(raised);
  const hawser::pollable event{raised};
  sleeping_thread waiter{[&] { CHECK(hawser::wait_any({never.at(1), raised}) == 1); }};
  raise();
  waiter.join();
  after.wait();
  CHECK(readable(event, 10'000));
}

TEST_CASE_FIXTURE(with_interrupt, "cancelling a queue ends its wait for a descriptor") {
  hawser::queue q{hawser::device<hawser::host_backend>{}};
  const hawser::point after = q.wait(raised);
  q.cancel();
  CHECK(failure_of(after) == hawser::errc::cancelled);
}

TEST_CASE("a descriptor that is not open is refused, and one that hangs up fails its point") {
  CHECK(THROWN_BY(hawser::point_from_fd(-1)) == hawser::errc::bad_handle);
  std::array<int, 2> ends{};
  REQUIRE(::pipe2(ends.data(), O_CLOEXEC) == 0);
  const hawser::unique_fd reader{ends[0]};
  const hawser::point written = hawser::point_from_fd(reader.get());
  ::close(ends[1]);
  CHECK(failure_of(written) == hawser::errc::device_failed);
  CHECK(failure_of(written).mentions("has hung up"));

  hawser::queue q{hawser::device<hawser::host_backend>{}};
  CHECK(failure_of(q.call_device([&] { return hawser::point_from_fd(reader.get()); })).mentions("has hung up"));
}

TEST_CASE_FIXTURE(with_interrupt, "descriptors' points leave nothing behind, whenever they are dropped") {
  const holdings before = holdings::now();
  on_threads(2, [](std::size_t /*thread*/) {
    for (int round = 0; round < 200; ++round) {
      const with_interrupt own;
      if (round % 3 != 0) own.raise();
      if (round % 3 == 1) own.raised.wait();
    }
  });
  CHECK(holdings::now() == before);
}

TEST_SUITE_END();

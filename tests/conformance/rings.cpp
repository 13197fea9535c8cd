#include <algorithm>
#include <array>
#include <cstdint>
#include <exception>
#include <optional>

#include "conformance/packet_fixture.hpp"

using aql::condition;
using counter = aql::counting_signal<backend>;

TEST_SUITE_BEGIN("rings");

TEST_CASE_FIXTURE(with_packets, "a new ring of any power of two is empty, and other sizes are refused") {
  for (std::size_t size = 1; size <= 131072; size *= 2) {
    const aql::ring ring{dev, {.size = size}};
    CHECK(ring.size() == std::max(size, smallest_ring));
    CHECK(ring.read_index() + ring.write_index() == 0);
    CHECK(std::ranges::count(ring.slots(), aql::packet_type{1}, &aql::packet::type) == ring.size());
    CHECK(std::bit_cast<std::uintptr_t>(ring.slots().data()) % 64 == 0);
  }
  CHECK(THROWN_BY(aql::ring{dev, {.size = 0}}) == errc::invalid_argument);
  CHECK(THROWN_BY(aql::ring{dev, {.size = 3}}) == errc::invalid_argument);
}

TEST_CASE_FIXTURE(with_packets, "a whole ring, published from last to first and rung once, runs each packet once") {
  aql::ring ring{dev, {.size = 64, .producers = aql::producers::one}};
  done.store(64);
  CHECK(ring.reserve(64) == 0);
  CHECK(!ring.try_reserve());
  for (int id = 63; id >= 0; --id) ring.publish(static_cast<std::uint64_t>(id), note(id, done.native()));
  ring.ring_doorbell(63);
  done.wait();
  CHECK(order == counting(64));
  CHECK(ring.reserve(64) == 64);
}

TEST_CASE_FIXTURE(with_packets, "packets wait behind a reservation that is not published") {
  aql::ring ring{dev};
  const std::array ids{ring.reserve(), ring.reserve(), ring.reserve()};
  const counter last{dev, 1};
  ring.publish(ids[0], note(0, done.native()));
  ring.publish(ids[2], note(2, last.native()));
  ring.ring_doorbell(ids[2]);
  done.wait();
  CHECK(stays_blocked(last));
  CHECK(ring.read_index() <= 1);

  ring.publish(ids[1], note(1));
  ring.ring_doorbell(ids[1]);
  last.wait();
  CHECK(order == counting(3));
}

TEST_CASE_FIXTURE(with_packets, "many producers get unique ids without gaps, through many laps") {
  aql::ring ring{dev, {.size = 8}};
  on_threads(4, [&](std::size_t thread) {
    for (int i = 0; i < 400; ++i) {
      const std::size_t count = 1 + (thread % 2);
      const std::uint64_t first = ring.reserve(count);
      for (std::uint64_t id = first; id != first + count; ++id) ring.publish(id, note(static_cast<int>(id)));
      ring.ring_doorbell(first + count - 1);
    }
  });
  drain(ring);
  CHECK(order == counting(2400));
}

TEST_CASE_FIXTURE(with_packets, "bad uses of a ring are refused, and it goes on working") {
  aql::ring ring{dev, {.size = 8}};
  CHECK(THROWN_BY(ring.reserve(ring.size() + 1)) == errc::invalid_argument);
  CHECK(THROWN_BY(ring.publish(0, note(0))) == errc::out_of_range);
  CHECK(THROWN_BY(ring.submit(aql::packet{})) == errc::bad_packet);
  CHECK(THROWN_BY(ring.submit(std::array<aql::packet, 2>{note(0), {}})) == errc::bad_packet);
  CHECK(THROWN_BY(ring.ring_doorbell(0)) == errc::out_of_range);
  drain(ring);
  CHECK(THROWN_BY(ring.publish(0, note(0))) == errc::out_of_range);
  CHECK(order.empty());
}

TEST_CASE_FIXTURE(with_packets, "a packet with the barrier bit starts after those before it have ended") {
  aql::ring ring{dev};
  const gate held;
  const counter first{dev, 1};
  ring.submit(dispatch.of(held.obstacle(), first.native()));
  ring.submit(dispatch.of([&] { order.push_back(static_cast<int>(first.value())); }, done.native()));
  held.wait_for_arrival();
  CHECK(done.value() == 1);
  held.open();
  done.wait();
  CHECK(order == ints{0});
}

TEST_CASE_FIXTURE(with_packets, "a barrier-AND waits for the last of its dependencies") {
  aql::ring ring{dev};
  for (std::size_t count = 0; count <= 5; ++count) {
    std::vector<counter> dependencies;
    aql::barrier_and_packet barrier;
    for (std::size_t i = 0; i < count; ++i) barrier.dependencies[4 - i] = dependencies.emplace_back(dev, 1).native();
    done.store(1);
    ring.submit(barrier);
    ring.submit(note(0, done.native()));
    for (const counter& each : dependencies) {
      CHECK(stays_blocked(done));
      each.store(0);
    }
    done.wait();
  }
}

TEST_CASE_FIXTURE(with_packets, "a barrier-OR waits for any dependency, and never for a null one") {
  aql::ring ring{dev};
  for (std::size_t winner = 0; winner < 5; ++winner) {
    std::vector<counter> dependencies;
    aql::barrier_or_packet barrier{.completion_signal = done.native()};
    for (aql::signal_handle& each : barrier.dependencies) each = dependencies.emplace_back(dev, 1).native();
    barrier.dependencies[(winner + 2) % 5] = {};
    done.store(1);
    ring.submit(barrier);
    CHECK(stays_blocked(done));
    dependencies[winner].store(0);
    done.wait();
  }
}

TEST_CASE_FIXTURE(with_packets, "a barrier-value compares masked bits") {
  struct masked_wait {
    condition test;
    std::int64_t mask;
    std::int64_t operand;
    std::int64_t blocks_on;
    std::int64_t passes_on;
  };
  // A stream's AND and NOR waits are "not equal" under a narrower mask.
  constexpr std::int64_t outside = 0xFFFFFFFFU & ~0x7AAAAAAAU;
  aql::ring ring{dev};
  for (const masked_wait& each : {masked_wait{condition::greater_equal, 0xF, 4, 0xF3, 6},
                                  masked_wait{condition::equal, 0xFFFF, 1, 0x0FFF0000, 0x0FFF0001},
                                  masked_wait{condition::not_equal, 0xFF & 0xF4A, 0, 0xF35, 2},
                                  masked_wait{condition::not_equal, outside, outside, 0x85555555, 0x9AAAAAAA}}) {
    const counter watched{dev, each.blocks_on};
    done.store(1);
    ring.submit(aql::barrier_value_packet{.signal = watched.native(),
                                          .value = each.operand,
                                          .mask = each.mask,
                                          .condition = each.test,
                                          .completion_signal = done.native()});
    CHECK(stays_blocked(done));
    watched.store(each.passes_on);
    done.wait();
  }
}

TEST_CASE_FIXTURE(with_packets, "an unknown packet type stops its own ring, fails its waiters and is reported once") {
  std::vector<outcome> reports;
  const counter later{dev, 1};
  aql::ring bad{dev, {.on_error = [&](const std::exception_ptr& error) { reports.push_back(failure_of(error)); }}};
  aql::ring good{dev};
  aql::packet unknown = note(1, done.native());
  unknown.head = 0x1577;
  bad.submit(std::array<aql::packet, 3>{unknown, unknown.as<aql::barrier_or_packet>(), note(2, later.native())});
  CHECK(THROWN_BY(later.wait()) == errc::packet_failed);
  CHECK(done.value() < 0);
  REQUIRE(reports.size() == 1);
  CHECK(reports[0] == errc::bad_packet);
  CHECK(reports[0].mentions("type 119"));

  good.submit(note(3));
  drain(good);
  CHECK(order == ints{3});
  CHECK(!good.error());
}

TEST_CASE_FIXTURE(with_packets, "an inactivated ring runs nothing more, and lets go of a blocked barrier") {
  const counter never{dev, 1};
  aql::ring ring{dev, {.size = 4, .on_error = [](const std::exception_ptr&) { FAIL_CHECK("this is no error"); }}};
  ring.submit(aql::barrier_and_packet{.dependencies = {never.native()}, .completion_signal = done.native()});
  CHECK(stays_blocked(done));
  ring.inactivate();
  for (int i = 0; i < 200; ++i) ring.submit(note(i));
  CHECK(THROWN_BY(drain(ring)) == errc::packet_failed);
  CHECK(done.value() < 0);
  CHECK(failure_of(ring.error()) == errc::cancelled);
  CHECK(order.empty());
}

TEST_CASE_FIXTURE(with_packets, "destroying a ring runs what was published, and does not wait for a gap") {
  {
    aql::ring ring{dev};
    const std::uint64_t first = ring.reserve(101);
    for (int i = 0; i < 100; ++i) ring.publish(first + static_cast<std::uint64_t>(i), note(i));
  }
  CHECK(order == counting(100));
}

TEST_CASE_FIXTURE(with_packets, "inactivating a ring leaves the signals of completed packets alone") {
  aql::ring ring{dev};
  ring.submit(note(0, done.native()));
  done.wait();
  done.store(1);
  ring.inactivate();
  CHECK(THROWN_BY(drain(ring)) == errc::packet_failed);
  CHECK(done.value() == 1);
}

TEST_CASE_FIXTURE(with_packets, "a blocked barrier is failed even when the ring behind it is full") {
  const counter never{dev, 1};
  aql::ring ring{dev, {.size = 64}};
  ring.submit(aql::barrier_and_packet{.dependencies = {never.native()}, .completion_signal = done.native()});
  CHECK(stays_blocked(done));
  while (const auto id = ring.try_reserve()) ring.publish(*id, note(1));
  ring.inactivate();
  never.store(0);
  CHECK(THROWN_BY(done.wait()) == errc::packet_failed);
  CHECK(order.empty());
}

TEST_CASE_FIXTURE(with_packets, "an error callback may not use its ring, but may destroy it") {
  std::optional<aql::ring<backend>> ring;
  const gate reported;
  ring.emplace(dev, aql::ring_options{.on_error = [&](const std::exception_ptr&) {
                 reported.obstacle()();
                 CHECK(THROWN_BY(ring->submit(note(0))) == errc::would_deadlock);
                 ring.reset();
               }});
  aql::packet unknown = aql::barrier_and_packet{.completion_signal = done.native()};
  unknown.head = 0x1577;
  ring->submit(unknown);
  reported.open();
  CHECK(THROWN_BY(done.wait()) == errc::packet_failed);
  CHECK(!ring);
}

TEST_SUITE_END();

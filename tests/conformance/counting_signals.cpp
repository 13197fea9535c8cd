#include <chrono>
#include <cstdint>
#include <functional>

#include "conformance/packet_fixture.hpp"

using namespace std::chrono_literals;
using aql::condition;
using counter = aql::counting_signal<backend>;

TEST_SUITE_BEGIN("counting signals");

TEST_CASE_FIXTURE(with_device, "a wait whose condition holds returns at once, and any other times out") {
  const counter s{dev, -5};
  CHECK(s.wait(condition::equal, -5) == -5);
  CHECK(s.wait(condition::not_equal, 5) == -5);
  CHECK(s.wait(condition::less, -4) == -5);
  CHECK(s.wait_for(condition::greater_equal, -5, 0s) == -5);
  CHECK(!s.wait_for(condition::equal, 5, 1ms));
  CHECK(!s.wait_for(condition::not_equal, -5, 1ms));
  CHECK(!s.wait_for(condition::less, -5, 1ms));
  CHECK(!s.wait_for(condition::greater_equal, -4, 1ms));
  CHECK(THROWN_BY(s.wait()) == errc::packet_failed);
}

TEST_CASE_FIXTURE(with_device, "every operation wakes every kind of wait, when only the upper half changes") {
  constexpr std::int64_t high = std::int64_t{1} << 32;
  struct change {
    std::int64_t from;
    std::int64_t to;
    std::function<void(const counter&)> apply;
  };
  const std::vector<change> changes{
      {0, -high, [](const counter& s) { s.store(-high); }},
      {-high, 0, [](const counter& s) { s.add(high); }},
      {0, -high, [](const counter& s) { s.subtract(high); }},
      {3 * high, high, [](const counter& s) { s.bit_and(high); }},
      {high, 3 * high, [](const counter& s) { s.bit_or(3 * high); }},
      {high, 2 * high, [](const counter& s) { s.bit_xor(3 * high); }},
      {high, -high, [](const counter& s) { CHECK(s.exchange(-high) == +high); }},
      {0, high, [](const counter& s) { CHECK(s.compare_exchange(1, 2) + s.compare_exchange(0, high) == 0); }},
  };
  for (const change& each : changes) {
    const counter s{dev, each.from};
    const auto waiter = [&](condition test, std::int64_t operand) {
      return sleeping_thread{[&, test, operand] { CHECK(s.wait(test, operand) == each.to); }};
    };
    const sleeping_thread equal = waiter(condition::equal, each.to);
    const sleeping_thread unequal = waiter(condition::not_equal, each.from);
    const sleeping_thread ordered =
        each.to < each.from ? waiter(condition::less, each.from) : waiter(condition::greater_equal, each.to);
    each.apply(s);
  }
}

TEST_CASE_FIXTURE(with_device, "a counting signal gathers the writes of many threads") {
  const counter left{dev, 3};
  ints results(3);
  on_threads(4, [&](std::size_t thread) {
    if (thread == 0) {
      left.wait();
      CHECK(results == ints{1, 2, 3});
    } else {
      results[thread - 1] = static_cast<int>(thread);
      left.subtract(1);
    }
  });
}

TEST_CASE_FIXTURE(with_packets, "a signal may be destroyed as soon as its wait returns") {
  aql::ring ring{dev};
  for (int round = 0; round < 2000; ++round) drain(ring);
  CHECK(ring.write_index() == 2000);
}

TEST_SUITE_END();

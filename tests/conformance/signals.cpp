#include <array>
#include <chrono>
#include <csignal>
#include <cstdint>
#include <limits>
#include <optional>
#include <utility>
#include <vector>

#include "conformance/suite.hpp"

using namespace std::chrono_literals;

namespace {

struct with_signal : with_device {
  hawser::signal s = make_signal();
};

}  // namespace

TEST_SUITE_BEGIN("signals");

TEST_CASE("a default point is reached") {
  CHECK(reached({}));
  CHECK(hawser::point{}.wait_for(0s) == wait_status::reached);
  CHECK(!hawser::point{}.error());
}

TEST_CASE_FIXTURE(with_signal, "a signal starts at 0 and only rises") {
  CHECK(s.value() == 0);
  CHECK(reached(s.at(0)));
  s.advance_to(2);
  s.at(1).wait();
  s.at(2).wait();
  CHECK(pending(s.at(3)));
  hawser::signal{s}.advance_to(40);
  s.advance_to(3);
  CHECK(s.value() == 40);
  CHECK(s.native()->load() == 40);
}

TEST_CASE_FIXTURE(with_signal, "a jump past its target wakes a sleeper, and a step short of it does not") {
  for (const std::uint64_t target : {std::uint64_t{5}, std::uint64_t{1} << 32, std::uint64_t{UINT64_MAX}}) {
    sleeping_thread waiter{[&] { s.at(target).wait(); }};
    s.advance_to(target - 1);
    waiter.wait_until_asleep();
    CHECK(!waiter.ended());
    s.advance_to(target == 5 ? 9 : target);
  }
}

TEST_CASE_FIXTURE(with_signal, "a timed wait lasts its time, on any clock") {
  const auto start = std::chrono::steady_clock::now();
  CHECK(s.at(1).wait_for(5ms) == wait_status::pending);
  CHECK(std::chrono::steady_clock::now() - start >= 5ms);

  const auto soon = std::chrono::system_clock::now() + 5ms;
  CHECK(s.at(1).wait_until(soon) == wait_status::pending);
  CHECK(std::chrono::system_clock::now() >= soon);
}

TEST_CASE_FIXTURE(with_signal, "extreme timeouts do not overflow") {
  CHECK(s.at(1).wait_for(std::chrono::hours::min()) == wait_status::pending);
  CHECK(s.at(1).wait_for(std::chrono::duration<double>{std::numeric_limits<double>::quiet_NaN()}) ==
        wait_status::pending);
  CHECK(s.at(1).wait_until(std::chrono::steady_clock::time_point::min()) == wait_status::pending);

  const sleeping_thread hours{[&] { CHECK(s.at(1).wait_for(std::chrono::hours::max()) == wait_status::reached); }};
  const sleeping_thread ticks{
      [&] { CHECK(s.at(1).wait_for(std::chrono::nanoseconds::max()) == wait_status::reached); }};
  const sleeping_thread date{
      [&] { CHECK(s.at(1).wait_until(std::chrono::sys_seconds::max()) == wait_status::reached); }};
  s.advance_to(1);
}

TEST_CASE_FIXTURE(with_signal, "POSIX signals do not end a wait") {
  struct sigaction interrupt{};
  struct sigaction previous{};
  interrupt.sa_handler = [](int) {};
  ::sigaction(SIGUSR1, &interrupt, &previous);
  sleeping_thread waiter{[&] { CHECK(s.at(1).wait_for(1h) == wait_status::reached); }};
  for (int i = 0; i < 20; ++i) {
    ::pthread_kill(waiter.native(), SIGUSR1);
    waiter.wait_until_asleep();
  }
  CHECK(!waiter.ended());
  s.advance_to(1);
  waiter.join();
  ::sigaction(SIGUSR1, &previous, nullptr);
}

TEST_CASE_FIXTURE(with_signal, "writes pass along a chain of signals") {
  const hawser::signal second = make_signal();
  int data = 0;
  on_threads(3, [&](std::size_t role) {
    if (role == 0) {
      second.at(1).wait();
      CHECK(data == 42);
    } else if (role == 1) {
      s.at(1).wait();
      second.advance_to(1);
    } else {
      data = 42;
      s.advance_to(1);
    }
  });
}

TEST_CASE_FIXTURE(with_signal, "threads taking turns lose no wake-up") {
  constexpr std::size_t threads = 4;
  constexpr std::uint64_t turns = 4000;
  std::uint64_t taken = 0;
  on_threads(threads, [&](std::size_t first) {
    for (std::uint64_t turn = first; turn < turns; turn += threads) {
      s.at(turn).wait();
      ++taken;
      s.advance_to(turn + 1);
    }
  });
  CHECK(taken == turns);
}

TEST_CASE_FIXTURE(with_signal, "a failure reaches every waiter, and the first is kept") {
  s.advance_to(2);
  const sleeping_thread near{[&] { CHECK(failure_of(s.at(3)) == "first"); }};
  const sleeping_thread far{[&] { CHECK(s.at(900).wait_for(1h) == wait_status::failed); }};
  s.fail(boom("first"));
  s.fail(boom("second"));
  s.advance_to(1000);
  CHECK(failure_of(s.at(3)) == "first");
  CHECK(failure_of(s.at(3).error()) == "first");
  CHECK(reached(s.at(2)));
  CHECK(s.value() == 2);
}

TEST_CASE_FIXTURE(with_signal, "a lost peer has a status of its own") {
  s.fail(std::make_exception_ptr(hawser::error{errc::peer_lost, "gone"}));
  CHECK(s.at(1).status() == wait_status::peer_lost);
  CHECK(failure_of(s.at(1)) == errc::peer_lost);
}

TEST_CASE_FIXTURE(with_device, "a point that was seen reached survives a racing failure") {
  for (int round = 0; round < 200; ++round) {
    const hawser::signal s = make_signal();
    std::uint64_t seen = 0;
    on_threads(2, [&](std::size_t role) {
      if (role == 1) return s.at(1).wait(), s.fail(boom());
      for (s.advance_to(1); reached(s.at(seen + 1)); s.advance_to(seen + 1)) ++seen;
    });
    REQUIRE(s.value() == seen);
  }
}

TEST_CASE_FIXTURE(with_signal, "bad uses of a signal are refused") {
  CHECK(THROWN_BY(s.fail(nullptr)) == errc::invalid_argument);
  const hawser::signal taken = std::move(s);
  CHECK(THROWN_BY(s.at(1)) == errc::invalid_argument);
  CHECK(pending(taken.at(1)));
}

TEST_CASE_FIXTURE(with_device, "dropping the last handle abandons the unreached points") {
  std::optional<hawser::signal> first = make_signal();
  std::optional<hawser::signal> second = first;
  first->advance_to(1);
  const std::array points{first->at(1), first->at(2)};
  const sleeping_thread waiter{[&] { CHECK(failure_of(points[1]) == errc::abandoned); }};
  first.reset();
  CHECK(pending(points[1]));
  second.reset();
  CHECK(reached(points[0]));
  CHECK(failed(points[1]));
}

TEST_CASE_FIXTURE(with_signal, "wait_all needs every point") {
  const hawser::signal other = make_signal();
  hawser::wait_all({});
  s.advance_to(1);
  CHECK(hawser::wait_all_for({s.at(1), other.at(1)}, 1ms) == wait_status::pending);
  CHECK(hawser::wait_all_until({other.at(1)}, std::chrono::system_clock::now()) == wait_status::pending);

  std::vector<hawser::point> points{{}, other.at(1)};
  for (std::uint64_t value = 1; value <= 50; ++value) points.push_back(s.at(value));
  const sleeping_thread waiter{[&] { hawser::wait_all(points); }};
  s.advance_to(50);
  waiter.wait_until_asleep();
  CHECK(!waiter.ended());
  other.advance_to(1);
}

TEST_CASE_FIXTURE(with_signal, "wait_all over many points ends with the last of them, or the first failure") {
  for (const bool fails : {false, true}) {
    const hawser::signal other{dev};
    const std::uint64_t start = s.value();
    std::vector<hawser::point> points{other.at(1)};
    for (std::uint64_t i = 1; i <= 100; ++i) points.push_back(s.at(start + i));
    CHECK(hawser::wait_all_for(points, 1ms) == wait_status::pending);
    outcome result;
    sleeping_thread waiter{[&] { result = THROWN_BY(hawser::wait_all(points)); }};
    for (std::uint64_t i = 1; i <= (fails ? 3 : 100); ++i) s.advance_to(start + i), waiter.wait_until_asleep();
    CHECK(!waiter.ended());
    fails ? other.fail(boom()) : other.advance_to(1);
    waiter.join();
    CHECK(result == (fails ? "boom" : "nothing was thrown"));
  }
}

TEST_CASE_FIXTURE(with_signal, "wait_all throws a failure without waiting for the rest") {
  const hawser::signal other = make_signal();
  const sleeping_thread waiter{[&] { CHECK(THROWN_BY(hawser::wait_all({s.at(1), other.at(1)})) == "boom"); }};
  other.fail(boom());
  CHECK(hawser::wait_all_for({s.at(1), other.at(1)}, 1h) == wait_status::failed);
}

TEST_CASE_FIXTURE(with_device, "wait_any wakes for whichever point is reached") {
  for (std::size_t winner = 0; winner < 10; ++winner) {
    std::vector<hawser::signal> signals;
    std::vector<hawser::point> points(10);
    for (hawser::point& each : points) each = signals.emplace_back(make_signal()).at(1);
    const sleeping_thread waiter{[&] { CHECK(hawser::wait_any(points) == winner); }};
    signals[winner].advance_to(1);
  }
}

TEST_CASE_FIXTURE(with_signal, "wait_any prefers a reached point to a failed one, and refuses an empty list") {
  const hawser::signal broken = make_signal();
  CHECK(THROWN_BY(hawser::wait_any({})) == errc::invalid_argument);
  CHECK(THROWN_BY(hawser::wait_any_for({}, 1ms)) == errc::invalid_argument);
  CHECK(hawser::wait_any_for({s.at(1), broken.at(1)}, 1ms).status == wait_status::pending);

  broken.fail(boom());
  CHECK(THROWN_BY(hawser::wait_any({s.at(1), broken.at(1)})) == "boom");
  const hawser::wait_result result = hawser::wait_any_until({s.at(1), broken.at(1)}, std::chrono::sys_seconds::max());
  CHECK(result.status == wait_status::failed);
  CHECK(result.index == 1);
  CHECK(hawser::wait_any({broken.at(1), s.at(1), s.at(0)}) == 2);
}

TEST_SUITE_END();

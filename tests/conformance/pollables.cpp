#include <fcntl.h>

#include <chrono>
#include <cstdint>
#include <thread>
#include <utility>

#include "conformance/suite.hpp"

TEST_SUITE_BEGIN("pollables");

TEST_CASE_FIXTURE(with_device, "a pollable is readable from when its point is reached until it is rearmed") {
  const hawser::signal s = make_signal();
  hawser::pollable event{s.at(2)};
  const int fd = event.native();
  s.advance_to(1);
  CHECK(!readable(event));
  s.advance_to(2);
  CHECK(readable(event));
  CHECK(readable(event));

  event.rearm(s.at(3));
  CHECK(!readable(event));
  event.rearm(s.at(9));
  s.advance_to(3);
  CHECK(!readable(event));
  event.rearm({});
  CHECK(readable(event));
  CHECK(event.native() == fd);
  CHECK(::fcntl(fd, F_GETFD) == FD_CLOEXEC);
}

TEST_CASE_FIXTURE(with_device, "failure and abandonment make a pollable readable") {
  const hawser::signal s = make_signal();
  const hawser::pollable early{s.at(1)};
  s.fail(boom());
  CHECK(readable(early));
  CHECK(readable(hawser::pollable{s.at(1)}));

  const hawser::pollable orphan{make_signal().at(1)};
  CHECK(readable(orphan));
}

TEST_CASE_FIXTURE(with_device, "a pollable may move, and go before its point, leaving no descriptor") {
  const hawser::signal s = make_signal();
  const auto before = count_entries("/proc/self/fd");
  {
    hawser::pollable first{s.at(1)};
    hawser::pollable second{s.at(2)};
    second = std::move(first);
    s.advance_to(1);
    CHECK(readable(second));
    second.rearm(s.at(2));
  }
  s.advance_to(2);
  CHECK(count_entries("/proc/self/fd") == before);
}

TEST_CASE_FIXTURE(with_device, "a pollable is readable once an advance or a failure returns, whoever else is looking") {
  hawser::pollable event{{}};
  for (int round = 0; round < 300; ++round) {
    const hawser::signal s = make_signal();
    event.rearm(s.at(1));
    const std::jthread onlooker{[&] { static_cast<void>(s.at(20).wait_for(std::chrono::hours{1})); }};
    for (std::uint64_t value = 1; value < 20; ++value) {
      s.advance_to(value);
      CHECK(readable(event));
      event.rearm(s.at(value + 1));
    }
    s.fail(boom());
    CHECK(readable(event));
  }
}

TEST_CASE_FIXTURE(with_device, "rearming races with advancing, and is never early or late") {
  constexpr std::uint64_t steps = 2000;
  const hawser::signal asked = make_signal();
  const hawser::signal answered = make_signal();
  hawser::pollable event{{}};
  const std::jthread other{[&] {
    for (std::uint64_t step = 1; step <= steps; ++step) asked.at(step).wait(), answered.advance_to(step);
  }};
  for (std::uint64_t step = 1; step <= steps; ++step) {
    asked.advance_to(step);
    event.rearm(answered.at(step));
    CHECK((readable(event, -1) && answered.value() == step));
  }
}

TEST_SUITE_END();

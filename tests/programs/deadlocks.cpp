// A deadlock that can be proved is an error, and nothing else is. The proof needs a process with no other threads.

#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <chrono>
#include <csignal>
#include <cstdint>
#include <cstdlib>
#include <exception>
#include <memory>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include <doctest/doctest.h>

#include <hawser/hawser.hpp>

#include "support/checks.hpp"
#include "support/peer.hpp"

using namespace std::chrono_literals;
using hawser::errc;

namespace {

/// Longer than it takes to prove a deadlock twice.
constexpr auto a_long_time = 900ms;

struct with_held_queue {
  with_held_queue() { q.wait(go.at(1)); }
  with_held_queue(const with_held_queue&) = delete;
  with_held_queue& operator=(const with_held_queue&) = delete;

  /// The queue is unharmed.
  ~with_held_queue() {
    go.advance_to(1);
    CHECK(THROWN_BY(q.finish()).message == outcome{}.message);
  }

  static constexpr unsigned line_of_wait = __LINE__ - 10;

  hawser::device<hawser::host_backend> dev;
  hawser::signal go{dev};
  hawser::queue<hawser::host_backend> q{dev, {.size = 4}};
};

void check_deadlock(const outcome& result, unsigned line) {
  CHECK(result == errc::would_deadlock);
  CHECK_MESSAGE(result.mentions("deadlocks.cpp:" + std::to_string(line)), result.message);
}

}  // namespace

#define CHECK_DEADLOCK(...) check_deadlock(THROWN_BY(__VA_ARGS__), __LINE__)

TEST_CASE_FIXTURE(with_held_queue, "each kind of wait that cannot end names its line") {
  const auto b = hawser::allocate<int>(dev, 1, hawser::cached);
  const hawser::pool small{dev, hawser::cached, {.limit_bytes = 4096}};
  const hawser::point filled = q.fill(b, 1);
  q.fill(hawser::allocate<char>(small, 4096), 1);
  q.call([] {});
  check_deadlock(failure_of(filled), line_of_wait);
  CHECK_DEADLOCK(hawser::wait_any({filled, go.at(1)}));
  CHECK_DEADLOCK(q.finish());
  CHECK_DEADLOCK(b.read());
  CHECK_DEADLOCK(q.call([] {}));
  CHECK_DEADLOCK(hawser::allocate<char>(small, 4096));
}

TEST_CASE_FIXTURE(with_held_queue, "the waits of all threads end, also inside a command") {
  hawser::queue other{dev};
  const hawser::point inside = other.call([this] { go.at(1).wait(); });
  const std::jthread second{[this] { CHECK_DEADLOCK(go.at(1).wait()); }};
  CHECK_DEADLOCK(q.finish());
  CHECK(failure_of(inside) == errc::would_deadlock);
}

TEST_CASE("a destructor cancels a cycle, and tells on_error") {
  const hawser::device<hawser::host_backend> dev;
  std::vector<outcome> told;
  const hawser::queue_options options{
      .on_error = [&](const std::exception_ptr& error) { told.push_back(failure_of(error)); }};
  const std::array signals{hawser::signal{dev}, hawser::signal{dev}};
  hawser::point last;
  {
    hawser::queue a{dev, options};
    hawser::queue b{dev, options};
    a.wait(signals[0].at(1)), a.signal(signals[1], 1);
    b.wait(signals[1].at(1)), last = b.signal(signals[0], 1);
  }
  REQUIRE(told.size() == 1);
  check_deadlock(told[0], __LINE__ - 3);
  CHECK(failure_of(last) == errc::cancelled);
}

TEST_CASE_FIXTURE(with_held_queue, "a slow thread, a timed wait, a long kernel and a stopped peer are no deadlock") {
  const auto slowly = [this](auto pause) { return [this, pause](auto... /*index*/) { pause(), go.advance_to(1); }; };
  const auto sleep = [] { std::this_thread::sleep_for(a_long_time); };
  std::optional<std::jthread> thread;
  hawser::queue other{dev};
  SUBCASE("a thread") {
    thread.emplace([run = slowly(sleep)] { run(); });
  }
  SUBCASE("a timed wait") {
    other.call(slowly([this] { static_cast<void>(go.at(1).wait_for(a_long_time)); }));
  }
  SUBCASE("a kernel") { other.launch(hawser::range{1}, slowly(sleep)); }
  SUBCASE("a peer") {
    peer stopped{[](const hawser::channel& link) {
      const hawser::signal theirs = attach_signal(hawser::device<hawser::host_backend>{}, link.receive());
      const pid_t self = ::getpid();
      const pid_t waker = fork_to([self] { std::this_thread::sleep_for(a_long_time), ::kill(self, SIGCONT); });
      std::raise(SIGSTOP);
      theirs.advance_to(1);
      expect(succeeds(waker));
    }};
    const hawser::signal shared{dev, hawser::shareable};
    shared.advance_to(0);
    stopped.link.send(share(shared));
    shared.at(1).wait();
    CHECK(stopped.succeeds());
    go.advance_to(1);
  }
  q.finish();
}

TEST_CASE_FIXTURE(with_held_queue, "a shared signal with no peer counts as local") {
  const hawser::signal shared{dev, hawser::shareable};
  const hawser::ipc_handle kept = share(shared);
  CHECK_DEADLOCK(shared.at(1).wait());
}

TEST_CASE("a wait behind a hold that cannot be proved endless says what it is for") {
  const hawser::device<hawser::host_backend> dev;
  const hawser::signal go{dev};
  const hawser::signal notices{dev};
  std::array<outcome, 2> told;
  const auto noting = [&](std::size_t index) {
    return hawser::queue_options{.on_error = [&, index](const std::exception_ptr& error) {
      told[index] = failure_of(error);
      if (index == 1) notices.advance_to(1);
      if (index == 0 && notices.at(1).wait_for(1min) == hawser::wait_status::reached) go.advance_to(1);
    }};
  };
  hawser::queue first{dev, noting(0)};
  hawser::queue second{dev, noting(1)};
  const std::jthread stranger{[&] { static_cast<void>(go.at(1).wait_for(1min)); }};
  const auto b = hawser::allocate<int>(dev, 1, hawser::cached);
  first.wait(go.at(1)), first.fill(b, 7);
  second.call([](const int* /*value*/) {}, in(b));
  CHECK(b.read()[0] == 7);
  for (const outcome& each : told) CHECK(each.mentions("deadlocks.cpp:" + std::to_string(__LINE__ - 3)));
}

TEST_CASE("exit waits for a queue that drains in the background") {
  peer other{[](const hawser::channel& link) {
    const hawser::device<hawser::host_backend> dev;
    const hawser::signal go{dev};
    auto q = std::make_shared<hawser::queue<hawser::host_backend>>(dev);
    q->wait(go.at(1));
    const hawser::point dropped = q->call([q] {});
    q->call([&link] { std::this_thread::sleep_for(100ms), send_text(link, "ran"); });
    q.reset();
    go.advance_to(1);
    dropped.wait();
    std::exit(0);  // NOLINT(concurrency-mt-unsafe)
  }};
  CHECK(receive_text(other.link) == "ran");
  CHECK(other.succeeds());
}

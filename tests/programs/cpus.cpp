// The host's threads with 1, 2, 8 and 64 CPUs. A program of its own, because it replaces sched_getaffinity.

#include <pthread.h>
#include <sched.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstring>
#include <functional>
#include <latch>
#include <set>
#include <thread>
#include <utility>

#include <hawser/core.hpp>

#include "support/checks.hpp"
#include "support/gate.hpp"

namespace {

using hawser::errc;
using hawser::range;
using device = hawser::device<hawser::host_backend>;
using queue = hawser::queue<hawser::host_backend>;

constexpr std::size_t large = 1 << 18;

std::atomic<unsigned> claimed_cpus{1};

/// Runs `test(dev, threads)` with each number of CPUs. A container's quota may allow fewer threads.
void with_each_count(const std::function<void(const device&, unsigned)>& test) {
  for (const unsigned cpus : {1U, 2U, 8U, 64U}) {
    CAPTURE(cpus);
    claimed_cpus = cpus;
    const device dev;
    test(dev, dev.native());
  }
}

/// A kernel whose threads each arrive at `all` once, wait for each other, and then call `then`.
auto on_every_thread(std::latch& all, std::function<void()> then) {
  return [&all, then = std::move(then)](std::size_t) {
    if (all.try_wait()) return;
    all.arrive_and_wait();
    then();
  };
}

}  // namespace

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
extern "C" int sched_getaffinity(pid_t /*process*/, std::size_t size, cpu_set_t* cpus) noexcept {
  std::memset(cpus, 0, size);
  for (std::size_t each = 0; each < claimed_cpus; ++each) CPU_SET_S(each, size, cpus);
  return 0;
}

TEST_CASE("every thread of a launch is its queue's own") {
  with_each_count([](const device& dev, unsigned threads) {
    queue q{dev};
    std::latch all{threads};
    std::atomic<unsigned> refused{0};
    const auto misuse = [&] {
      refused +=
          THROWN_BY(q.finish()) == errc::would_deadlock && THROWN_BY(q.call([] {})) == errc::would_deadlock ? 1 : 0;
    };
    q.launch(range{large}, on_every_thread(all, misuse)).wait();
    CHECK(refused == threads);
  });
}

TEST_CASE("large launches that are stuck keep no other queue from running") {
  with_each_count([](const device& dev, unsigned threads) {
    std::latch all{threads};
    queue first{dev};
    queue second{dev};
    queue third{dev};
    const gate held;
    const gate also_held;
    first.launch(range{large}, on_every_thread(all, held.obstacle()));
    held.wait_for_arrival();
    second.launch(range{large}, [stop = also_held.obstacle()](std::size_t i) { i % 4096 == 0 ? stop() : void(); });
    also_held.wait_for_arrival();
    CHECK(third.call([] {}).wait_for(std::chrono::minutes{1}) == hawser::wait_status::reached);
  });
}

TEST_CASE("after a throw, the other threads leave most of their shares") {
  with_each_count([](const device& dev, unsigned threads) {
    if (threads == 1) return;
    queue q{dev};
    std::latch all{threads};
    std::atomic<bool> thrown{false};
    std::atomic<std::size_t> ran{0};
    const auto start = on_every_thread(all, [&thrown] { thrown.exchange(true) ? void() : throw_boom(); });
    constexpr std::size_t count = std::size_t{1} << 40;
    CHECK(failure_of(q.launch(range{count}, [&](std::size_t i) { start(i), ++ran; })) == "boom");
    CHECK(ran < count / (std::size_t{4} * threads));
  });
}

TEST_CASE("a kernel that was quick and turns slow is soon shared out") {
  with_each_count([](const device& dev, unsigned threads) {
    if (threads == 1) return;
    queue q{dev};
    const auto who = hawser::allocate<pid_t>(dev, 8, hawser::cached);
    const auto tile = [](std::size_t i, pid_t* ids, int milliseconds) {
      ids[i] = ::gettid();
      if (i != 0) std::this_thread::sleep_for(std::chrono::milliseconds{milliseconds});
    };
    const auto is_shared = [&](int milliseconds) {
      q.launch(range{who.size()}, tile, out(who), milliseconds);
      const auto ids = who.read();
      return std::set(ids.begin(), ids.end()).size() > 1;
    };
    for (int i = 0; i < 3; ++i) is_shared(0);
    int alone = 0;
    while (alone < 20 && !is_shared(5)) ++alone;
    CHECK(alone < 20);
  });
}

TEST_CASE("a command that ends its thread fails its queue, and the device goes on") {
  with_each_count([](const device& dev, unsigned threads) {
    queue q{dev};
    std::latch all{threads};
    CHECK(failure_of(q.call([] { ::pthread_exit(nullptr); })).mentions("ended its thread"));
    q.reset();
    CHECK(failure_of(q.launch(range{large}, on_every_thread(all, [] { ::pthread_exit(nullptr); }))) ==
          errc::invalid_argument);
    q.reset();
    std::latch again{threads};
    CHECK(failure_of(q.launch(range{large}, on_every_thread(again, throw_boom))) == "boom");
  });
}

// What one thread has had to itself for long enough to leave its fences out, when another comes.

#include <atomic>
#include <cstdint>
#include <mutex>
#include <thread>
#include <vector>

#include <hawser/hawser.hpp>
#include <hawser/os/biased_lock.hpp>

#include "support/checks.hpp"

namespace {

constexpr std::uint64_t long_run = 70'000;  ///< More than it ever takes to become an owner.

struct count_launch {
  void operator()(std::size_t /*i*/, std::uint64_t* count) const { ++*count; }
};

}  // namespace

TEST_SUITE_BEGIN("biases");

TEST_CASE("a biased lock excludes, among more threads than it has seats for") {
  constexpr std::uint64_t threads = 6;
  hawser::detail::biased_lock lock;
  std::uint64_t count = 0;
  {
    std::vector<std::jthread> users;
    while (users.size() < threads) {
      users.emplace_back([&] {
        for (std::uint64_t i = 0; i < long_run; ++i) {
          const std::lock_guard held{lock};
          ++count;
        }
      });
    }
  }
  CHECK(count == threads * long_run);
}

TEST_CASE("an owner that is inside keeps others out, and is not let in twice") {
  hawser::detail::biased_lock lock;
  for (std::uint64_t i = 0; i < long_run; ++i) lock.lock(), lock.unlock();
  const auto another_gets_it = [&lock] {
    bool got = false;
    std::jthread{[&] { got = std::unique_lock{lock, std::try_to_lock}.owns_lock(); }}.join();
    return got;
  };
  lock.lock();
  SUBCASE("itself") { CHECK_FALSE(lock.try_lock()); }
  CHECK_FALSE(another_gets_it());
  lock.unlock();
  CHECK(another_gets_it());
}

TEST_CASE("a streaming queue serves threads that come to submit, to read and to sleep, and its points outlive it") {
  const hawser::device<hawser::host_backend> dev;
  const auto count = hawser::allocate<std::uint64_t>(dev, 1, hawser::cached);
  const auto seen = hawser::allocate<std::uint64_t>(dev, 1, hawser::cached);
  std::uint64_t visits = 0;
  std::vector<hawser::point> kept;
  {
    hawser::queue q{dev};
    q.fill(count, 0);
    const auto launch = [&] { return q.launch(hawser::range{1}, count_launch{}, inout(count)); };
    std::atomic<std::uint64_t> streamed{0};
    const std::jthread visitor{[&] {
      for (std::uint64_t due = 0; due < 2 * long_run; due += 5000, ++visits) {
        while (streamed.load(std::memory_order_relaxed) < due) std::this_thread::yield();
        kept.push_back(launch());
        q.copy(count, seen);
        CHECK(seen.read()[0] >= due);
        const hawser::signal done{dev};
        q.signal(done, 1);
        done.at(1).wait();
      }
    }};
    for (std::uint64_t i = 0; i < 2 * long_run; streamed.store(++i, std::memory_order_relaxed)) launch();
  }
  CHECK(count.read()[0] == (2 * long_run) + visits);
  hawser::wait_all(kept);
}

TEST_SUITE_END();

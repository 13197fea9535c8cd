// The same work as `launches.cpp` through other queues, and through the least that two threads can do.

#include <array>
#include <atomic>
#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <span>
#include <thread>

#include <concurrentqueue/blockingconcurrentqueue.h>
#include <tbb/concurrent_queue.h>

#include "child.hpp"
#include "support.hpp"

namespace {

constexpr std::size_t batch = 40'000;

/// A launch with nothing that Hawser adds: no point, no failure and no record of the buffer.
struct task {
  void (*run)(word&) = nullptr;
  word* argument = nullptr;
};

void increment(word& count) {
  count.value.store(count.value.load(std::memory_order_relaxed) + 1, std::memory_order_release);
}

/// Streams batches of tasks through `push`. `drain(run)` hands `run` some of them, waiting if there are none.
template <class Push, class Drain>
void stream_through(benchmark::State& state, Push push, Drain drain) {
  word count;
  word batches;
  std::jthread consumer{[&] {
    for (bool more = true; more;) {
      drain([&more](task next) { next.run != nullptr ? next.run(*next.argument) : void(more = false); });
    }
  }};
  for (std::uint64_t round = 1; state.KeepRunning(); ++round) {
    for (std::size_t i = 0; i < batch; ++i) push(task{.run = increment, .argument = &count});
    push(task{.run = increment, .argument = &batches});
    spin_until(batches, round);
  }
  push(task{});
  consumer.join();
  expect_all_ran(state, count.value, batch);
}

template <std::size_t Bulk>
void moodycamel_streamed(benchmark::State& state) {
  moodycamel::BlockingConcurrentQueue<task> queue{batch};
  const moodycamel::ProducerToken producer{queue};
  moodycamel::ConsumerToken consumer{queue};
  stream_through(
      state, [&](task next) { queue.enqueue(producer, next); },
      [&](auto run) {
        std::array<task, Bulk> taken;
        std::size_t count = 1;
        if constexpr (Bulk == 1) {
          queue.wait_dequeue(consumer, taken[0]);
        } else {
          count = queue.wait_dequeue_bulk(consumer, taken.begin(), Bulk);
        }
        for (const task& next : std::span{taken}.first(count)) run(next);
      });
}

void tbb_streamed(benchmark::State& state) {
  tbb::concurrent_bounded_queue<task> queue;
  stream_through(
      state, [&](task next) { queue.push(next); },
      [&](auto run) {
        task next;
        queue.pop(next);
        run(next);
      });
}

/// 64-byte slots, one producer, and no sleeping.
void bare_ring_streamed(benchmark::State& state) {
  struct alignas(64) slot {
    std::atomic<std::uint64_t> ticket{0};
    task work;
  };
  constexpr std::size_t size = 1024;
  const auto slots = std::make_unique<std::array<slot, size>>();
  word consumed;
  stream_through(
      state,
      [&, ticket = std::uint64_t{0}, limit = std::uint64_t{size}](task next) mutable {
        while (ticket == limit) limit = consumed.value.load(std::memory_order_acquire) + size;
        slot& free = (*slots)[++ticket % size];
        free.work = next;
        free.ticket.store(ticket, std::memory_order_release);
      },
      [&, ticket = std::uint64_t{0}](auto run) mutable {
        const slot& next = (*slots)[++ticket % size];
        while (next.ticket.load(std::memory_order_acquire) != ticket) {
        }
        run(next.work);
        consumed.value.store(ticket, std::memory_order_release);
      });
}

void two_words(benchmark::State& state) {
  word ping;
  word pong;
  const auto rounds = static_cast<std::uint64_t>(state.max_iterations);
  const std::jthread other{[&] {
    for (std::uint64_t round = 1; round <= rounds; ++round) {
      spin_until(ping, round);
      pong.value.store(round, std::memory_order_release);
    }
  }};
  for (std::uint64_t round = 1; state.KeepRunning(); ++round) {
    ping.value.store(round, std::memory_order_release);
    spin_until(pong, round);
  }
  expect_all_ran(state, pong.value, 1);
}

/// Notifies after unlocking, which on one CPU saves a switch.
void condition_variable(benchmark::State& state) {
  const one_cpu confined;
  std::mutex mutex;
  std::array<std::condition_variable, 2> changed;
  std::array<std::uint64_t, 2> turns{};
  const auto give = [&](std::size_t side) {
    {
      const std::lock_guard lock{mutex};
      ++turns[side];
    }
    changed[side].notify_one();
  };
  const auto take = [&](std::size_t side, std::uint64_t round) {
    std::unique_lock lock{mutex};
    changed[side].wait(lock, [&] { return turns[side] == round; });
  };
  const auto rounds = static_cast<std::uint64_t>(state.max_iterations);
  std::jthread other{[&] {
    for (std::uint64_t round = 1; round <= rounds; ++round) {
      take(0, round);
      give(1);
    }
  }};
  for (std::uint64_t round = 1; state.KeepRunning(); ++round) {
    give(0);
    take(1, round);
  }
  other.join();
  expect_all_ran(state, turns[1], 1);
}

}  // namespace

void register_launch_peers() {
  contender("streamed/bare ring", bare_ring_streamed);
  contender("monitor/moodycamel", moodycamel_streamed<1>);
  contender("streamed/moodycamel", moodycamel_streamed<1>);
  contender("streamed/moodycamel, bulk dequeue", moodycamel_streamed<256>);
  contender("crowded/moodycamel, bulk dequeue", 25, beside_a_busy_process(moodycamel_streamed<256>));
  contender("replay/bare ring", bare_ring_streamed);
  contender("streamed/TBB", tbb_streamed);
  contender("round trip/two spinning words", two_words);
  contender("one core/condition variable", condition_variable);
}

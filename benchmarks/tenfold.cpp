// Jobs whose cost could grow faster than they do, each at a usual size and at ten times that.

#include <sys/resource.h>

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <ctime>
#include <deque>
#include <functional>
#include <string>
#include <thread>
#include <vector>

#include <hawser/backend/checked.hpp>
#include <hawser/hawser.hpp>
#include <hawser/monitor.hpp>

#include "support.hpp"

namespace tenfold {
namespace {

using host = hawser::device<hawser::host_backend>;
using checked = hawser::device<hawser::checked_backend>;

/// The CPU time that `work` takes, on all threads, for each of `count`.
double cpu_seconds(std::size_t count, const std::function<void()>& work) {
  const std::clock_t start = std::clock();
  work();
  return static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC / static_cast<double>(count);
}

void pause() { std::this_thread::sleep_for(std::chrono::microseconds{200}); }

std::deque<hawser::queue<hawser::checked_backend>> make_queues(const checked& dev, std::size_t count) {
  std::deque<hawser::queue<hawser::checked_backend>> made;
  while (made.size() < count) made.emplace_back(dev);
  return made;
}

/// A fixed pool has room for one block beside its live ones, so each allocation waits.
double full_pool(std::size_t live) {
  constexpr std::size_t frames = 200;
  const host dev;
  hawser::queue q{dev};
  const hawser::pool p{dev, hawser::cached, {.reserve_bytes = (live + 1) * 256, .limit_bytes = (live + 1) * 256}};
  std::vector<hawser::buffer<int, hawser::host_backend, hawser::cached_t>> blocks(live);
  for (auto& each : blocks) each = hawser::allocate<int>(p, 64);
  return cpu_seconds(frames, [&] {
    for (std::size_t i = 0; i < frames; ++i) q.call([](int*) { pause(); }, out(hawser::allocate<int>(p, 64)));
  });
}

/// Queues pass a token round, and each wait is queued before its signal.
double token_ring(std::size_t count) {
  constexpr std::size_t laps = 100;
  const checked dev;
  auto queues = make_queues(dev, count);
  const hawser::signal token{dev};
  return cpu_seconds(count * laps, [&] {
    for (std::size_t i = count; i != 0; --i) {
      for (std::size_t lap = 0; lap < laps; ++lap) {
        queues[i - 1].wait(token.at((lap * count) + i));
        queues[i - 1].signal(token, (lap * count) + i + 1);
      }
    }
    token.advance_to(1);
    token.at((laps * count) + 1).wait();
  });
}

double busy_queues(std::size_t count) {
  constexpr std::size_t rounds = 1000;
  auto queues = make_queues(checked{}, count);
  return cpu_seconds(count * rounds, [&] {
    for (std::size_t i = 0; i < count * rounds; ++i) queues[i % count].submit(hawser::command::marker{});
    queues.clear();
  });
}

double open_regions(std::size_t count) {
  const hawser::monitor m;
  return cpu_seconds(count, [&] {
    std::vector<hawser::region_scope> open;
    while (open.size() < count) open.push_back(m.region(std::to_string(open.size())));
  });
}

/// Signals are offered to a cancelled queue that has as many again.
double refused_signals(std::size_t count) {
  const host dev;
  hawser::queue q{dev, {.size = 1 << 16}};
  const hawser::signal target{dev};
  const hawser::signal started{dev};
  const hawser::signal go{dev};
  q.call([&] { started.advance_to(1), go.at(1).wait(); });
  started.at(1).wait();
  const double each = cpu_seconds(2 * count, [&] {
    for (std::uint64_t i = 1; i <= 2 * count; ++i) {
      q.signal(target, i);
      if (i == count) q.cancel();
    }
  });
  go.advance_to(1);
  q.reset();
  return each;
}

/// One wait for points that are reached one at a time.
double trickle(std::size_t count) {
  const hawser::signal steps{host{}};
  std::vector<hawser::point> points;
  while (points.size() < count) points.push_back(steps.at(points.size() + 1));
  return cpu_seconds(count, [&] {
    const std::jthread advancer{[&] {
      for (const hawser::point& each : points) pause(), steps.advance_to(each.value());
    }};
    hawser::wait_all(points);
  });
}

/// The share of a core.
double idle_pollables(std::size_t count) {
  constexpr std::size_t seconds = 8;
  rlimit limit{};
  ::getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = limit.rlim_max;
  ::setrlimit(RLIMIT_NOFILE, &limit);
  const host dev;
  std::vector<hawser::signal> signals;
  std::vector<hawser::pollable> events;
  while (events.size() < count) events.emplace_back(signals.emplace_back(dev, hawser::shareable).at(1));
  std::this_thread::sleep_for(std::chrono::seconds{1});
  return cpu_seconds(seconds, [wait = std::chrono::seconds{seconds}] { std::this_thread::sleep_for(wait); });
}

void add(const std::string& job, std::size_t usual, double (*figure)(std::size_t)) {
  for (const std::size_t size : {usual, 10 * usual}) {
    contender("tenfold " + job + (size == usual ? "/usual" : "/ten times"), 1, [=](benchmark::State& state) {
      while (state.KeepRunning()) state.counters["figure"] = figure(size);
    });
  }
}

}  // namespace
}  // namespace tenfold

void register_tenfold() {
  tenfold::add("pool", 10'000, tenfold::full_pool);
  tenfold::add("token", 10, tenfold::token_ring);
  tenfold::add("queues", 30, tenfold::busy_queues);
  tenfold::add("regions", 2000, tenfold::open_regions);
  tenfold::add("signals", 1000, tenfold::refused_signals);
  tenfold::add("wait", 200, tenfold::trickle);
  tenfold::add("idle", 500, tenfold::idle_pollables);
}

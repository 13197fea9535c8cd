// What waiting costs, and whether memory grows.

#include <malloc.h>
#include <unistd.h>

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <ctime>
#include <fstream>
#include <thread>
#include <vector>

#include <hawser/hawser.hpp>

#include "support.hpp"

namespace {

using namespace std::chrono_literals;

struct one_queue {
  one_queue() { q.fill(counts, 0).wait(); }

  hawser::device<hawser::host_backend> dev;
  hawser::signal s{dev};
  hawser::queue<hawser::host_backend> q{dev};
  hawser::buffer<std::uint64_t, hawser::host_backend, hawser::cached_t> counts =
      hawser::allocate<std::uint64_t>(dev, 1, hawser::cached);
};

template <int Count, bool Polled>
struct shared_rig {
  shared_rig() {
    for (int i = 0; i < Count; ++i) {
      signals.emplace_back(dev, hawser::shareable);
      if (Polled) events.emplace_back(signals.back().at(1));
    }
  }

  hawser::device<hawser::host_backend> dev;
  std::vector<hawser::signal> signals;
  std::vector<hawser::pollable> events;
};

/// The figure is the whole process's share of one core during `pass_time`.
template <class Rig = one_queue, class PassTime>
void idle(const char* name, PassTime pass_time) {
  contender(name, 1, [pass_time](benchmark::State& state) {
    Rig all;
    const std::clock_t cpu = std::clock();
    const auto start = std::chrono::steady_clock::now();
    while (state.KeepRunning()) pass_time(all);
    const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
    state.counters["figure"] = static_cast<double>(std::clock() - cpu) / CLOCKS_PER_SEC / elapsed.count();
  });
}

/// Trims the heap first, or a leak could hide in what earlier benchmarks freed.
double resident_bytes() {
  ::malloc_trim(0);
  std::size_t pages = 0;
  std::ifstream{"/proc/self/statm"} >> pages >> pages;
  return static_cast<double>(pages) * ::getpagesize();
}

/// Launches, signals, waits, calls, and fills of buffers that are dropped at once and of ever new slices.
void submit_commands(one_queue& all, const auto& wide, std::uint64_t& value, std::size_t count) {
  constexpr std::size_t round = 100;
  for (std::size_t done = 0; done < count; done += round) {
    for (std::size_t i = 0; i < round - 5; ++i) all.q.launch(hawser::range{1}, add_one{}, inout(all.counts));
    all.q.fill(wide.slice(done / round % 65521, 1 + (done / round % 13)), 0);
    all.q.signal(all.s, ++value);
    all.q.wait(all.s.at(value));
    all.q.call([] {});
    all.q.fill(hawser::allocate<int>(all.dev, 16, hawser::cached), 0);
  }
  all.q.finish();
}

void growth(benchmark::State& state) {
  one_queue all;
  const auto wide = hawser::allocate<char>(all.dev, 1 << 17, hawser::cached);
  all.q.fill(wide, 0);
  std::uint64_t value = 0;
  submit_commands(all, wide, value, 1'000'000);
  const double before = resident_bytes();
  while (state.KeepRunning()) submit_commands(all, wide, value, 100'000'000);
  state.counters["figure"] = resident_bytes() - before;
}

}  // namespace

void register_resources() {
  idle("idle/a queue after its last command", [](one_queue& all) {
    all.q.launch(hawser::range{1}, add_one{}, inout(all.counts));
    std::this_thread::sleep_for(300ms);
  });
  idle("idle/a thread and a queue, waiting", [](one_queue& all) {
    benchmark::DoNotOptimize(all.q.wait(all.s.at(1)).wait_for(300ms));
    all.s.advance_to(1);
  });
  idle<shared_rig<1, false>>("idle/a thread, on a shared signal",
                             [](auto& all) { benchmark::DoNotOptimize(all.signals[0].at(1).wait_for(300ms)); });
  idle<shared_rig<100, true>>("idle/pollables, on 100 of them",
                              [](auto& /*all*/) { std::this_thread::sleep_for(300ms); });
  contender("growth/hawser", 1, growth);
}

// What a monitor costs, and how the arithmetic of efficiency grows.

#include <chrono>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <random>
#include <string>
#include <utility>
#include <vector>

#include <hawser/hawser.hpp>
#include <hawser/monitor.hpp>

#include "support.hpp"

namespace {

using host_device = hawser::device<hawser::host_backend>;

/// The seconds that each of a stream of launches takes.
template <class Queue>
double time_launches(benchmark::State& state, const host_device& dev, Queue q) {
  constexpr std::size_t launches = 200'000;
  const auto counts = hawser::allocate<std::uint64_t>(dev, 1, hawser::cached);
  q.fill(counts, 0).wait();
  const auto start = std::chrono::steady_clock::now();
  for (std::size_t i = 0; i < launches; ++i) q.launch(hawser::range{1}, add_one{}, inout(counts));
  q.finish();
  const std::chrono::duration<double> took = std::chrono::steady_clock::now() - start;
  if (counts.read()[0] != launches) state.SkipWithError("some work was lost");
  return took.count() / launches;
}

double plain_launches(benchmark::State& state) {
  const host_device dev;
  return time_launches(state, dev, hawser::queue{dev});
}

/// By default the trace has room for all of them.
double monitored_launches(benchmark::State& state, const hawser::monitor_options& options) {
  const host_device dev;
  hawser::monitor m{options};
  m.watch(dev);
  return time_launches(state, dev, hawser::proxy_queue{hawser::queue{dev}, m.interceptor()});
}

template <class Figure>
void figure_of(const std::string& name, Figure figure) {
  contender(name, 1, [figure](benchmark::State& state) {
    while (state.KeepRunning()) state.counters["figure"] = figure(state);
  });
}

/// Over n log2 n, for activities of two devices in no order.
double time_efficiency(benchmark::State& state, std::size_t count) {
  std::mt19937_64 random{1};  // NOLINT(cert-msc*): every run gets the same
  std::vector<hawser::activity> done(count);
  for (hawser::activity& each : done) {
    const std::chrono::nanoseconds start{random() % (1000 * count)};
    each = {random() % 2, random() % 4 == 0 ? hawser::activity_kind::memory : hawser::activity_kind::kernel, start,
            start + std::chrono::nanoseconds{random() % 2000}};
  }
  const auto start = std::chrono::steady_clock::now();
  const double parallel = hawser::efficiency_of(done, std::chrono::nanoseconds{1000 * count}, 2).parallel;
  const std::chrono::duration<double> took = std::chrono::steady_clock::now() - start;
  if (std::abs(parallel - (1 - std::exp(-0.375))) > 0.02) state.SkipWithError("the efficiency is wrong");
  return took.count() / (static_cast<double>(count) * std::log2(count));
}

}  // namespace

void register_monitoring() {
  figure_of("monitor/added by a monitor",
            [](benchmark::State& state) { return monitored_launches(state, {}) - plain_launches(state); });
  figure_of("monitor/the same, with no trace", [](benchmark::State& state) {
    return monitored_launches(state, {.trace_records = 0}) - plain_launches(state);
  });
  figure_of("monitor off/switched off",
            [](benchmark::State& state) { return monitored_launches(state, {.enabled = false}); });
  figure_of("monitor off/no monitor", plain_launches);
  for (const auto& [name, count] : {std::pair<std::string, std::size_t>{"10,000", 10'000},
                                    {"100,000", 100'000},
                                    {"1,000,000", 1'000'000},
                                    {"10,000,000", 10'000'000}}) {
    figure_of("efficiency/" + name, [count](benchmark::State& state) { return time_efficiency(state, count); });
  }
}

// traces [TRACE.csv...]: the smallest fixed pool that serves each trace, beside exact best fit. With no arguments it
// makes traces up.

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdio>
#include <exception>
#include <filesystem>
#include <optional>
#include <random>
#include <string>
#include <utility>
#include <vector>

#include <hawser/hawser.hpp>

#include "support/allocation_trace.hpp"

namespace {

constexpr std::size_t granule = hawser::pool_options{}.alignment;

std::size_t live_peak(const allocation_trace& trace) {
  std::vector<std::size_t> sizes(trace.blocks);
  std::size_t live = 0;
  std::size_t peak = 0;
  for (const auto& [block, size] : trace.steps) {
    live += size - std::exchange(sizes[block], size);
    peak = std::max(peak, live);
  }
  return peak;
}

bool pool_serves(const allocation_trace& trace, std::size_t size) try {
  const hawser::pool p{hawser::device<offsets_backend>{}, hawser::cached, {.reserve_bytes = size, .limit_bytes = size}};
  std::vector<hawser::buffer<std::byte, offsets_backend, hawser::cached_t>> blocks(trace.blocks);
  for (const auto& [block, wanted] : trace.steps) blocks[block] = hawser::allocate<std::byte>(p, wanted);
  return true;
} catch (const hawser::error& failure) {
  if (failure.code() != hawser::errc::out_of_memory) throw;
  return false;
}

/// It rounds nothing, so the pool's alignment counts against the pool.
bool best_fit_serves(const allocation_trace& trace, std::size_t size) {
  exact_best_fit model{size};
  std::vector<hawser::byte_range> blocks(trace.blocks);
  for (const auto& [block, wanted] : trace.steps) {
    if (blocks[block].size != 0) model.give_back(blocks[block]);
    const std::optional<std::size_t> offset = wanted != 0 ? model.take(wanted) : 0;
    if (!offset) return false;
    blocks[block] = {.offset = *offset, .size = wanted};
  }
  return true;
}

/// Over the live peak. A larger pool does not always do better, so it tries every size in steps of 0.1%.
double smallest(const allocation_trace& trace, bool (*serves)(const allocation_trace&, std::size_t)) {
  const std::size_t peak = std::max<std::size_t>(live_peak(trace), 1);
  std::size_t size = hawser::detail::round_up(peak, granule);
  while (!serves(trace, size)) size += hawser::detail::round_up(1 + (size / 1000), granule);
  return static_cast<double>(size) / static_cast<double>(peak);
}

/// Sizes from 1 KiB to 4 MiB, and lifetimes from 2 to 500 steps, both spread evenly over the powers of two.
allocation_trace made_up(unsigned seed) {
  constexpr std::size_t count = 2000;
  std::mt19937 random{seed};
  const auto between = [&random](double low, double high) {
    return static_cast<std::size_t>(std::exp2(std::uniform_real_distribution{std::log2(low), std::log2(high)}(random)));
  };
  allocation_trace trace{.steps = {}, .blocks = count};
  std::vector<std::vector<std::size_t>> ending(count + 500);
  for (std::size_t i = 0; i < count; ++i) {
    for (const std::size_t block : ending[i]) trace.steps.push_back({.block = block, .size = 0});
    trace.steps.push_back({.block = i, .size = 1024 * between(1, 4096)});
    ending[i + between(2, 500)].push_back(i);
  }
  return trace;
}

void compare(const std::string& name, const allocation_trace& trace) {
  const double ours = smallest(trace, pool_serves);
  const double best = smallest(trace, best_fit_serves);
  std::printf("  %-32s %9.3f %9.3f %8.3fx  target: 1.050x or less, %s\n", name.c_str(), ours, best, ours / best,
              ours <= 1.05 * best ? "met" : "MISSED");
}

}  // namespace

int main(int argc, char** argv) try {
  std::puts("\nThe smallest fixed pool over the live peak: hawser, exact best fit, and their ratio");
  for (int i = 1; i < argc; ++i) compare(std::filesystem::path{argv[i]}.stem(), allocation_trace::read(argv[i]));
  for (unsigned seed = 1; argc == 1 && seed <= 3; ++seed)
    compare("made up, seed " + std::to_string(seed), made_up(seed));
  return 0;
} catch (const std::exception& failure) {
  std::fprintf(stderr, "traces: %s\n", failure.what());
  return 1;
}

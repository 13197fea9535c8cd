// Runs each job's contenders back to back, in many short rounds, and prints their figures beside the targets.
//
// A virtual machine's CPUs move about on the real ones, and the distance between them can change a figure fivefold from
// one second to the next. So ratios are taken within a round.

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <exception>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "report.hpp"

namespace {

/// The figures of each contender, a round at a time.
using results_by_name = std::map<std::string, std::vector<double>>;

double quantile(std::vector<double> values, double fraction) {
  std::ranges::sort(values);
  return values[static_cast<std::size_t>(std::lround(fraction * static_cast<double>(values.size() - 1)))];
}

results_by_name measure(const job& each, int rounds, const runner& run) {
  results_by_name results;
  std::vector<row> order = each.rows;
  for (int round = 0; round < rounds; ++round) {
    for (const row& entry : order) results[entry.name].push_back(run(std::string{each.name} + "/" + entry.name));
    std::ranges::reverse(order);
  }
  return results;
}

void print(const job& each, const results_by_name& results) {
  std::printf("\n%s (%s)\n", each.title, each.measured_in.name);
  const std::vector<double>& first = results.at(each.rows.front().name);
  for (const row& entry : each.rows) {
    const std::vector<double>& figures = results.at(entry.name);
    const auto shown = [&](double fraction) { return quantile(figures, fraction) * each.measured_in.scale; };
    std::printf("  %-32s %9.2f  [%9.2f, %9.2f]", entry.name, shown(0.5), shown(0.25), shown(0.75));
    if (entry.ceiling) {
      std::printf("  target: under %.0f, %s", *entry.ceiling, shown(0.5) < *entry.ceiling ? "met" : "MISSED");
    } else if (&figures != &first) {
      std::vector<double> ratios(figures.size());
      std::ranges::transform(figures, first, ratios.begin(), std::divides{});
      const double ratio = quantile(ratios, 0.5);
      std::printf(" %8.3fx", ratio);
      if (entry.least)
        std::printf("  target: %.3fx or more, %s", *entry.least, ratio >= *entry.least ? "met" : "MISSED");
    }
    std::printf("\n");
  }
  std::fflush(stdout);
}

}  // namespace

int report(int argc, char** argv, const std::vector<job>& table, const runner& run) try {
  const std::vector<std::string_view> words(argv + 1, argv + argc);
  const bool quick = std::ranges::count(words, "--quick") != 0;
  const bool all = words.size() == (quick ? 1 : 0);
  for (const std::string_view word : words) {
    if (word == "--quick" || std::ranges::count(table, word, &job::name) != 0) continue;
    std::fputs("usage: benchmarks [--quick] [JOB...]\n--quick runs one round. The jobs are:\n", stderr);
    for (const job& each : table) std::fprintf(stderr, "  '%s'\n", each.name);
    return 2;
  }

  std::puts("Each row: the median, the quartiles, and the median of its ratio to the job's first row in each round.");
  for (const job& each : table) {
    if (!all && std::ranges::count(words, each.name) == 0) continue;
    print(each, measure(each, quick ? 1 : each.rounds, run));
  }
  return 0;
} catch (const std::exception& failure) {
  std::fprintf(stderr, "%s\n", failure.what());
  return 1;
}

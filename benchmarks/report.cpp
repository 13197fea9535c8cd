// Runs each job's contenders back to back, in many short rounds, and prints their figures beside the targets.
//
// A virtual machine's CPUs move about on the real ones, and the distance between them can change a figure fivefold from
// one second to the next. So ratios are taken within a round.

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <functional>
#include <iostream>
#include <map>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <benchmark/benchmark.h>

#include "support.hpp"

namespace {

struct unit {
  const char* name;
  double scale;
};

constexpr unit nanoseconds{.name = "ns", .scale = 1e9};
constexpr unit milliseconds{.name = "ms", .scale = 1e3};

/// A contender.
struct row {
  const char* name;
  std::optional<double> least = std::nullopt;    ///< The target for its ratio to the job's first row.
  std::optional<double> ceiling = std::nullopt;  ///< The target for the figure itself.
};

struct job {
  const char* name;
  const char* title;
  unit measured_in;
  int rounds;
  std::vector<row> rows;
};

std::vector<job> jobs() {
  const std::vector<row> against_openmp{{"hawser"}, {"OpenMP", 0.95}};
  const std::vector<row> against_ffmpeg{{"hawser"}, {"ffmpeg", 1}};
  const std::vector<row> by_queues{{"1 queue"}, {"1 of 200"}, {"2 in turn"}, {"20 in turn"}, {"200 in turn"}};
  return {
      {"streamed",
       "Streamed small launches, each with a buffer",
       nanoseconds,
       31,
       {{"hawser"},
        {"hawser, 64 items and 3 buffers"},
        {"bare ring"},
        {"moodycamel", 2},
        {"moodycamel, bulk dequeue"},
        {"TBB"},
        {"PoCL", 50}}},
      {"round trip", "Launch and wait", nanoseconds, 31, {{"hawser"}, {"two spinning words", 1 / 2.0}, {"PoCL"}}},
      {"one core", "Launch and wait, all on one core", nanoseconds, 31, {{"hawser"}, {"condition variable", 1 / 1.5}}},
      {"queues streamed", "Streamed launches, by queues", nanoseconds, 31, by_queues},
      {"queues round trip", "Launch and wait, by queues", nanoseconds, 31, by_queues},
      {"copy", "Copy, 256 MiB an array", milliseconds, 31, against_openmp},
      {"scale", "Scale", milliseconds, 31, against_openmp},
      {"add", "Add", milliseconds, 31, against_openmp},
      {"triad", "Triad", milliseconds, 31, against_openmp},
      {"dot", "Dot", milliseconds, 31, against_openmp},
      {"ordered dot", "Dot, with the terms kept in order", milliseconds, 31, {{"hawser"}, {"OpenMP"}}},
      {"interceptor",
       "A launch, on both threads",
       {"instructions", 1},
       1,
       {{"concurrent pass-through"}, {"plain queue", 1 / 1.02}}},
      {"edges 720p", "edges, a 720p frame", milliseconds, 5, against_ffmpeg},
      {"edges 4K", "edges, a 4K frame", milliseconds, 5, against_ffmpeg},
      {"process round trip",
       "A round trip between two processes",
       nanoseconds,
       31,
       {{"hawser"},
        {"two spinning words", 1 / 1.5},
        {"POSIX semaphore", 100},
        {"eventfd", 100},
        {"hawser, to a queue"},
        {"hawser, to a pollable"}}},
      {"process one core",
       "The same, all on one core",
       nanoseconds,
       31,
       {{"hawser"}, {"POSIX semaphore", 1 / 1.5}, {"eventfd"}}},
      {"frame", "Handing over a frame that is attached already", nanoseconds, 31, {{"4 KiB"}, {"64 MiB"}}},
      {"new frame",
       "Handing over a frame with its handle",
       nanoseconds,
       31,
       {{"4 KiB"}, {"64 MiB"}, {"4 KiB, reading both ends"}, {"64 MiB, reading both ends"}}},
      {"death",
       "From killing a peer to knowing it, the worst of 10",
       milliseconds,
       3,
       {{"a thread", {}, 100},
        {"a queue", {}, 100},
        {"a pollable", {}, 100},
        {"a thread; the peer has 1 GiB"},
        {"that peer's socket closing"}}},
      {"idle",
       "Doing nothing",
       {"% of a core", 100},
       3,
       {{"a queue after its last command", {}, 1},
        {"a thread and a queue, waiting", {}, 1},
        {"a thread, on a shared signal", {}, 1},
        {"pollables, on 100 of them", {}, 1}}},
      {"growth", "Memory gained over 100 million commands", {"KiB", 1.0 / 1024}, 1, {{"hawser", {}, 1024}}},
  };
}

/// The figures of each contender, a round at a time.
class collector final : public benchmark::BenchmarkReporter {
 public:
  bool ReportContext(const Context& context) override {
    if (!std::exchange(introduced_, true)) PrintBasicContext(&std::cout, context);
    return true;
  }

  void ReportRuns(const std::vector<Run>& runs) override {
    for (const Run& run : runs) {
      if (const auto figure = run.counters.find("figure"); figure != run.counters.end() && problem_of(run).empty()) {
        figures_[run.run_name.function_name].push_back(figure->second.value);
      } else {
        throw std::runtime_error{run.run_name.function_name + " failed: " + problem_of(run)};
      }
    }
  }

  [[nodiscard]] const std::vector<double>& figures(const std::string& name) const { return figures_.at(name); }

 private:
  /// The member has a different name from version 1.8 on.
  static std::string problem_of(const auto& run) {
    if constexpr (requires { run.skip_message; }) {
      return run.skip_message;
    } else {
      return run.error_message;
    }
  }

  std::map<std::string, std::vector<double>> figures_;
  bool introduced_ = false;
};

std::string full_name(const job& owner, const row& entry) { return std::string{owner.name} + "/" + entry.name; }

double quantile(std::vector<double> values, double fraction) {
  std::ranges::sort(values);
  return values[static_cast<std::size_t>(std::lround(fraction * static_cast<double>(values.size() - 1)))];
}

void measure(const job& each, int rounds, collector& results) {
  std::vector<row> order = each.rows;
  for (int round = 0; round < rounds; ++round) {
    for (const row& entry : order) benchmark::RunSpecifiedBenchmarks(&results, "^" + full_name(each, entry) + "/");
    std::ranges::reverse(order);
  }
}

void print(const job& each, const collector& results) {
  std::printf("\n%s (%s)\n", each.title, each.measured_in.name);
  const std::vector<double>& first = results.figures(full_name(each, each.rows.front()));
  for (const row& entry : each.rows) {
    const std::vector<double>& figures = results.figures(full_name(each, entry));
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

/// The status says whether everything ran, not whether the targets were met.
int main(int argc, char** argv) try {
  const std::vector<std::string_view> words(argv + 1, argv + argc);
  const bool quick = std::ranges::count(words, "--quick") != 0;
  const bool all = words.size() == (quick ? 1 : 0);
  const std::vector<job> table = jobs();
  for (const std::string_view word : words) {
    if (word == "--quick" || std::ranges::count(table, word, &job::name) != 0) continue;
    std::fputs("usage: benchmarks [--quick] [JOB...]\n--quick runs one round. The jobs are:\n", stderr);
    for (const job& each : table) std::fprintf(stderr, "  '%s'\n", each.name);
    return 2;
  }

  register_launches();
  register_launch_peers();
  register_opencl();
  register_arrays();
  register_resources();
  register_programs();
  register_processes();
  register_process_peers();

  std::puts("Each row: the median, the quartiles, and the median of its ratio to the job's first row in each round.");
  collector results;
  for (const job& each : table) {
    if (!all && std::ranges::count(words, each.name) == 0) continue;
    measure(each, quick ? 1 : each.rounds, results);
    print(each, results);
  }
} catch (const std::exception& failure) {
  std::fprintf(stderr, "%s\n", failure.what());
  return 1;
}

#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

struct unit {
  const char* name;
  double scale;
};

inline constexpr unit nanoseconds{.name = "ns", .scale = 1e9};
inline constexpr unit milliseconds{.name = "ms", .scale = 1e3};

/// A contender.
struct row {
  const char* name = nullptr;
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

/// Runs the contender "job/row" once, and returns its figure.
using runner = std::function<double(const std::string&)>;

/// A runner for those that are registered with Google Benchmark.
double run_registered(const std::string& name);

/// The `main` of a benchmark program. The status says whether everything ran, not whether the targets were met.
int report(int argc, char** argv, const std::vector<job>& table, const runner& run = run_registered);

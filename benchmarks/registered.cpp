// Times contenders with Google Benchmark.

#include <iostream>
#include <optional>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include <benchmark/benchmark.h>

#include "report.hpp"

namespace {

class collector final : public benchmark::BenchmarkReporter {
 public:
  bool ReportContext(const Context& context) override {
    if (!std::exchange(introduced_, true)) PrintBasicContext(&std::cout, context);
    return true;
  }

  void ReportRuns(const std::vector<Run>& runs) override {
    for (const Run& run : runs) {
      const auto found = run.counters.find("figure");
      if (found == run.counters.end() || !problem_of(run).empty())
        throw std::runtime_error{run.run_name.function_name + " failed: " + problem_of(run)};
      figure = found->second.value;
    }
  }

  std::optional<double> figure;

 private:
  /// The member has a different name from version 1.8 on.
  static std::string problem_of(const auto& run) {
    if constexpr (requires { run.skip_message; }) {
      return run.skip_message;
    } else {
      return run.error_message;
    }
  }

  bool introduced_ = false;
};

}  // namespace

double run_registered(const std::string& name) {
  static collector results;
  benchmark::RunSpecifiedBenchmarks(&results, "^" + name + "/");
  const std::optional<double> figure = std::exchange(results.figure, std::nullopt);
  if (!figure) throw std::runtime_error{name + " is not registered"};
  return *figure;
}

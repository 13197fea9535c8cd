#pragma once

#include <cmath>
#include <cstddef>

#include <benchmark/benchmark.h>

inline constexpr std::size_t chain_length = 100;
inline constexpr std::size_t chain_replays = 400;  ///< Between waits.

inline constexpr std::size_t unknowns = 200;

inline void expect_solved(benchmark::State& state, double end_of_rod) {
  if (!(std::abs(end_of_rod - (unknowns / 2.0)) < 1e-6)) state.SkipWithError("the solution is wrong");
}

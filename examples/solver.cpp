// The heat in a rod, by conjugate gradients with a graph.
//
//   g++ -std=c++20 -O2 -Iinclude examples/solver.cpp

#include <cmath>
#include <cstddef>
#include <cstdio>
#include <exception>

#include "conjugate_gradients.hpp"

int main() try {
  constexpr std::size_t n = 500;
  const hawser::device<hawser::default_backend> dev;
  hawser::queue q{dev};
  const auto [steps, first] = solve_rod(dev, q, n);
  std::printf("After %zu steps the end of the rod is at %.6f, and should be at %.1f\n", steps, first, n / 2.0);
  return std::abs(first - (n / 2.0)) < 1e-6 ? 0 : 1;
} catch (const std::exception& failure) {
  std::fprintf(stderr, "%s\n", failure.what());
  return 1;
}

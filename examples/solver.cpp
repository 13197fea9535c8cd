// Conjugate gradients for the heat in a rod. One step is recorded as a graph, and its scalars stay in a buffer. So the
// host only replays the step, and now and then reads how far it has got.
//
//   g++ -std=c++20 -O2 -Iinclude examples/solver.cpp

#include <cmath>
#include <cstddef>
#include <cstdio>
#include <exception>
#include <functional>

#include <hawser/core.hpp>
#include <hawser/graph.hpp>

/// y = A x, where A has 2 on its diagonal and -1 beside it.
struct apply_matrix {
  HAWSER_FN void operator()(std::size_t i, const double* x, double* y, std::size_t n) const {
    y[i] = (2 * x[i]) - (i > 0 ? x[i - 1] : 0) - (i + 1 < n ? x[i + 1] : 0);
  }
};

struct product {
  HAWSER_FN double operator()(std::size_t i, const double* x, const double* y) const { return x[i] * y[i]; }
};

/// A step beyond the solution has nothing to divide, and changes nothing.
HAWSER_FN inline double ratio(const double* a, const double* b) { return *b != 0 ? *a / *b : 0; }

/// y += sign (a / b) x.
struct add_scaled {
  HAWSER_FN void operator()(std::size_t i, double sign, const double* a, const double* b, const double* x,
                            double* y) const {
    y[i] += sign * ratio(a, b) * x[i];
  }
};

/// y = x + (a / b) y.
struct turn {
  HAWSER_FN void operator()(std::size_t i, const double* a, const double* b, const double* x, double* y) const {
    y[i] = x[i] + (ratio(a, b) * y[i]);
  }
};

int main() try {
  constexpr std::size_t n = 500;
  const hawser::device<hawser::default_backend> dev;
  hawser::queue q{dev};
  const auto filled = [&](std::size_t count, double value) {
    auto made = hawser::allocate<double>(dev, count, hawser::device_local);
    q.fill(made, value);
    return made;
  };
  const auto x = filled(n, 0);
  const auto residual = filled(n, 1);
  const auto direction = filled(n, 1);
  const auto image = filled(n, 0);
  const auto size = filled(1, 0);  // of the residual, squared
  const auto next_size = filled(1, 0);
  const auto curvature = filled(1, 0);

  const hawser::graph step = hawser::record(dev, [&](auto& into) {
    const hawser::range all{n};
    into.reduce(all, out(size), 0.0, std::plus{}, product{}, in(residual), in(residual));
    into.launch(all, apply_matrix{}, in(direction), out(image), n);
    into.reduce(all, out(curvature), 0.0, std::plus{}, product{}, in(direction), in(image));
    into.launch(all, add_scaled{}, 1.0, in(size), in(curvature), in(direction), inout(x));
    into.launch(all, add_scaled{}, -1.0, in(size), in(curvature), in(image), inout(residual));
    into.reduce(all, out(next_size), 0.0, std::plus{}, product{}, in(residual), in(residual));
    into.launch(all, turn{}, in(next_size), in(size), in(residual), inout(direction));
  });

  std::size_t steps = 0;
  for (double left = 1; left > 1e-16 && steps < n; next_size.copy_to_host({&left, 1})) {
    for (int i = 0; i < 10; ++i, ++steps) q.replay(step);
  }

  double first = 0;
  x.copy_to_host({&first, 1});
  std::printf("After %zu steps the end of the rod is at %.6f, and should be at %.1f\n", steps, first, n / 2.0);
  return std::abs(first - (n / 2.0)) < 1e-6 ? 0 : 1;
} catch (const std::exception& failure) {
  std::fprintf(stderr, "%s\n", failure.what());
  return 1;
}

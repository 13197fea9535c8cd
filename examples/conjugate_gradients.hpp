#pragma once

// One step is recorded as a graph, and its scalars stay in buffers. So the host only replays the step, and now and then
// reads how far it has got.

#include <cstddef>
#include <functional>

#include <hawser/core.hpp>
#include <hawser/graph.hpp>

/// y = A x, where A has 2 on its diagonal and -1 beside it.
struct apply_matrix {
  HAWSER_FN void operator()(std::size_t i, const double* x, double* y, std::size_t n) const {
    y[i] = (2 * x[i]) - (i > 0 ? x[i - 1] : 0) - (i + 1 < n ? x[i + 1] : 0);
  }
};

struct dot_term {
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

struct solution {
  std::size_t steps = 0;
  double end_of_rod = 0;
};

/// Solves A x = 1 for n unknowns.
template <hawser::queue_backend Backend>
solution solve_rod(const hawser::device<Backend>& dev, hawser::queue<Backend>& q, std::size_t n) {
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
    into.reduce(all, out(size), 0.0, std::plus{}, dot_term{}, in(residual), in(residual));
    into.launch(all, apply_matrix{}, in(direction), out(image), n);
    into.reduce(all, out(curvature), 0.0, std::plus{}, dot_term{}, in(direction), in(image));
    into.launch(all, add_scaled{}, 1.0, in(size), in(curvature), in(direction), inout(x));
    into.launch(all, add_scaled{}, -1.0, in(size), in(curvature), in(image), inout(residual));
    into.reduce(all, out(next_size), 0.0, std::plus{}, dot_term{}, in(residual), in(residual));
    into.launch(all, turn{}, in(next_size), in(size), in(residual), inout(direction));
  });

  solution found;
  for (double left = 1; left > 1e-16 && found.steps < n; next_size.copy_to_host({&left, 1})) {
    for (int i = 0; i < 10; ++i, ++found.steps) q.replay(step);
  }
  x.copy_to_host({&found.end_of_rod, 1});
  return found;
}

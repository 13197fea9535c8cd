// Conjugate gradients for the heat in a rod, with no wait: reading a dot product waits for the commands that lead to
// it.
//
//   g++ -std=c++20 -O2 -Iinclude examples/solver.cpp

#include <cmath>
#include <cstddef>
#include <cstdio>
#include <exception>
#include <functional>

#include <hawser/core.hpp>

/// y = A x, where A has 2 on its diagonal and -1 beside it.
struct apply_matrix {
  HAWSER_FN void operator()(std::size_t i, const double* x, double* y, std::size_t n) const {
    y[i] = (2 * x[i]) - (i > 0 ? x[i - 1] : 0) - (i + 1 < n ? x[i + 1] : 0);
  }
};

/// y = a x + b y.
struct combine {
  HAWSER_FN void operator()(std::size_t i, double a, const double* x, double b, double* y) const {
    y[i] = (a * x[i]) + (b * y[i]);
  }
};

struct product {
  HAWSER_FN double operator()(std::size_t i, const double* x, const double* y) const { return x[i] * y[i]; }
};

int main() try {
  constexpr std::size_t n = 500;
  const hawser::device<hawser::default_backend> dev;
  hawser::queue q{dev};
  const auto make_vector = [&](double value) {
    auto made = hawser::allocate<double>(dev, n, hawser::device_local);
    q.fill(made, value);
    return made;
  };
  const auto sum = hawser::allocate<double>(dev, 1, hawser::cached);
  const auto dot = [&](const auto& a, const auto& b) {
    q.reduce(hawser::range{n}, out(sum), 0.0, std::plus{}, product{}, in(a), in(b));
    return sum.read()[0];
  };

  const auto x = make_vector(0);
  const auto residual = make_vector(1);
  const auto direction = make_vector(1);
  const auto image = make_vector(0);
  std::size_t steps = 0;
  for (double size = dot(residual, residual); size > 1e-16 && steps < n; ++steps) {
    q.launch(hawser::range{n}, apply_matrix{}, in(direction), out(image), n);
    const double length = size / dot(direction, image);
    q.launch(hawser::range{n}, combine{}, length, in(direction), 1.0, inout(x));
    q.launch(hawser::range{n}, combine{}, -length, in(image), 1.0, inout(residual));
    const double next = dot(residual, residual);
    q.launch(hawser::range{n}, combine{}, 1.0, in(residual), next / size, inout(direction));
    size = next;
  }

  double first = 0;
  x.copy_to_host({&first, 1});
  std::printf("After %zu steps the end of the rod is at %.6f, and should be at %.1f\n", steps, first, n / 2.0);
  return std::abs(first - (n / 2.0)) < 1e-6 ? 0 : 1;
} catch (const std::exception& failure) {
  std::fprintf(stderr, "%s\n", failure.what());
  return 1;
}

// A first kernel: y = a x + y on the device, and then the sum of y.
//
//   g++ -std=c++20 -O2 -Iinclude examples/first_kernel.cpp

#include <algorithm>
#include <cstddef>
#include <cstdio>
#include <functional>

#include <hawser/core.hpp>

struct axpy {
  HAWSER_FN void operator()(std::size_t i, float a, const float* x, float* y) const { y[i] += a * x[i]; }
};

struct element {
  HAWSER_FN double operator()(std::size_t i, const float* y) const { return y[i]; }
};

int main() try {
  constexpr std::size_t count = 1'000'000;
  const hawser::device<hawser::default_backend> dev;
  hawser::queue q{dev};
  const auto x = hawser::allocate<float>(dev, count, hawser::cached);
  const auto y = hawser::allocate<float>(dev, count, hawser::device_local);
  const auto sum = hawser::allocate<double>(dev, 1, hawser::cached);

  std::ranges::fill(x.overwrite(), 1.5F);  // the guard syncs the cache when it ends
  q.fill(y, 1.0F);
  q.launch(hawser::range{count}, axpy{}, 2.0F, hawser::in(x), hawser::inout(y));
  q.reduce(hawser::range{count}, hawser::out(sum), 0.0, std::plus{}, element{}, hawser::in(y));

  // A guard waits for the command that writes its bytes, and throws if that failed.
  std::printf("%s says that the sum is %.0f\n", dev.name().c_str(), sum.read()[0]);
  return sum.read()[0] == 4.0 * count ? 0 : 1;
} catch (const std::exception& failure) {
  std::fprintf(stderr, "%s\n", failure.what());
  return 1;
}

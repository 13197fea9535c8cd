// Heat on a torus that two queues share, a half each. A half has a border of one cell, its halo, which copies bring up
// to date before each step. Nothing waits: the copies order themselves against both queues' kernels.
//
//   g++ -std=c++20 -O2 -Iinclude examples/stencil.cpp

#include <array>
#include <cmath>
#include <cstddef>
#include <cstdio>
#include <exception>
#include <functional>
#include <utility>

#include <hawser/core.hpp>

using backend = hawser::default_backend;
using field = hawser::buffer_view<double, backend, hawser::device_local_t, 2>;

constexpr int half_width = 24;
constexpr int half_height = 20;

/// `old` has the halo, so its indices are 1 greater.
struct diffuse {
  HAWSER_FN void operator()(std::size_t x, std::size_t y, hawser::strided<const double, 2> old,
                            hawser::strided<double, 2> next) const {
    next(x, y) = 0.2 * (old(x + 1, y + 1) + old(x, y + 1) + old(x + 2, y + 1) + old(x + 1, y) + old(x + 1, y + 2));
  }
};

struct cell {
  HAWSER_FN double operator()(std::size_t x, std::size_t y, hawser::strided<const double, 2> cells) const {
    return cells(x, y);
  }
};

struct half_of_torus {
  explicit half_of_torus(const hawser::device<backend>& dev) : q{dev}, now{make_field(dev)}, next{make_field(dev)} {}

  [[nodiscard]] static field inside(const field& all) {
    return all.crop({1, 1}, hawser::range{half_width, half_height});
  }
  [[nodiscard]] field column(int x) const { return now.crop({x, 1}, hawser::range{1, half_height}); }
  [[nodiscard]] field row(int y) const { return now.crop({1, y}, hawser::range{half_width, 1}); }

  [[nodiscard]] field make_field(const hawser::device<backend>& dev) {
    const hawser::range extent{half_width + 2, half_height + 2};
    const field made = hawser::allocate<double>(dev, extent.size(), hawser::device_local).view(extent);
    q.fill(made, 0);
    return made;
  }

  void fetch_halo(const half_of_torus& other) {
    q.copy(other.column(half_width), column(0));
    q.copy(other.column(1), column(half_width + 1));
    q.copy(row(half_height), row(0));
    q.copy(row(1), row(half_height + 1));
  }

  void step() {
    q.launch(inside(next).extent(), diffuse{}, in(now), out(inside(next)));
    std::swap(now, next);
  }

  [[nodiscard]] hawser::result<double> heat() {
    return q.reduce(inside(now).extent(), 0.0, std::plus{}, cell{}, in(inside(now)));
  }

  hawser::queue<backend> q;
  field now;
  field next;
};

int main() try {
  const hawser::device<backend> dev;
  half_of_torus west{dev};
  half_of_torus east{dev};
  west.q.fill(west.now.crop({1, 1}, hawser::range{2, 5}), 10);
  for (int step = 0; step < 30; ++step) {
    west.fetch_halo(east);
    east.fetch_halo(west);
    west.step();
    east.step();
  }

  const std::array heat{west.heat().get(), east.heat().get()};
  std::printf("Of 100 units of heat, %.3f are in the west and %.3f in the east\n", heat[0], heat[1]);
  return std::abs(heat[0] + heat[1] - 100) < 1e-9 && heat[1] > 10 ? 0 : 1;
} catch (const std::exception& failure) {
  std::fprintf(stderr, "%s\n", failure.what());
  return 1;
}

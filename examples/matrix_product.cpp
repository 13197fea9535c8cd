// C = A B in tiles, for sizes that the tiles need not divide.
//
//   g++ -std=c++20 -O2 -Iinclude examples/matrix_product.cpp

#include <cstddef>
#include <cstdio>
#include <exception>

#include <hawser/core.hpp>

using matrix = hawser::strided<float, 2>;
using const_matrix = hawser::strided<const float, 2>;

/// A tile computes a square of C. It brings squares of A and B into local memory, where each element is used 16 times.
struct multiply {
  static constexpr std::size_t side = 16;
  static constexpr bool wide_vectors = true;

  HAWSER_FN void operator()(hawser::tile<2> t, float* part_of_a, float* part_of_b, const_matrix a, const_matrix b,
                            matrix c) const {
    hawser::per_item<float> sum;
    t.for_each([&](hawser::item<2> i) { sum[i] = 0; });
    for (std::size_t done = 0; done < a.extent(0); done += side) {
      // The items beyond the edge of C have elements to bring too.
      t.for_all([&](hawser::item<2> i) {
        const auto [x, y] = i.local;
        part_of_a[i.number] = done + x < a.extent(0) && y < t.extent[1] ? a(done + x, i.global[1]) : 0;
        part_of_b[i.number] = done + y < b.extent(1) && x < t.extent[0] ? b(i.global[0], done + y) : 0;
      });
      t.for_each([&](hawser::item<2> i) {
        const auto [x, y] = i.local;
        for (std::size_t k = 0; k < side; ++k) sum[i] += part_of_a[(y * side) + k] * part_of_b[(k * side) + x];
      });
    }
    t.for_each([&](hawser::item<2> i) { c(i.global[0], i.global[1]) = sum[i]; });
  }
};

int main() try {
  constexpr std::size_t rows = 45;
  constexpr std::size_t inner = 70;
  constexpr std::size_t columns = 37;
  const hawser::device<hawser::default_backend> dev;
  hawser::queue q{dev};
  const auto make_matrix = [&](std::size_t width, std::size_t height) {
    return hawser::allocate<float>(dev, width * height, hawser::cached).view(hawser::range{width, height});
  };
  const auto a = make_matrix(inner, rows);
  const auto b = make_matrix(columns, inner);
  const auto c = make_matrix(columns, rows);
  const auto pattern = [] HAWSER_FN(std::size_t x, std::size_t y, matrix m) {
    m(x, y) = static_cast<float>((x + (3 * y)) % 7);
  };
  q.launch(a.extent(), pattern, out(a));
  q.launch(b.extent(), pattern, out(b));

  constexpr std::size_t side = multiply::side;
  q.launch(hawser::tiles{c.extent(), hawser::range{side, side}}, multiply{}, hawser::local<float>(side * side),
           hawser::local<float>(side * side), in(a), in(b), out(c));

  const auto left = a.read();
  const auto right = b.read();
  const auto product = c.read();
  std::size_t wrong = 0;
  for (std::size_t y = 0; y < rows; ++y) {
    for (std::size_t x = 0; x < columns; ++x) {
      float expected = 0;
      for (std::size_t k = 0; k < inner; ++k) expected += left(k, y) * right(x, k);
      if (product(x, y) != expected) ++wrong;
    }
  }
  std::printf("%zu of %zu elements are wrong\n", wrong, c.size());
  return wrong == 0 ? 0 : 1;
} catch (const std::exception& failure) {
  std::fprintf(stderr, "%s\n", failure.what());
  return 1;
}

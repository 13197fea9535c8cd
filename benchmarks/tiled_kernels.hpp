#pragma once

// The kernels that the host's and the GPUs' benchmarks have in common. Matrices are square, and whole tiles wide.

#include <cstddef>
#include <cstdint>

#include <hawser/core.hpp>

namespace tiled {

using matrix = hawser::strided<float, 2>;
using const_matrix = hawser::strided<const float, 2>;

/// Each tile counts its share in bins of its own. In each step, an item takes a few neighbouring values.
struct histogram {
  static constexpr std::size_t bins = 256;
  static constexpr std::size_t run = 16;
  static constexpr std::size_t steps = 64;
  static constexpr std::size_t share = bins * run * steps;

  HAWSER_FN void operator()(hawser::tile<1> t, unsigned* own, const std::uint8_t* values, unsigned* total) const {
    t.for_all([&](hawser::item<1> i) { own[i.number] = 0; });
    for (std::size_t step = 0; step < steps; ++step) {
      const std::uint8_t* const first = values + (t.index[0] * share) + (step * bins * run);
      t.for_all([&](hawser::item<1> i) {
        for (std::size_t k = 0; k < run; ++k) hawser::atomic_ref{own[first[(i.number * run) + k]]}.fetch_add(1U);
      });
    }
    t.for_all([&](hawser::item<1> i) { hawser::atomic_ref{total[i.number]}.fetch_add(own[i.number]); });
  }

  template <class Queue, class Values, class Bins>
  static hawser::point launch(Queue& q, const Values& values, const Bins& total) {
    const hawser::tiles shape{hawser::range{values.size() / share * bins}, hawser::range{bins}};
    return q.launch(shape, histogram{}, hawser::local<unsigned>(bins), in(values), inout(total));
  }
};

struct transpose {
  static constexpr std::size_t side = 32;
  static constexpr std::size_t pitch = side + 1;  // so that a column lies in different banks
  static constexpr bool wide_vectors = true;

  HAWSER_FN void operator()(hawser::tile<2> t, float* part, const_matrix a, matrix b) const {
    t.for_all([&](hawser::item<2> i) { part[(i.local[1] * pitch) + i.local[0]] = a(i.global[0], i.global[1]); });
    t.for_all([&](hawser::item<2> i) {
      b(t.origin[1] + i.local[0], t.origin[0] + i.local[1]) = part[(i.local[0] * pitch) + i.local[1]];
    });
  }

  template <class Queue, class View>
  static hawser::point launch(Queue& q, const View& a, const View& b) {
    const hawser::tiles shape{a.extent(), hawser::range{side, side}};
    return q.launch(shape, transpose{}, hawser::local<float>(side * pitch), in(a), out(b));
  }
};

struct product {
  static constexpr std::size_t side = 32;
  static constexpr bool wide_vectors = true;

  HAWSER_FN void operator()(hawser::tile<2> t, float* left, float* right, const_matrix a, const_matrix b,
                            matrix c) const {
    hawser::per_item<float> sums;
    t.for_all([&](hawser::item<2> i) { sums[i] = 0; });
    for (std::size_t done = 0; done < a.extent(0); done += side) {
      t.for_all([&](hawser::item<2> i) {
        left[i.number] = a(done + i.local[0], i.global[1]);
        right[i.number] = b(i.global[0], done + i.local[1]);
      });
      t.for_all([&](hawser::item<2> i) {
        float sum = sums[i];
#if !defined(__CUDACC__) && !defined(__HIP__)  // their compilers unroll it whole
#pragma GCC unroll 8
#endif
        for (std::size_t k = 0; k < side; ++k) sum += left[(i.local[1] * side) + k] * right[(k * side) + i.local[0]];
        sums[i] = sum;
      });
    }
    t.for_all([&](hawser::item<2> i) { c(i.global[0], i.global[1]) = sums[i]; });
  }

  template <class Queue, class View>
  static hawser::point launch(Queue& q, const View& a, const View& b, const View& c) {
    const hawser::tiles shape{c.extent(), hawser::range{side, side}};
    return q.launch(shape, product{}, hawser::local<float>(side * side), hawser::local<float>(side * side), in(a),
                    in(b), out(c));
  }
};

/// b = 2 a + 1, on views or on pointers.
struct affine {
  static constexpr bool wide_vectors = true;

  HAWSER_FN void operator()(std::size_t x, std::size_t y, const_matrix a, matrix b) const {
    b(x, y) = (2 * a(x, y)) + 1;
  }

  HAWSER_FN void operator()(std::size_t x, std::size_t y, const float* a, std::size_t a_stride, float* b,
                            std::size_t b_stride) const {
    b[(y * b_stride) + x] = (2 * a[(y * a_stride) + x]) + 1;
  }
};

}  // namespace tiled

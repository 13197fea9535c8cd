#pragma once

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <type_traits>

#include <hawser/backend/gpu/card.hpp>
#include <hawser/backend/gpu/entry.hpp>
#include <hawser/base/detail/address.hpp>
#include <hawser/config.hpp>
#include <hawser/queue/kernel.hpp>

// Reductions in two passes, with no atomic operation and no identity. On one device, the grouping of the terms depends
// only on their number, so a sum of floats is the same on every run.

namespace hawser::detail::gpu {

/// What a queue sets aside for the blocks' results.
inline constexpr std::size_t scratch_size = std::size_t{64} << 10;

template <class Op, class T, template <class> class Family>
inline constexpr bool is_standard = std::same_as<Op, Family<void>> || std::same_as<Op, Family<T>>;

/// The standard operations are spelled out, since nvcc does not let a kernel call them.
template <class T, class Op>
[[nodiscard]] HAWSER_DEVICE_FN T combine([[maybe_unused]] const Op& op, const T& left, const T& right) {
  if constexpr (is_standard<Op, T, std::plus>) {
    return static_cast<T>(left + right);
  } else if constexpr (is_standard<Op, T, std::multiplies>) {
    return static_cast<T>(left * right);
  } else if constexpr (is_standard<Op, T, std::bit_and>) {
    return static_cast<T>(left & right);
  } else if constexpr (is_standard<Op, T, std::bit_or>) {
    return static_cast<T>(left | right);
  } else if constexpr (is_standard<Op, T, std::bit_xor>) {
    return static_cast<T>(left ^ right);
  } else {
    return static_cast<T>(op(left, right));
  }
}

/// The terms of a range, numbered with x changing fastest.
template <std::size_t Rank, class Kernel>
struct range_terms {
  HAWSER_DEVICE_FN auto operator()(std::size_t i) const {
    if constexpr (Rank == 1) {
      return kernel.on_device(i);
    } else if constexpr (Rank == 2) {
      return kernel.on_device(i % width, i / width);
    } else {
      return kernel.on_device(i % width, i / width % height, i / width / height);
    }
  }

  Kernel kernel;
  std::size_t width;
  std::size_t height;
};

template <class T>
struct stored_terms {
  HAWSER_DEVICE_FN T operator()(std::size_t i) const { return values[i]; }

  const T* values;
};

/// Each block folds its share of the terms into `results[block]`, a tile at a time.
///
/// A tile takes three phases: each thread folds its terms, one thread in each group folds the group's results, and the
/// first thread folds those into the total. If the terms may be swapped, there is one tile, and neighbouring threads
/// read neighbouring terms, which is the fastest. Otherwise each thread reads a short run of its own.
template <class T, class Op, class Terms>
struct reduce_body {
  static_assert(sizeof(T) <= 2048, "reduce on a GPU takes values of up to 2048 bytes");

  static constexpr bool swaps = commutative<Op> && std::is_arithmetic_v<T>;
  static constexpr std::uint32_t group = 16;
  static constexpr std::uint32_t most_threads = sizeof(T) <= 128 ? 256 : group;
  static constexpr std::size_t run_length = 16;
  static constexpr std::size_t tile_size = most_threads * run_length;

  struct shared {
    [[nodiscard]] HAWSER_DEVICE_FN T* of_threads() noexcept { return reinterpret_cast<T*>(bytes); }
    [[nodiscard]] HAWSER_DEVICE_FN T* of_groups() noexcept { return of_threads() + most_threads; }
    [[nodiscard]] HAWSER_DEVICE_FN T& total() noexcept { return of_groups()[most_threads / group]; }

    alignas(T) unsigned char bytes[(most_threads + (most_threads / group) + 1) * sizeof(T)];
  };

  [[nodiscard]] HAWSER_DEVICE_FN std::uint32_t phases() const noexcept { return 3 * tiles; }

  HAWSER_DEVICE_FN void operator()(const position& at, std::uint32_t phase, shared& memory) const {
    const std::size_t thread = at.x.thread;
    const std::uint32_t tile = phase / 3;
    const std::size_t step = swaps ? 1 : run_length;  // from one thread's first term to the next one's
    const std::size_t first = ((std::size_t{at.x.block} * tiles) + tile) * most_threads * step;
    const std::size_t busy = first < count ? least(most_threads, ((count - first - 1) / step) + 1) : 0;

    if (phase % 3 == 0) {
      if (thread < busy) memory.of_threads()[thread] = fold_own(first + (thread * step));
    } else if (phase % 3 == 1) {
      const stored_terms<T> values{memory.of_threads()};
      if (const std::size_t begin = thread * group; begin < busy)
        memory.of_groups()[thread] = fold(values, begin, least(busy, begin + group), 1);
    } else if (thread == 0) {
      if (tile == 0 && has_init) memory.total() = init;
      if (busy != 0) {
        const T sum = fold(stored_terms<T>{memory.of_groups()}, 0, (busy + group - 1) / group, 1);
        memory.total() = tile == 0 && !has_init ? sum : combine<T>(op, memory.total(), sum);
      }
      if (tile + 1 == tiles) results[at.x.block] = memory.total();
    }
  }

  [[nodiscard]] HAWSER_DEVICE_FN static std::size_t least(std::size_t a, std::size_t b) noexcept {
    return a < b ? a : b;
  }

  [[nodiscard]] HAWSER_DEVICE_FN T fold_own(std::size_t begin) const {
    if constexpr (swaps) {
      return fold(terms, begin, count, std::size_t{blocks} * most_threads);
    } else {
      return fold(terms, begin, begin + least(run_length, count - begin), 1);
    }
  }

  /// Four terms are fetched at a time, so that their loads overlap.
  template <class Source>
  [[nodiscard]] HAWSER_DEVICE_FN T fold(const Source& source, std::size_t begin, std::size_t end,
                                        std::size_t stride) const {
    T sum = static_cast<T>(source(begin));
    std::size_t i = begin + stride;
    for (; i + (3 * stride) < end; i += 4 * stride) {
      const T a = static_cast<T>(source(i));
      const T b = static_cast<T>(source(i + stride));
      const T c = static_cast<T>(source(i + (2 * stride)));
      const T d = static_cast<T>(source(i + (3 * stride)));
      sum = combine<T>(op, sum, combine<T>(op, combine<T>(op, a, b), combine<T>(op, c, d)));
    }
    for (; i < end; i += stride) sum = combine<T>(op, sum, static_cast<T>(source(i)));
    return sum;
  }

  /// Shares the terms among at most `most` blocks, so that each has some unless there are none.
  void plan(std::size_t most) noexcept {
    const std::size_t all = std::max<std::size_t>(divide_up(count, tile_size), 1);
    const std::size_t each = divide_up(all, most);
    blocks = static_cast<std::uint32_t>(swaps ? std::min(all, most) : divide_up(all, each));
    tiles = static_cast<std::uint32_t>(swaps ? 1 : each);
  }

  Terms terms;
  Op op;
  T init;
  T* results = nullptr;
  std::size_t count = 0;
  std::uint32_t blocks = 1;
  std::uint32_t tiles = 1;  ///< For each block.
  bool has_init = true;
};

/// The plan for a reduction. `scratch` may be null if there is one tile at most.
template <class T, class Op, class Terms>
class reduce_plan {
 public:
  using first_pass = reduce_body<T, Op, Terms>;
  using second_pass = reduce_body<T, Op, stored_terms<T>>;

  reduce_plan(const first_pass& whole, T* scratch, const card& facts) : first_{whole}, result_{whole.results} {
    constexpr std::size_t blocks_per_processor = 32;
    first_.plan(std::min(scratch_size / sizeof(T), blocks_per_processor * facts.processors));
    if (is_surely_one_grid()) return;
    first_.results = scratch;
    first_.has_init = false;
  }

  template <class Visit>
  static void for_each_body(Visit visit) {
    visit(std::type_identity<first_pass>{});
    visit(std::type_identity<second_pass>{});
  }

  [[nodiscard]] bool is_surely_one_grid() const noexcept { return first_.blocks == 1; }

  template <class Issue>
  void for_each_grid(const Issue& issue) {
    const sizes threads{first_pass::most_threads, 1, 1};
    issue(first_, sizes{first_.blocks, 1, 1}, threads, 0U);
    if (is_surely_one_grid()) return;
    second_pass second{{first_.results}, first_.op, first_.init, result_, first_.blocks};
    second.plan(1);
    issue(second, sizes{1, 1, 1}, threads, 0U);
  }

 private:
  first_pass first_;
  T* result_;
};

}  // namespace hawser::detail::gpu

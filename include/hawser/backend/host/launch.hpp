#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <type_traits>

#include <hawser/backend/host/team.hpp>
#include <hawser/backend/host/vectorize.hpp>

namespace hawser::detail::host {

/// A small kernel is copied into the loop, where the compiler can see that its own stores leave the arguments alone.
template <class Kernel>
using loop_local = std::conditional_t<std::is_trivially_copy_constructible_v<Kernel> && sizeof(Kernel) <= 256,
                                      const Kernel, const Kernel&>;

/// The indices of a launch, numbered row by row.
template <std::size_t Rank>
struct index_space {
  [[nodiscard]] std::size_t size() const noexcept {
    std::size_t product = 1;
    for (const std::size_t each : extents) product *= each;
    return product;
  }

  /// Calls `row(first_x, last_x, y, z)`, with as many of y and z as there are, to cover the numbers [begin, end).
  template <class Row>
  void for_each_row(std::size_t begin, std::size_t end, const Row& row) const {
    if constexpr (Rank == 1) {
      row(begin, end);
    } else {
      const std::size_t width = extents[0];
      std::size_t x = begin % width;
      for (std::size_t line = begin / width, left = end - begin; left != 0; ++line, x = 0) {
        const std::size_t count = std::min(left, width - x);
        if constexpr (Rank == 2) {
          row(x, x + count, line);
        } else {
          row(x, x + count, line % extents[1], line / extents[1]);
        }
        left -= count;
      }
    }
  }

  std::array<std::size_t, Rank> extents;
};

template <std::size_t Rank, class Kernel>
struct launch_task {
  void operator()(team& threads) const {
    const std::size_t count = space.size();
    if (count == 0) return;
    if (count == 1)
      return space.for_each_row(0, 1, [this](std::size_t x, std::size_t, auto... yz) { kernel(x, yz...); });
    run_many(threads, count);
  }

  /// Out of line, so that a launch of one index needs no stack frame.
  [[gnu::noinline]] void run_many(team& threads, std::size_t count) const {
    threads.run(count, [this](std::size_t begin, std::size_t end) { run_part(begin, end); });
  }

  /// Runs the indices with the numbers [begin, end).
  void run_part(std::size_t begin, std::size_t end) const {
    const auto loop = [this](std::size_t from, std::size_t to) {
      loop_local<Kernel> local = kernel;
      space.for_each_row(from, to, [&local](std::size_t first, std::size_t last, auto... yz) {
        for_each_independent(first, last, [&](std::size_t x) { local(x, yz...); });
      });
    };
    run_vectorized<takes_wide_vectors<decltype(kernel.function)>>(loop, begin, end);
  }

  index_space<Rank> space;
  Kernel kernel;
};

}  // namespace hawser::detail::host

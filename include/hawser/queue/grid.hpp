#pragma once

#include <array>
#include <concepts>
#include <cstdint>
#include <source_location>
#include <utility>

#include <hawser/base/error.hpp>

namespace hawser {
namespace detail {

/// A size from any integer type, which a GPU takes in 32 bits.
struct grid_size {
  template <std::integral Integer>
  constexpr grid_size(Integer number) : value{static_cast<std::uint32_t>(number)} {
    if (!std::in_range<std::uint32_t>(number)) {
      throw_error(errc::invalid_argument, "grid: the size ", number, " is not from 0 to ", UINT32_MAX);
    }
  }

  std::uint32_t value;
};

/// One size, two or three in braces, or a vendor's `dim3`.
struct grid_sizes {
  constexpr grid_sizes(std::integral auto x) : grid_sizes{x, 1} {}
  constexpr grid_sizes(grid_size x, grid_size y, grid_size z = 1) noexcept : values{x.value, y.value, z.value} {}

  template <class Dim3>
    requires requires(const Dim3& sizes) { sizes.x + sizes.y + sizes.z; }
  constexpr grid_sizes(const Dim3& sizes) : grid_sizes{sizes.x, sizes.y, sizes.z} {}

  std::array<std::uint32_t, 3> values;
};

}  // namespace detail

/// The shape of a compiled kernel's launch: `grid{blocks, threads}`, or `grid{{8, 8}, {16, 16}, shared_bytes}`.
///
/// It also notes the line that it was written on. There may be no blocks, but a block has threads. A size that is
/// negative or beyond 32 bits throws `errc::invalid_argument`.
class grid {
 public:
  using sizes = std::array<std::uint32_t, 3>;  ///< Sizes along x, y and z.

  /// A grid of blocks, each with that many threads and that much dynamic shared memory.
  constexpr grid(detail::grid_sizes blocks, detail::grid_sizes threads, detail::grid_size shared_bytes = 0,
                 std::source_location where = std::source_location::current())
      : blocks_{blocks.values}, threads_{threads.values}, shared_bytes_{shared_bytes.value}, where_{where} {
    if (has_zero(threads_)) {
      detail::throw_error(errc::invalid_argument, "grid: a block of ", threads_[0], " x ", threads_[1], " x ",
                          threads_[2], " threads has none");
    }
  }

  /// The number of blocks along each axis.
  [[nodiscard]] constexpr const sizes& blocks() const noexcept { return blocks_; }

  /// The number of threads in a block, along each axis.
  [[nodiscard]] constexpr const sizes& threads() const noexcept { return threads_; }

  /// What each block gets beyond the shared memory that the kernel declares.
  [[nodiscard]] constexpr std::uint32_t shared_bytes() const noexcept { return shared_bytes_; }

  /// Whether there are no blocks.
  [[nodiscard]] constexpr bool empty() const noexcept { return has_zero(blocks_); }

  /// The line that made the grid, which a launch reports as its own.
  [[nodiscard]] constexpr std::source_location where() const noexcept { return where_; }

 private:
  static constexpr bool has_zero(const sizes& all) noexcept { return all[0] == 0 || all[1] == 0 || all[2] == 0; }

  sizes blocks_;
  sizes threads_;
  std::uint32_t shared_bytes_;
  std::source_location where_;
};

}  // namespace hawser

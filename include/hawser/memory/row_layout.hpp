#pragma once

#include <cstddef>

#include <hawser/config.hpp>

namespace hawser {

/// For authors of backends: where the bytes of a view lie, from its first one. Its rows rise, and do not overlap. A
/// buffer is one row.
struct row_layout {
  /// The rows of all planes together.
  [[nodiscard]] constexpr std::size_t count_rows() const noexcept { return rows * planes; }

  /// The bytes of the rows, without the gaps.
  [[nodiscard]] constexpr std::size_t size_bytes() const noexcept { return row_bytes * count_rows(); }

  /// Where a row starts, in bytes. `row` counts through all the planes, and is below `count_rows()`.
  [[nodiscard]] constexpr std::size_t offset_of(std::size_t row) const noexcept {
    return (row / rows * plane_pitch) + (row % rows * row_pitch);
  }

  /// The number of bytes from the first to the last, with the gaps.
  [[nodiscard]] constexpr std::size_t span_bytes() const noexcept {
    return size_bytes() == 0 ? 0 : ((planes - 1) * plane_pitch) + ((rows - 1) * row_pitch) + row_bytes;
  }

  /// Whether any bytes lie between the rows.
  [[nodiscard]] constexpr bool has_gaps() const noexcept { return span_bytes() != size_bytes(); }

  /// The layout that these rows would have with no gaps.
  [[nodiscard]] constexpr row_layout packed() const noexcept {
    return {row_bytes, rows, planes, row_bytes, row_bytes * rows};
  }

  std::size_t row_bytes = 0;    ///< The length of a row.
  std::size_t rows = 1;         ///< How many rows each plane has.
  std::size_t planes = 1;       ///< How many planes there are.
  std::size_t row_pitch = 0;    ///< The bytes from the start of one row to the next.
  std::size_t plane_pitch = 0;  ///< The bytes from the start of one plane to the next.
};

}  // namespace hawser

#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include <hawser/memory/row_layout.hpp>

namespace hawser::detail {

/// What the runtimes' two-dimensional copies take. The offsets are from the start of each side.
struct rectangle {
  std::size_t to_offset;
  std::size_t to_pitch;
  std::size_t from_offset;
  std::size_t from_pitch;
  std::size_t width;
  std::size_t rows;

  /// The two halves of the same copy by way of a stage, on which it has no gaps.
  [[nodiscard]] rectangle onto_stage() const noexcept { return {0, width, from_offset, from_pitch, width, rows}; }
  [[nodiscard]] rectangle off_stage() const noexcept { return {to_offset, to_pitch, 0, width, width, rows}; }
};

/// The two sides of a copy between views of one shape, in as few planes and rows as both allow.
struct row_copy {
  row_copy(const row_layout& target, const row_layout& source) noexcept : to{target}, from{source} {
    if (!to.has_gaps() && !from.has_gaps()) {
      to = from = row_layout{.row_bytes = to.size_bytes()}.packed();
    } else if (is_one_plane(to) && is_one_plane(from)) {
      to = as_one_plane(to);
      from = as_one_plane(from);
    }
  }

  /// Calls `visit(to_offset, from_offset)` for the rows [begin, end).
  template <class Visit>
  void for_each_row(std::size_t begin, std::size_t end, Visit visit) const {
    const std::size_t to_pitch = to.row_pitch;
    const std::size_t from_pitch = from.row_pitch;
    while (begin < end) {
      const std::size_t last = std::min(end, begin - (begin % to.rows) + to.rows);
      std::size_t target = to.offset_of(begin);
      std::size_t source = from.offset_of(begin);
      for (; begin < last; ++begin, target += to_pitch, source += from_pitch) visit(target, source);
    }
  }

  template <class Visit>
  void for_each_row(Visit visit) const {
    for_each_row(0, to.count_rows(), visit);
  }

  /// Calls `visit(rectangle)` for parts of at most `most_bytes`. Only a longer row is cut, at multiples of that.
  template <class Visit>
  void for_each_rectangle(std::size_t most_bytes, Visit visit) const {
    if (to.size_bytes() == 0) return;
    const std::size_t most_rows = std::clamp<std::size_t>(most_bytes / to.row_bytes, 1, to.rows);
    for (std::size_t row = 0, rows = 0; row < to.count_rows(); row += rows) {
      rows = std::min(most_rows, to.rows - (row % to.rows));
      for (std::size_t x = 0, width = 0; x < to.row_bytes; x += width) {
        width = std::min(most_bytes, to.row_bytes - x);
        visit(rectangle{to.offset_of(row) + x, rows == 1 ? width : to.row_pitch, from.offset_of(row) + x,
                        rows == 1 ? width : from.row_pitch, width, rows});
      }
    }
  }

  /// Whether a byte is on both sides, if they start at these addresses.
  [[nodiscard]] bool overlaps(std::uint64_t target, std::uint64_t source) const noexcept {
    if (target + to.span_bytes() <= source || source + from.span_bytes() <= target) return false;
    for (std::size_t i = 0, j = 0; i < to.count_rows() && j < from.count_rows();) {
      const std::uint64_t written = target + to.offset_of(i);
      const std::uint64_t read = source + from.offset_of(j);
      if (std::max(written, read) - std::min(written, read) < to.row_bytes) return true;
      ++(written < read ? i : j);
    }
    return false;
  }

  row_layout to;
  row_layout from;

 private:
  static bool is_one_plane(const row_layout& side) noexcept {
    return side.rows == 1 || side.planes == 1 || side.plane_pitch == side.rows * side.row_pitch;
  }

  static row_layout as_one_plane(const row_layout& side) noexcept {
    return {.row_bytes = side.row_bytes,
            .rows = side.count_rows(),
            .row_pitch = side.rows == 1 ? side.plane_pitch : side.row_pitch};
  }
};

}  // namespace hawser::detail

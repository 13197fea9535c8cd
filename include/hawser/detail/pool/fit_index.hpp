#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>

#include <hawser/detail/cache_syncs.hpp>
#include <hawser/detail/pool/segment.hpp>

namespace hawser::detail::pooling {

/// Finds the exact best fit among free segments, whose sizes are multiples of `longest_line`.
///
/// Each power of two is split into 64 bins, and two levels of bitmaps lead to the next bin that has anything. A bin is
/// a tree, which mostly has one node: the search takes constant time as a rule, and logarithmic time at worst.
class fit_index {
 public:
  void insert(segment& free) noexcept {
    const std::size_t bin = bin_of(free.size);
    if (bins_[bin].empty()) {
      bins_[bin].push_back(free);
      rows_[bin / width] |= bit(bin % width);
      summary_ |= bit(bin / width);
    } else {
      bins_[bin].insert(free);
    }
  }

  /// Before its size changes.
  void erase(segment& free) noexcept {
    const std::size_t bin = bin_of(free.size);
    size_order& tree = bins_[bin];
    if (&*tree.begin() != &*tree.rbegin()) {
      tree.erase(size_order::s_iterator_to(free));
      return;
    }
    tree.clear();
    rows_[bin / width] &= ~bit(bin % width);
    if (rows_[bin / width] == 0) summary_ &= ~bit(bin / width);
  }

  /// Null if none has `size` bytes.
  [[nodiscard]] segment* find(std::size_t size) noexcept {
    const std::size_t bin = bin_of(size);
    if (segment* const found = best_fit(bins_[bin], size)) return found;
    std::size_t row = bin / width;
    std::uint64_t larger = above(rows_[row], bin % width);
    if (larger == 0) {
      const std::uint64_t later_rows = above(summary_, row);
      if (later_rows == 0) return nullptr;
      row = lowest(later_rows);
      larger = rows_[row];
    }
    return &*bins_[(row * width) + lowest(larger)].begin();
  }

 private:
  static constexpr std::size_t width = 64;

  /// The last bin takes everything from about 256 GiB on.
  static constexpr std::size_t height = 26;

  static constexpr std::uint64_t bit(std::size_t index) noexcept { return std::uint64_t{1} << index; }
  static constexpr std::uint64_t above(std::uint64_t bits, std::size_t index) noexcept {
    return bits & (~std::uint64_t{1} << index);
  }
  static constexpr std::size_t lowest(std::uint64_t bits) noexcept {
    return static_cast<std::size_t>(std::countr_zero(bits));
  }

  /// Like a floating-point number with six bits after the point.
  static constexpr std::size_t bin_of(std::size_t size) noexcept {
    const std::size_t lines = size / longest_line;
    const auto shift = static_cast<std::size_t>(std::countl_zero(width) - std::countl_zero(lines | width));
    return std::min((shift * width) + (lines >> shift), (width * height) - 1);
  }

  std::uint64_t summary_ = 0;
  std::array<std::uint64_t, height> rows_{};
  std::array<size_order, width * height> bins_;
};

}  // namespace hawser::detail::pooling

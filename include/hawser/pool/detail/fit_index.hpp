#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>

#include <hawser/memory/detail/cache_syncs.hpp>
#include <hawser/pool/detail/segment.hpp>

namespace hawser::detail::pooling {

/// Which of several small segments of one size is the best. The latest is found sooner and is more likely in a cache.
/// The lowest keeps the placement independent of the order of frees, which matters where memory is limited.
enum class tie_break : std::uint8_t { lowest, latest };

/// Finds the exact best fit among free segments, whose sizes are multiples of `longest_line`.
///
/// Each power of two is split into 64 bins, and two levels of bitmaps lead to the next bin that has anything. A bin has
/// its best segment at hand, and any others in a tree. So a call takes constant time as a rule, and logarithmic time at
/// worst.
class fit_index {
 public:
  explicit fit_index(tie_break ties) noexcept : listed_bins_{ties == tie_break::latest ? lists_.size() : 0} {}

  void insert(segment& free) noexcept {
    const std::size_t bin = bin_of(free.size);
    free.bin = static_cast<std::uint16_t>(bin);
    free.leads_others = false;
    if (bin < listed_bins_) {
      lists_[bin].push_front(free);
    } else if (best_[bin] == nullptr) {
      best_[bin] = &free;
    } else {
      insert_beside(*best_[bin], free);
    }
    rows_[bin / width] |= bit(bin % width);
    summary_ |= bit(bin / width);
  }

  void erase(const segment& free) noexcept {
    const std::size_t bin = free.bin;
    if (bin < listed_bins_) {
      lists_[bin].erase(age_order::s_iterator_to(free));
      clear_if(lists_[bin].empty(), bin);
    } else if (best_[bin] == &free && !free.leads_others) {
      best_[bin] = nullptr;
      clear_if(true, bin);
    } else {
      erase_among_others(free);
    }
  }

  /// Null if none has `size` bytes.
  [[nodiscard]] segment* find(std::size_t size) noexcept {
    const std::size_t bin = bin_of(size);
    segment* const first = first_from(bin);
    if (first == nullptr || first->size >= size) return first;
    segment* const other = first->leads_others ? best_fit(others_[bin], size) : nullptr;
    return other != nullptr ? other : first_from(bin + 1);
  }

 private:
  static constexpr std::size_t width = 64;

  /// The last bin takes everything from about 256 GiB on.
  static constexpr std::size_t height = 26;

  static constexpr std::uint64_t bit(std::size_t index) noexcept { return std::uint64_t{1} << index; }
  static constexpr std::uint64_t from(std::uint64_t bits, std::size_t index) noexcept {
    return bits & (~std::uint64_t{0} << index);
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

  [[nodiscard]] segment* first_from(std::size_t bin) noexcept {
    const std::size_t own_row = bin / width;
    const std::uint64_t in_own_row = from(rows_[own_row], bin % width);
    const std::uint64_t rows = from(summary_, own_row + (in_own_row == 0 ? 1 : 0));
    if (rows == 0) return nullptr;
    const std::size_t row = lowest(rows);
    const std::size_t found = (row * width) + lowest(in_own_row != 0 ? in_own_row : rows_[row]);
    return found < listed_bins_ ? &lists_[found].front() : best_[found];
  }

  /// With no branch, since none could be predicted.
  void clear_if(bool empty, std::size_t bin) noexcept {
    rows_[bin / width] &= ~(static_cast<std::uint64_t>(empty) << (bin % width));
    summary_ &= ~(static_cast<std::uint64_t>(rows_[bin / width] == 0) << (bin / width));
  }

  void insert_beside(segment& best, segment& free) noexcept {
    segment*& leader = best_[free.bin];
    if (free < best) {
      others_[free.bin].push_front(best);
      leader = &free;
    } else {
      others_[free.bin].insert(free);
    }
    leader->leads_others = true;
  }

  void erase_among_others(const segment& free) noexcept {
    size_order& others = others_[free.bin];
    segment*& leader = best_[free.bin];
    const segment* gone = &free;
    if (leader == gone) gone = leader = &*others.begin();
    if (&*others.begin() == &*others.rbegin()) {
      others.clear();
    } else {
      others.erase(size_order::s_iterator_to(*gone));
    }
    leader->leads_others = !others.empty();
  }

  std::uint64_t summary_ = 0;
  std::array<std::uint64_t, height + 1> rows_{};  ///< The last stays empty.
  std::array<age_order, 2 * width> lists_;        ///< For the bins that have one size each, if ties go to the latest.
  std::size_t listed_bins_;
  std::array<segment*, width * height> best_{};
  std::array<size_order, width * height> others_;
};

}  // namespace hawser::detail::pooling

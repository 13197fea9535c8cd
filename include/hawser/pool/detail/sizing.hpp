#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>

#include <hawser/base/error.hpp>
#include <hawser/memory/detail/byte_span.hpp>
#include <hawser/pool/options.hpp>

namespace hawser::detail::pooling {

/// How large a slab or a block is.
struct extent {
  std::size_t size = 0;  ///< Aligned.
  std::size_t cost = 0;  ///< What it counts for in the pool's limit and in `reserved_bytes`.
};

/// A pool's options, checked, and the sizes that follow from them.
class sizing {
 public:
  /// Without `can_split`, each block is a whole allocation. Throws `errc::invalid_argument`.
  sizing(const pool_options& options, bool can_split)
      : alignment_{checked_alignment(options)},
        block_{checked_block(options)},
        splits_{can_split && block_ == 0},
        has_limit_{block_ != 0 || options.limit_bytes != SIZE_MAX},
        limit_{block_ != 0 ? block_ * options.block_count : std::min<std::size_t>(options.limit_bytes, most_bytes)} {
    if (splits_) limit_ &= ~(alignment_ - 1);
    reserve_ = block_ != 0 ? limit_ : std::min(limit_, aligned(std::min(options.reserve_bytes, limit_)));
  }

  [[nodiscard]] std::size_t alignment() const noexcept { return alignment_; }
  [[nodiscard]] bool splits() const noexcept { return splits_; }
  [[nodiscard]] bool has_limit() const noexcept { return has_limit_; }
  [[nodiscard]] std::size_t limit() const noexcept { return limit_; }
  [[nodiscard]] std::size_t reserve() const noexcept { return reserve_; }

  /// 0 unless the blocks are fixed.
  [[nodiscard]] std::size_t block() const noexcept { return block_; }

  /// Of a block or a slab that holds `bytes`. A limit counts a whole allocation without its rounding, as it does not
  /// count the device's either, so that four times a size holds four.
  [[nodiscard]] extent extent_for(std::size_t bytes) const {
    if (splits_ || !has_limit_) [[likely]]
      return {.size = aligned(bytes), .cost = aligned(bytes)};
    if (block_ != 0 && bytes > block_)
      throw_error(errc::out_of_memory, "allocate: the pool cannot supply ", bytes, " bytes: its blocks have ", block_);
    return {.size = aligned(std::max(bytes, block_)), .cost = std::max(bytes, block_)};
  }

  /// The largest segment to give for `size`: a small request does not tie up a large allocation while a new one can be
  /// had.
  [[nodiscard]] std::size_t most_for(std::size_t size) const noexcept {
    return splits_ ? SIZE_MAX : std::max({size, 2 * size, std::size_t{4096}});
  }

  /// What a pool that has `reserved` bytes would rather grow by than by one request.
  [[nodiscard]] std::size_t growth(std::size_t reserved) const noexcept {
    return splits_ ? std::min(aligned(std::clamp(reserved / 4, least_growth, most_growth)), limit_ - reserved) : 0;
  }

 private:
  static constexpr std::size_t most_bytes = PTRDIFF_MAX;
  static constexpr std::size_t least_growth = std::size_t{2} << 20;
  static constexpr std::size_t most_growth = std::size_t{256} << 20;

  static std::size_t checked_alignment(const pool_options& options) {
    if (!std::has_single_bit(options.alignment) || options.alignment > most_growth) {
      throw_error(errc::invalid_argument, "pool: the alignment ", options.alignment, " is not a power of two up to ",
                  most_growth);
    }
    if (options.reserve_bytes > options.limit_bytes) {
      throw_error(errc::invalid_argument, "pool: reserve_bytes is ", options.reserve_bytes, ", more than the limit of ",
                  options.limit_bytes);
    }
    return std::max(options.alignment, longest_line);
  }

  static std::size_t checked_block(const pool_options& options) {
    if (options.block_bytes == 0 && options.block_count == 0) return 0;
    if (options.block_bytes == 0 || options.block_count == 0 ||
        options.block_count > most_bytes / options.block_bytes) {
      throw_error(errc::invalid_argument, "pool: there cannot be ", options.block_count, " blocks of ",
                  options.block_bytes, " bytes; give both block_count and block_bytes");
    }
    if (options.reserve_bytes != 0 || options.limit_bytes != SIZE_MAX)
      throw_error(errc::invalid_argument, "pool: fixed blocks are its reserve and its limit; leave those options out");
    return options.block_bytes;
  }

  [[nodiscard]] std::size_t aligned(std::size_t size) const noexcept {
    return (size + alignment_ - 1) & ~(alignment_ - 1);
  }

  std::size_t alignment_;
  std::size_t block_;
  bool splits_;
  bool has_limit_;
  std::size_t limit_;
  std::size_t reserve_ = 0;
};

}  // namespace hawser::detail::pooling

#pragma once

#include <array>
#include <concepts>
#include <cstddef>
#include <source_location>

#include <hawser/base/error.hpp>

namespace hawser {
namespace detail {

/// A size from any integer type, so that braces need no casts and a negative number does not become a huge one.
struct extent {
  template <std::integral Integer>
  constexpr extent(Integer number) : value{static_cast<std::size_t>(number)} {
    if constexpr (std::signed_integral<Integer>) {
      if (number < 0) throw_error(errc::invalid_argument, "range: the size ", number, " is negative");
    }
  }

  std::size_t value;
};

template <std::size_t Rank>
concept valid_rank = Rank >= 1 && Rank <= 3;

}  // namespace detail

/// The indices of a launch: `range{n}`, `range{width, height}` or `range{width, height, depth}`.
///
/// It also notes the line that it was written on, which `launch` itself cannot. A size may be zero. A negative one, or
/// a product that overflows, throws `errc::invalid_argument`.
template <std::size_t Rank>
  requires detail::valid_rank<Rank>
class range {
 public:
  static constexpr std::size_t rank = Rank;  ///< The number of dimensions.

  /// The indices from 0 up to `count`. Throws `errc::invalid_argument` for a negative size.
  explicit constexpr range(detail::extent count, std::source_location where = std::source_location::current())
    requires(Rank == 1)
      : extents_{count.value}, where_{where} {}

  /// A range in two dimensions. Throws `errc::invalid_argument` for a negative size or an overflow.
  constexpr range(detail::extent width, detail::extent height,
                  std::source_location where = std::source_location::current())
    requires(Rank == 2)
      : extents_{width.value, height.value}, where_{where} {
    check_product();
  }

  /// A range in three dimensions. Throws `errc::invalid_argument` for a negative size or an overflow.
  constexpr range(detail::extent width, detail::extent height, detail::extent depth,
                  std::source_location where = std::source_location::current())
    requires(Rank == 3)
      : extents_{width.value, height.value, depth.value}, where_{where} {
    check_product();
  }

  /// The sizes, with the one whose index changes fastest first.
  [[nodiscard]] constexpr const std::array<std::size_t, Rank>& extents() const noexcept { return extents_; }

  /// How many indices there are.
  [[nodiscard]] constexpr std::size_t size() const noexcept {
    std::size_t product = 1;
    for (const std::size_t each : extents_) product *= each;
    return product;
  }

  /// The line that made the range, which a launch reports as its own.
  [[nodiscard]] constexpr std::source_location where() const noexcept { return where_; }

 private:
  constexpr void check_product() const {
    for (const std::size_t each : extents_) {
      if (each == 0) return;
    }
    std::size_t product = 1;
    for (const std::size_t each : extents_) {
      if (each > SIZE_MAX / product) {
        detail::throw_error(errc::invalid_argument, "range: ", product, " times ", each, " indices overflow size_t");
      }
      product *= each;
    }
  }

  std::array<std::size_t, Rank> extents_;
  std::source_location where_;
};

/// Deduces one dimension.
range(detail::extent, std::source_location = {}) -> range<1>;

/// Deduces two dimensions.
range(detail::extent, detail::extent, std::source_location = {}) -> range<2>;

/// Deduces three dimensions.
range(detail::extent, detail::extent, detail::extent, std::source_location = {}) -> range<3>;

}  // namespace hawser

#pragma once

#include <concepts>
#include <cstddef>
#include <type_traits>
#include <version>

#ifdef __cpp_lib_mdspan
#include <array>
#include <mdspan>
#endif

#include <hawser/config.hpp>
#include <hawser/device/concepts.hpp>

namespace hawser {
namespace detail {

template <std::size_t Rank>
concept view_rank = Rank == 2 || Rank == 3;

}  // namespace detail

/// What a function gets for a view: a pointer that knows its shape. It owns nothing, and checks no index. The first
/// index is the fastest, and the elements of a row are neighbours.
template <buffer_element T, std::size_t Rank>
  requires detail::view_rank<Rank>
class strided {
 public:
  using element_type = T;                     ///< The type of the elements, perhaps with `const`.
  using value_type = std::remove_const_t<T>;  ///< The type of the elements, without `const`.

  static constexpr std::size_t rank = Rank;  ///< The number of dimensions.

  strided() = default;

  /// Two dimensions over memory that stays the caller's. The stride is in elements.
  HAWSER_FN constexpr strided(T* first, std::size_t width, std::size_t height, std::size_t row_stride) noexcept
    requires(Rank == 2)
      : data_{first}, extents_{width, height}, strides_{row_stride} {}

  /// Three dimensions over memory that stays the caller's. The strides are in elements.
  HAWSER_FN constexpr strided(T* first, std::size_t width, std::size_t height, std::size_t depth,
                              std::size_t row_stride, std::size_t plane_stride) noexcept
    requires(Rank == 3)
      : data_{first}, extents_{width, height, depth}, strides_{row_stride, plane_stride} {}

  /// Converts it to elements that can only be read.
  template <std::same_as<value_type> Writable>
    requires std::is_const_v<T>
  HAWSER_FN constexpr strided(const strided<Writable, Rank>& other) noexcept : data_{other.data()} {
    for (std::size_t axis = 0; axis < Rank; ++axis) extents_[axis] = other.extent(axis);
    for (std::size_t axis = 1; axis < Rank; ++axis) strides_[axis - 1] = other.stride(axis);
  }

  /// The element in column `x` of row `y`. It checks no index.
  HAWSER_FN constexpr T& operator()(std::size_t x, std::size_t y) const noexcept
    requires(Rank == 2)
  {
    return data_[(y * strides_[0]) + x];
  }

  /// The element in column `x` of row `y` of plane `z`. It checks no index.
  HAWSER_FN constexpr T& operator()(std::size_t x, std::size_t y, std::size_t z) const noexcept
    requires(Rank == 3)
  {
    return data_[(z * strides_[1]) + (y * strides_[0]) + x];
  }

  /// The first element of a row.
  [[nodiscard]] HAWSER_FN constexpr T* row(std::size_t y) const noexcept
    requires(Rank == 2)
  {
    return data_ + (y * strides_[0]);
  }

  /// The first element of a row in plane `z`.
  [[nodiscard]] HAWSER_FN constexpr T* row(std::size_t y, std::size_t z) const noexcept
    requires(Rank == 3)
  {
    return data_ + (y * strides_[0]) + (z * strides_[1]);
  }

  /// The first element.
  [[nodiscard]] HAWSER_FN constexpr T* data() const noexcept { return data_; }

  /// The number of elements along an axis.
  [[nodiscard]] HAWSER_FN constexpr std::size_t extent(std::size_t axis) const noexcept { return extents_[axis]; }

  /// How many elements apart the neighbours along an axis lie.
  [[nodiscard]] HAWSER_FN constexpr std::size_t stride(std::size_t axis) const noexcept {
    return axis == 0 ? 1 : strides_[axis - 1];
  }

#ifdef __cpp_lib_mdspan
  using mdspan = std::mdspan<T, std::dextents<std::size_t, Rank>, std::layout_stride>;

  /// Converts it to a `std::mdspan`, with the indices in the same order.
  constexpr operator mdspan() const noexcept {
    std::array<std::size_t, Rank> sizes{};
    std::array<std::size_t, Rank> steps{};
    for (std::size_t axis = 0; axis < Rank; ++axis) {
      sizes[axis] = extent(axis);
      steps[axis] = stride(axis) != 0 ? stride(axis) : 1;  // an empty view may have 0, and an mdspan may not
    }
    return {data_, typename mdspan::mapping_type{typename mdspan::extents_type{sizes}, steps}};
  }
#endif

 private:
  T* data_ = nullptr;
  // std::array has no device functions.
  std::size_t extents_[Rank]{};
  std::size_t strides_[Rank - 1]{};
};

}  // namespace hawser

#pragma once

#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>

#include <hawser/base/detail/text.hpp>
#include <hawser/base/error.hpp>
#include <hawser/memory/row_layout.hpp>
#include <hawser/memory/strided.hpp>

namespace hawser::detail {

/// A stride or an offset from any integer type, so that braces need no casts and a negative one is refused.
struct distance {
  template <std::integral Integer>
  constexpr distance(Integer number) : value{static_cast<std::size_t>(number)} {
    if constexpr (std::signed_integral<Integer>) {
      if (number < 0) throw_error(errc::out_of_range, "view: the stride or offset ", number, " is negative");
    }
  }

  std::size_t value;
};

/// Such as "640 x 480".
[[nodiscard, gnu::cold]] inline std::string text_of_sizes(std::span<const std::size_t> sizes) {
  std::string text;
  for (const std::size_t each : sizes) text += concat(text.empty() ? "" : " x ", each);
  return text;
}

/// The extents and the strides of a view, in elements. The first stride is 1.
template <std::size_t Rank>
struct view_shape {
  using sizes = std::array<std::size_t, Rank>;

  [[nodiscard]] static view_shape packed(const sizes& extents) noexcept {
    view_shape made{extents, {1}};
    for (std::size_t axis = 1; axis < Rank; ++axis) made.strides[axis] = made.strides[axis - 1] * extents[axis - 1];
    return made;
  }

  /// Returns how many elements there are from the first to the last. Throws `errc::out_of_range` if those are more
  /// than `available`, or if two rows would overlap.
  [[nodiscard]] std::size_t checked_span(std::size_t available, std::size_t element_size) const {
    for (const std::size_t each : extents) {
      if (each == 0) return 0;
    }
    std::size_t span = extents[0];
    for (std::size_t axis = 1; axis < Rank; ++axis) {
      if (strides[axis] < span) {
        throw_error(errc::out_of_range, "view: a ", axis == 1 ? "row" : "plane", " of ", span,
                    " elements does not fit in a stride of ", strides[axis]);
      }
      std::size_t last = 0;
      if (strides[axis] > PTRDIFF_MAX / element_size ||
          __builtin_mul_overflow(extents[axis] - 1, strides[axis], &last) ||
          __builtin_add_overflow(span, last, &span)) {
        refuse(available);
      }
    }
    if (span > available) refuse(available);
    return span;
  }

  [[nodiscard]] row_layout layout(std::size_t element_size) const noexcept {
    return {.row_bytes = extents[0] * element_size,
            .rows = extents[1],
            .planes = Rank == 3 ? extents.back() : 1,
            .row_pitch = strides[1] * element_size,
            .plane_pitch = Rank == 3 ? strides.back() * element_size : 0};
  }

  template <class T>
  [[nodiscard]] strided<T, Rank> at(T* first) const noexcept {
    if constexpr (Rank == 2) {
      return {first, extents[0], extents[1], strides[1]};
    } else {
      return {first, extents[0], extents[1], extents[2], strides[1], strides[2]};
    }
  }

  sizes extents{};
  sizes strides{1};

 private:
  [[noreturn]] void refuse(std::size_t available) const {
    throw_error(errc::out_of_range, "view: ", text_of_sizes(extents), " elements with strides of ",
                text_of_sizes(strides), " do not fit in ", available, " elements");
  }
};

}  // namespace hawser::detail

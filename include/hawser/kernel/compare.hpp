#pragma once

#include <concepts>

#include <hawser/config.hpp>

// The standard library's are host functions to nvcc. These also take values, since a GPU cannot refer to a constant of
// the host's.

namespace hawser {

/// The lesser of two values, or `a` if neither is. Kernels may call it on every backend.
template <std::totally_ordered T>
[[nodiscard]] HAWSER_FN constexpr T min(T a, T b) {
  return b < a ? b : a;
}

/// The greater of two values, or `a` if neither is. Kernels may call it on every backend.
template <std::totally_ordered T>
[[nodiscard]] HAWSER_FN constexpr T max(T a, T b) {
  return a < b ? b : a;
}

/// The value, or the nearer bound if it lies outside them.
template <std::totally_ordered T>
[[nodiscard]] HAWSER_FN constexpr T clamp(T value, T low, T high) {
  return hawser::min(hawser::max(value, low), high);
}

/// `min` as an operation for `reduce`. If a term is a NaN, the result is one of the terms or `init`.
struct minimum {
  static constexpr bool commutative = true;   ///< A reduction may swap the operands.
  static constexpr bool wide_vectors = true;  ///< The host may build it for AVX2.

  /// The lesser of the two.
  template <std::totally_ordered T>
  HAWSER_FN constexpr T operator()(T a, T b) const {
    return hawser::min(a, b);
  }
};

/// `max` as an operation for `reduce`. If a term is a NaN, the result is one of the terms or `init`.
struct maximum {
  static constexpr bool commutative = true;   ///< A reduction may swap the operands.
  static constexpr bool wide_vectors = true;  ///< The host may build it for AVX2.

  /// The greater of the two.
  template <std::totally_ordered T>
  HAWSER_FN constexpr T operator()(T a, T b) const {
    return hawser::max(a, b);
  }
};

}  // namespace hawser

#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <stdexcept>
#include <string>
#include <type_traits>

namespace gfx90a {

using u8 = std::uint8_t;
using u16 = std::uint16_t;
using u32 = std::uint32_t;
using u64 = std::uint64_t;
using i8 = std::int8_t;
using i16 = std::int16_t;
using i32 = std::int32_t;
using i64 = std::int64_t;

inline constexpr u32 wave_size = 64;
inline constexpr u64 all_lanes = ~u64{0};

/// A value for each work-item of a wave.
template <class T>
using lanes = std::array<T, wave_size>;

/// The kernel did something wrong, such as to trap or to overflow its stack.
struct trap : std::runtime_error {
  using runtime_error::runtime_error;
};

/// The kernel may be right, but uses something that is not modelled.
struct refusal : std::runtime_error {
  explicit refusal(const std::string& what) : runtime_error{what + " is not modelled"} {}
};

[[nodiscard]] constexpr bool bit(u64 bits, u32 place) { return ((bits >> place) & 1U) != 0; }

/// `width` bits from `place` up, extended by the sign if `T` has one. `place` is below the width of `T`.
template <class T>
[[nodiscard]] constexpr T field(T bits, u32 place, u32 width) {
  constexpr u32 all = sizeof(T) * 8;
  if (width == 0) return 0;
  if (place + width >= all) return bits >> place;
  return static_cast<T>(bits << (all - place - width)) >> (all - width);
}

[[nodiscard]] constexpr u32 reversed(u32 bits) {
  u32 result = 0;
  for (u32 place = 0; place < 32; ++place) result |= ((bits >> place) & 1U) << (31 - place);
  return result;
}

/// How many bits come before the first that is set, from either end; all ones if none is.
template <class T>
[[nodiscard]] constexpr u32 zeros_above(T bits) {
  return bits != 0 ? static_cast<u32>(std::countl_zero(bits)) : ~0U;
}

template <class T>
[[nodiscard]] constexpr u32 zeros_below(T bits) {
  return bits != 0 ? static_cast<u32>(std::countr_zero(bits)) : ~0U;
}

/// What a `T` takes of the registers: one, or a pair.
template <class T>
using bits_of = std::conditional_t<sizeof(T) == 8, u64, u32>;

template <class T>
[[nodiscard]] constexpr T from_bits(bits_of<T> bits) {
  if constexpr (std::is_floating_point_v<T>) {
    return std::bit_cast<T>(bits);
  } else {
    return static_cast<T>(bits);
  }
}

/// The bits above a narrow value are 0.
template <class T>
[[nodiscard]] constexpr bits_of<T> to_bits(T value) {
  if constexpr (std::is_floating_point_v<T>) {
    return std::bit_cast<bits_of<T>>(value);
  } else {
    return static_cast<std::make_unsigned_t<T>>(value);
  }
}

/// A 16-bit float is kept in the low half of a word, and computed with as a `float`.
[[nodiscard]] inline float from_half(u32 bits) {
  return static_cast<float>(std::bit_cast<_Float16>(static_cast<u16>(bits)));
}

[[nodiscard]] inline u32 to_half(float value) { return std::bit_cast<u16>(static_cast<_Float16>(value)); }

}  // namespace gfx90a

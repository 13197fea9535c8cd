#pragma once

// Reading sources and writing results, with all the modifiers that those have.

#include <type_traits>

#include "instruction.hpp"
#include "wave.hpp"

namespace gfx90a {

/// What an operand is used as, which decides the meaning of a constant.
enum class format : u8 { short_integer, integer, signed_integer, real };

template <class T>
[[nodiscard]] constexpr format format_of() {
  if (std::is_floating_point_v<T>) return format::real;
  if (sizeof(T) < 4) return format::short_integer;
  return std::is_signed_v<T> ? format::signed_integer : format::integer;
}

/// For an operand that is the same in every lane.
[[nodiscard]] u32 uniform_word(const wave& w, const operand& from, format as);
[[nodiscard]] u64 uniform_pair(const wave& w, const operand& from, format as);

[[nodiscard]] lanes<u32> read_words(const wave& w, const instruction& in, std::size_t source, format as);
[[nodiscard]] lanes<u64> read_pairs(const wave& w, const instruction& in, std::size_t source, format as);

/// The lanes that the instruction writes.
[[nodiscard]] u64 writers(const wave& w, const instruction& in);

/// They write the instruction's result, and may change `values`.
void write(wave& w, const instruction& in, lanes<u32>& values, format as = format::integer);
void write(wave& w, const instruction& in, lanes<u64>& values, format as = format::integer);

template <class T>
[[nodiscard]] T uniform(const wave& w, const operand& from) {
  if constexpr (sizeof(T) == 8) {
    return from_bits<T>(uniform_pair(w, from, format_of<T>()));
  } else {
    return from_bits<T>(uniform_word(w, from, format_of<T>()));
  }
}

/// The bits of a source that is used as a `T`.
template <class T>
[[nodiscard]] lanes<bits_of<T>> read(const wave& w, const instruction& in, std::size_t source) {
  if constexpr (sizeof(T) == 8) {
    return read_pairs(w, in, source, format_of<T>());
  } else {
    return read_words(w, in, source, format_of<T>());
  }
}

}  // namespace gfx90a

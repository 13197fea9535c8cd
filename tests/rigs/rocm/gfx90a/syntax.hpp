#pragma once

// The words of the assembly language.

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "instruction.hpp"

namespace gfx90a {

/// Splits at spaces and commas, except inside brackets.
[[nodiscard]] std::vector<std::string_view> words_of(std::string_view text);

/// Takes both ends off `word` if it has both, and returns whether it had.
bool strip(std::string_view& word, std::string_view before, std::string_view after = {});

/// A number in any base that C has, which may be negative.
[[nodiscard]] i64 number_in(std::string_view word);

/// The bits of a list such as `1,0,1`, the first lowest.
[[nodiscard]] u32 flags_in(std::string_view list);

/// Nothing if the word is no operand.
[[nodiscard]] std::optional<operand> operand_in(std::string_view word);

/// Applies a modifier of a movement. Returns false if the word is none.
[[nodiscard]] bool read_movement(std::string_view word, movement& how);

}  // namespace gfx90a

#include <array>
#include <charconv>
#include <string>
#include <utility>

#include "syntax.hpp"
#include "wave.hpp"

namespace gfx90a {
namespace {

bool starts_with_digit(std::string_view word) { return !word.empty() && word[0] >= '0' && word[0] <= '9'; }

bool is_number(std::string_view word) { return starts_with_digit(word.substr(word.starts_with('-') ? 1 : 0)); }

bool read_number(std::string_view word, operand& found) {
  if (word.find('.') != std::string_view::npos) {
    found.kind = operand::form::real;
    return std::from_chars(word.begin(), word.end(), found.real).ptr == word.end();
  }
  found.kind = word.starts_with("0x") ? operand::form::literal : operand::form::integer;
  found.number = number_in(word);
  return true;
}

bool read_register(std::string_view word, operand& found) {
  constexpr std::array<std::pair<std::string_view, u32>, 4> named{
      {{"vcc", vcc}, {"exec", exec}, {"m0", m0}, {"flat_scratch", flat_scratch}}};
  found.kind = operand::form::scalar;
  const bool is_upper = strip(word, "", "_hi");
  strip(word, "", "_lo");
  for (const auto& [name, index] : named) {
    found.index = index + (is_upper ? 1 : 0);
    if (word == name) return true;
  }
  const bool is_accumulator = strip(word, "a");
  if (is_accumulator || strip(word, "v")) {
    found.kind = operand::form::vector;
  } else if (!strip(word, "s")) {
    return false;
  }
  strip(word, "[");
  if (!starts_with_digit(word)) return false;
  found.index = static_cast<u32>(number_in(word)) + (is_accumulator ? wave::first_accumulator : 0);
  return true;
}

/// The lane that a movement takes from, given the lane, its place in its row of 16, and the modifier's number.
using route = u32 (*)(u32 lane, u32 column, u32 count);

constexpr u32 nowhere = movement::nowhere;

constexpr std::array<std::pair<std::string_view, route>, 12> routes{{
    {"row_shl:", [](u32 lane, u32 column, u32 count) { return column + count < 16 ? lane + count : nowhere; }},
    {"row_shr:", [](u32 lane, u32 column, u32 count) { return column >= count ? lane - count : nowhere; }},
    {"row_ror:", [](u32 lane, u32 column, u32 count) { return lane - column + ((column - count) % 16); }},
    {"row_newbcast:", [](u32 lane, u32 column, u32 count) { return lane - column + count; }},
    {"row_mirror", [](u32 lane, u32, u32) { return lane ^ 15U; }},
    {"row_half_mirror", [](u32 lane, u32, u32) { return lane ^ 7U; }},
    {"row_bcast:15", [](u32 lane, u32 column, u32) { return lane >= 16 ? lane - column - 1 : nowhere; }},
    {"row_bcast:31", [](u32 lane, u32, u32) { return lane >= 32 ? 31 : nowhere; }},
    {"wave_shl:1", [](u32 lane, u32, u32) { return lane < 63 ? lane + 1 : nowhere; }},
    {"wave_shr:1", [](u32 lane, u32, u32) { return lane > 0 ? lane - 1 : nowhere; }},
    {"wave_rol:1", [](u32 lane, u32, u32) { return (lane + 1) % wave_size; }},
    {"wave_ror:1", [](u32 lane, u32, u32) { return (lane - 1) % wave_size; }},
}};

/// Keeps the writers whose group, of `size` lanes and counted modulo 4, is in the mask.
void restrict_writers(movement& how, std::string_view mask, u32 size) {
  for (u32 lane = 0; lane < wave_size; ++lane) {
    if (!bit(to_bits(number_in(mask)), lane / size % 4)) how.writers &= ~(u64{1} << lane);
  }
}

}  // namespace

std::vector<std::string_view> words_of(std::string_view text) {
  std::vector<std::string_view> words;
  std::size_t begin = 0;
  int depth = 0;
  for (std::size_t end = 0; end <= text.size(); ++end) {
    const char next = end < text.size() ? text[end] : ' ';
    if (next == '(' || next == '[') ++depth;
    if (next == ')' || next == ']') --depth;
    if (depth != 0 || (next != ' ' && next != ',')) continue;
    if (end != begin) words.push_back(text.substr(begin, end - begin));
    begin = end + 1;
  }
  return words;
}

bool strip(std::string_view& word, std::string_view before, std::string_view after) {
  if (word.size() < before.size() + after.size() || !word.starts_with(before) || !word.ends_with(after)) return false;
  word = word.substr(before.size(), word.size() - before.size() - after.size());
  return true;
}

i64 number_in(std::string_view word) { return static_cast<i64>(std::stoull(std::string{word}, nullptr, 0)); }

u32 flags_in(std::string_view list) {
  u32 flags = 0;
  for (std::size_t place = 0; place < list.size(); place += 2) flags |= (list[place] == '1' ? 1U : 0U) << (place / 2);
  return flags;
}

std::optional<operand> operand_in(std::string_view word) {
  operand found;
  found.extends = strip(word, "sext(", ")");
  found.negates = strip(word, "neg(", ")") || (!is_number(word) && strip(word, "-"));
  found.absolute = strip(word, "|", "|");
  strip(word, "lit(", ")");
  if (word == "src_scc") {
    found.kind = operand::form::condition;
  } else if (word == "src_shared_base" || word == "src_private_base") {
    found.kind = operand::form::integer;
    found.number = i64{word == "src_shared_base" ? shared_aperture : private_aperture} << 32U;
  } else if (word != "off" && !(is_number(word) ? read_number(word, found) : read_register(word, found))) {
    return std::nullopt;
  }
  return found;
}

bool read_movement(std::string_view word, movement& how) {
  for (const auto& [name, from] : routes) {
    if (!strip(word, name)) continue;
    const u32 count = word.empty() ? 0 : static_cast<u32>(number_in(word));
    for (u32 lane = 0; lane < wave_size; ++lane) how.from[lane] = from(lane, lane % 16, count);
    return true;
  }
  if (strip(word, "quad_perm:[", "]")) {
    for (u32 lane = 0; lane < wave_size; ++lane)
      how.from[lane] = (lane & ~3U) + static_cast<u32>(word[std::size_t{lane} % 4 * 2] - '0');
  } else if (strip(word, "row_mask:")) {
    restrict_writers(how, word, 16);
  } else if (strip(word, "bank_mask:")) {
    restrict_writers(how, word, 4);
  } else if (word.starts_with("bound_ctrl:")) {  // releases of LLVM differ in the number that they print
    how.zero_fills = true;
  } else {
    return false;
  }
  return true;
}

}  // namespace gfx90a

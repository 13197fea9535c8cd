#pragma once

#include <array>
#include <bit>
#include <charconv>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include <hawser/config.hpp>

// Nothing here looks at a locale.

namespace hawser::detail::monitoring {

/// For a number that is finite, and below 10^30.
[[nodiscard]] inline std::string decimal(double number, int places) {
  std::array<char, 64> digits{};
  return {digits.data(),
          std::to_chars(digits.data(), digits.data() + digits.size(), number, std::chars_format::fixed, places).ptr};
}

/// The character of UTF-8 at the start of `text`, and its length. A byte that starts none is one U+FFFD.
[[nodiscard]] inline std::pair<char32_t, std::size_t> first_character(std::string_view text) noexcept {
  constexpr std::pair<char32_t, std::size_t> invalid{0xFFFD, 1};
  constexpr std::array<char32_t, 5> least{0, 0, 0x80, 0x800, 0x10000};
  const auto lead = static_cast<unsigned char>(text.front());
  const auto size = static_cast<std::size_t>(std::countl_one(lead));
  if (size == 0) return {lead, 1};
  if (size == 1 || size >= least.size() || size > text.size()) return invalid;
  char32_t code = lead & (0x7FU >> size);
  for (const char each : text.substr(1, size - 1)) {
    if ((static_cast<unsigned char>(each) & 0xC0U) != 0x80U) return invalid;
    code = (code << 6U) | (static_cast<unsigned char>(each) & 0x3FU);
  }
  if (code < least[size] || code > 0x10FFFF || (code >= 0xD800 && code <= 0xDFFF)) return invalid;
  return {code, size};
}

/// Whether `text` starts as the end of a script or a comment does in a web page.
[[nodiscard]] constexpr bool starts_markup(std::string_view text) noexcept {
  return text.starts_with("</") || text.starts_with("<!");
}

/// Whether `text` is ASCII that `json_string` would only put in quotes.
[[nodiscard]] constexpr bool is_plain(std::string_view text) noexcept {
  for (; !text.empty(); text.remove_prefix(1)) {
    const char each = text.front();
    if (each < ' ' || each > '~' || each == '"' || each == '\\' || (each == '<' && starts_markup(text))) return false;
  }
  return true;
}

/// Any bytes as a JSON string that is also safe in a terminal or a web page.
[[nodiscard]] inline std::string json_string(std::string_view text) {
  constexpr std::string_view digits = "0123456789abcdef";
  std::string result = "\"";
  while (!text.empty()) {
    const auto [code, size] = first_character(text);
    const bool control = code < 0x20 || (code >= 0x7F && code < 0xA0) || code == 0x2028 || code == 0x2029;
    if (control || code == 0xFFFD || starts_markup(text)) {
      result +=
          {'\\', 'u', digits[code >> 12U], digits[(code >> 8U) & 15U], digits[(code >> 4U) & 15U], digits[code & 15U]};
    } else {
      if (code == '"' || code == '\\') result += '\\';
      result += text.substr(0, size);
    }
    text.remove_prefix(size);
  }
  return result + '"';
}

/// Builds the text of an object, a member at a time.
class json_object {
 public:
  /// `value` is JSON already.
  json_object& raw(std::string_view key, std::string_view value) {
    text_.append(text_.empty() ? "{\"" : ",\"").append(key).append("\":").append(value);
    return *this;
  }

  json_object& add(std::string_view key, std::string_view value) { return raw(key, json_string(value)); }
  json_object& add(std::string_view key, const json_object& value) { return raw(key, value.text()); }
  json_object& add(std::string_view key, std::floating_point auto value) { return raw(key, decimal(value, 6)); }

  template <std::integral Number>
  json_object& add(std::string_view key, Number value) {
    if constexpr (std::same_as<Number, bool>) {
      return raw(key, value ? "true" : "false");
    } else {
      return raw(key, std::to_string(value));
    }
  }

  /// What is absent gets no member.
  template <class T>
  json_object& add(std::string_view key, const std::optional<T>& value) {
    return value ? add(key, *value) : *this;
  }

  /// An array of `convert(item)`.
  template <class Items, class Convert>
  json_object& add_each(std::string_view key, const Items& items, Convert convert) {
    std::string list = "[";
    for (const auto& each : items) list.append(list.size() == 1 ? "" : ",").append(convert(each).text());
    return raw(key, list + ']');
  }

  [[nodiscard]] std::string text() const { return text_.empty() ? "{}" : text_ + '}'; }

 private:
  std::string text_;
};

}  // namespace hawser::detail::monitoring

#pragma once

#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <string>
#include <string_view>

#include <hawser/config.hpp>

namespace hawser::detail {

inline void append(std::string& text, std::string_view part) { text += part; }

void append(std::string& text, std::integral auto number) { text += std::to_string(number); }

struct hexadecimal {
  std::uint64_t value;
};

inline void append(std::string& text, hexadecimal number) {
  std::array<char, 20> digits{};
  std::snprintf(digits.data(), digits.size(), "0x%llx", static_cast<unsigned long long>(number.value));
  text += digits.data();
}

/// Joins strings and integers, whatever the locale.
template <class... Parts>
[[nodiscard]] std::string concat(const Parts&... parts) {
  std::string text;
  (detail::append(text, parts), ...);
  return text;
}

/// A peer's text, made fit for a message.
[[nodiscard]] inline std::string printable(std::string_view text) {
  constexpr std::size_t longest = 80;
  std::string result{text.substr(0, longest)};
  for (char& each : result) each = each >= ' ' && each <= '~' ? each : '?';
  return result;
}

/// The compiler's spelling of `T`, in static storage. GCC spells a lambda with all that encloses it, which in a
/// template runs to kilobytes, so a long one is cut to the lambda itself.
template <class T>
[[nodiscard]] constexpr auto type_name() noexcept {
  constexpr std::string_view signature = __PRETTY_FUNCTION__;  // ends in "T = <name>]"
  constexpr std::string_view lead = "T = ";
  constexpr std::size_t start = signature.find(lead) + lead.size();
  constexpr std::string_view name = signature.substr(start, signature.size() - start - 1);
  constexpr std::size_t longest = 100;
  constexpr std::size_t lambda = name.rfind("::<lambda(");
  return name.size() > longest && name.ends_with(")>") && lambda != std::string_view::npos ? name.substr(lambda + 2)
                                                                                           : name;
}

}  // namespace hawser::detail

#pragma once

#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <initializer_list>
#include <string>
#include <string_view>

#include <hawser/config.hpp>

namespace hawser::detail {

struct hexadecimal {
  std::uint64_t value;
};

/// A borrowed string, or a number. Messages are lists of these, so that one function puts them all together.
class text_part {
 public:
  text_part(std::string_view text) noexcept : text_{text} {}
  text_part(const std::string& text) noexcept : text_{text} {}
  text_part(const char* text) noexcept : text_{text} {}
  text_part(hexadecimal number) noexcept : form_{form::hexadecimal}, number_{number.value} {}

  template <std::integral Integer>
  text_part(Integer number) noexcept
      : form_{std::signed_integral<Integer> ? form::with_sign : form::decimal},
        number_{static_cast<unsigned long long>(number)} {}

  void append_to(std::string& text) const {
    std::array<char, 24> digits{};
    switch (form_) {
      case form::text: text.append(text_); return;
      case form::decimal: std::snprintf(digits.data(), digits.size(), "%llu", number_); break;
      case form::with_sign: std::snprintf(digits.data(), digits.size(), "%lld", static_cast<long long>(number_)); break;
      case form::hexadecimal: std::snprintf(digits.data(), digits.size(), "0x%llx", number_); break;
    }
    text.append(digits.data());
  }

 private:
  enum class form : std::uint8_t { text, decimal, with_sign, hexadecimal };

  form form_ = form::text;
  std::string_view text_;
  unsigned long long number_ = 0;
};

[[nodiscard, gnu::cold, gnu::noinline]] inline std::string join(std::initializer_list<text_part> parts) {
  std::string text;
  for (const text_part& each : parts) each.append_to(text);
  return text;
}

/// Joins strings and integers, whatever the locale.
template <class... Parts>
[[nodiscard]] std::string concat(const Parts&... parts) {
  return join({parts...});
}

/// A peer's text, made fit for a message.
[[nodiscard]] inline std::string printable(std::string_view text) {
  constexpr std::size_t longest = 80;
  std::string result{text.substr(0, longest)};
  for (char& each : result) each = each >= ' ' && each <= '~' ? each : '?';
  return result;
}

/// The part of a compiler's spelling of a type that is a lambda's own, without what encloses it. Empty if the type is
/// no lambda.
[[nodiscard]] constexpr std::string_view lambda_in(std::string_view type) noexcept {
  if (type.starts_with("(lambda at ")) return type;  // Clang's
  if (!type.ends_with(")>")) return {};
  if (const std::size_t scope = type.rfind("::<lambda("); scope != std::string_view::npos)
    return type.substr(scope + 2);
  return type.starts_with("<lambda(") ? type : std::string_view{};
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
  constexpr std::string_view lambda = name.size() > longest ? lambda_in(name) : std::string_view{};
  return lambda.empty() ? name : lambda;
}

}  // namespace hawser::detail

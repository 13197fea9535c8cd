#pragma once

#include <cstdint>
#include <exception>
#include <string>
#include <string_view>
#include <system_error>

#include <hawser/base/error.hpp>

namespace hawser::detail {

/// An exception, as far as one can cross processes.
struct portable_failure {
  enum class domain : std::uint8_t { hawser = 1, generic = 2, system = 3 };

  /// The text lives as long as `failure` does.
  [[nodiscard]] static portable_failure of(const std::exception_ptr& failure) noexcept {
    try {
      std::rethrow_exception(failure);
    } catch (const std::system_error& cause) {
      return of(cause);
    } catch (const std::exception& cause) {
      return {.text = cause.what()};
    } catch (...) {
      return {.text = "an exception that is not a std::exception"};
    }
  }

  /// Takes any values, since they come from a peer. Gives `std::bad_alloc` if there is no memory for the text.
  [[nodiscard]] std::exception_ptr to_exception() const noexcept {
    try {
      const std::string message{text.empty() ? "hawser: another process failed the signal" : text};
      if (category == domain::generic) throw std::system_error{code, std::generic_category(), message};
      if (category == domain::system) throw std::system_error{code, std::system_category(), message};
      throw error{category == domain::hawser && code > 0 ? static_cast<errc>(code) : errc::peer_failed, message};
    } catch (...) {
      return std::current_exception();
    }
  }

  domain category = domain::hawser;
  std::int32_t code = static_cast<std::int32_t>(errc::peer_failed);
  std::string_view text;

 private:
  static portable_failure of(const std::system_error& cause) noexcept {
    const std::error_category& source = cause.code().category();
    const auto with = [&cause](domain known) {
      return portable_failure{.category = known, .code = cause.code().value(), .text = without_code(cause)};
    };
    if (source == error_category()) return with(domain::hawser);
    if (source == std::generic_category()) return with(domain::generic);
    if (source == std::system_category()) return with(domain::system);
    return {.text = cause.what()};
  }

  /// `what()` ends in the code's own message, which the other side adds again.
  static std::string_view without_code(const std::system_error& cause) noexcept {
    const std::string_view whole = cause.what();
    try {
      const std::string tail = concat(": ", cause.code().message());
      return whole.ends_with(tail) ? whole.substr(0, whole.size() - tail.size()) : whole;
    } catch (const std::exception&) {
      return whole;
    }
  }
};

}  // namespace hawser::detail

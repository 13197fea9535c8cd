#pragma once

#include <cstddef>
#include <cstdint>

#include <hawser/config.hpp>

namespace hawser::detail {

/// The longest cache line that a sync works on, on any CPU that is not coherent with its devices.
inline constexpr std::size_t longest_line = 128;

/// The bytes from `begin` up to `end`, as an access record counts them.
struct byte_span {
  [[nodiscard]] bool overlaps(byte_span other) const noexcept { return begin < other.end && other.begin < end; }
  [[nodiscard]] bool contains(byte_span other) const noexcept { return begin <= other.begin && other.end <= end; }

  /// The cache lines that they touch.
  [[nodiscard]] byte_span lines() const noexcept {
    constexpr std::uint64_t within_a_line = longest_line - 1;
    return {.begin = begin & ~within_a_line, .end = (end + within_a_line) & ~within_a_line};
  }

  friend bool operator==(byte_span, byte_span) noexcept = default;

  std::uint64_t begin = 0;
  std::uint64_t end = 0;
};

}  // namespace hawser::detail

#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>

#include <hawser/base/detail/address.hpp>
#include <hawser/device/concepts.hpp>

namespace hawser::detail::checked {

[[nodiscard]] constexpr std::size_t end_of(byte_range range) noexcept { return range.offset + range.size; }

/// Empty if `end` is not above `begin`.
[[nodiscard]] constexpr byte_range between(std::size_t begin, std::size_t end) noexcept {
  return {.offset = begin, .size = std::max(begin, end) - begin};
}

[[nodiscard]] constexpr byte_range common(byte_range a, byte_range b) noexcept {
  return between(std::max(a.offset, b.offset), std::min(end_of(a), end_of(b)));
}

[[nodiscard]] constexpr bool overlap(byte_range a, byte_range b) noexcept { return common(a, b).size != 0; }

/// From the first byte of `range` at which the two differ to the last; empty if there is none.
[[nodiscard]] inline byte_range difference(const std::byte* a, const std::byte* b, byte_range range) noexcept {
  constexpr std::size_t stride = 256;
  if (range.size == 0 || std::memcmp(a + range.offset, b + range.offset, range.size) == 0) return {};
  std::size_t begin = range.offset;
  std::size_t end = end_of(range);
  while (end - begin > stride && std::memcmp(a + begin, b + begin, stride) == 0) begin += stride;
  while (end - begin > stride && std::memcmp(a + end - stride, b + end - stride, stride) == 0) end -= stride;
  while (begin != end && a[begin] == b[begin]) ++begin;
  while (begin != end && a[end - 1] == b[end - 1]) --end;
  return between(begin, end);
}

/// What memory holds until it is written: a NaN as a `float` and as a `double`, and an unlikely integer.
inline constexpr auto poison = std::bit_cast<std::array<std::byte, 4>>(std::uint32_t{0x7FF5DEAD});

inline void fill_with_poison(std::byte* start, byte_range range) noexcept {
  std::byte* const first = start + range.offset;
  std::size_t done = std::min(range.size, poison.size());
  for (std::size_t i = 0; i < done; ++i) first[i] = poison[(range.offset + i) % poison.size()];
  for (; done < range.size; done *= 2) std::memcpy(first + done, first, std::min(done, range.size - done));
}

/// From the first word of `range` that is still poison to the last. The words at its ends may be partial.
[[nodiscard]] inline byte_range poisoned(const std::byte* start, byte_range range) noexcept {
  byte_range found;
  for (std::size_t at = range.offset, next = 0; at != end_of(range); at = next) {
    next = std::min(round_up(at + 1, poison.size()), end_of(range));
    if (start[at] != poison[at % poison.size()] || std::memcmp(start + at, &poison[at % poison.size()], next - at) != 0)
      continue;
    // A stray byte or two that match prove nothing beside words that have been written.
    if (next - at == poison.size() || found.size != 0 || range.size < 2 * poison.size())
      found = between(found.size != 0 ? found.offset : at, next);
  }
  return found;
}

/// From the first run of poison in `range` that has `least` bytes or more, to the last.
[[nodiscard]] inline byte_range poisoned_runs(const std::byte* start, byte_range range, std::size_t least) noexcept {
  byte_range found;
  for (std::size_t at = range.offset; at != end_of(range);) {
    const void* const next = std::memchr(start + at, std::to_integer<int>(poison[0]), end_of(range) - at);
    if (next == nullptr) break;
    auto begin = static_cast<std::size_t>(static_cast<const std::byte*>(next) - start);
    std::size_t end = begin;
    while (end != end_of(range) && start[end] == poison[end % poison.size()]) ++end;
    while (end != begin && begin != at && start[begin - 1] == poison[(begin - 1) % poison.size()]) --begin;
    if (end - begin >= least) found = between(found.size != 0 ? found.offset : begin, end);
    at = std::max(end, begin + 1);
  }
  return found;
}

}  // namespace hawser::detail::checked

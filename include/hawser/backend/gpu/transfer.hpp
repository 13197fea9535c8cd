#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>

#include <hawser/backend/gpu/api.hpp>
#include <hawser/detail/address.hpp>

// Fills of device memory, with no kernel, so that any compiler can build them.

namespace hawser::detail::gpu {

/// A longer pattern takes too many calls to spell out, and is copied from the host instead.
inline constexpr std::size_t longest_spelled_pattern = 64;

/// The shortest start of `pattern` that, repeated, gives all of it; as far as halving finds.
[[nodiscard]] inline std::span<const std::byte> period_of(std::span<const std::byte> pattern) noexcept {
  if (std::ranges::count(pattern, pattern.front()) == std::ssize(pattern)) return pattern.first(1);
  while (pattern.size() % 2 == 0 &&
         std::ranges::equal(pattern.first(pattern.size() / 2), pattern.last(pattern.size() / 2)))
    pattern = pattern.first(pattern.size() / 2);
  return pattern;
}

template <class Api, class Word>
void fill_words(std::byte* to, const std::byte* value, std::size_t size, typename Api::stream stream) {
  Word word = 0;
  std::memcpy(&word, value, sizeof word);
  check<Api>(Api::fill(to, word, size / sizeof word, stream), "fill");
}

/// Repeats the first `width` bytes of `value`, which is 1, 2 or 4 and divides the address.
template <class Api>
void fill_words(std::byte* to, const std::byte* value, std::size_t width, std::size_t size,
                typename Api::stream stream) {
  if (width == 4) return fill_words<Api, std::uint32_t>(to, value, size, stream);
  if (width == 2) return fill_words<Api, std::uint16_t>(to, value, size, stream);
  fill_words<Api, std::uint8_t>(to, value, size, stream);
}

/// Issues a fill of `size` bytes, a multiple of the pattern's. A pattern that is no word is written once and then
/// doubled. One that is too long to spell must stay valid until the stream has read it.
template <class Api>
void issue_fill(std::byte* to, std::span<const std::byte> element, std::size_t size, typename Api::stream stream) {
  const std::span pattern = period_of(element);
  std::size_t width = 4;
  while ((address_of(to) | pattern.size()) % width != 0) width /= 2;
  if (width == pattern.size()) return fill_words<Api>(to, pattern.data(), width, size, stream);

  if (pattern.size() > longest_spelled_pattern) {
    check<Api>(Api::copy(to, pattern.data(), pattern.size(), stream), "fill");
  } else {
    for (std::size_t at = 0; at < pattern.size(); at += width)
      fill_words<Api>(to + at, &pattern[at], width, width, stream);
  }
  for (std::size_t done = pattern.size(); done < size; done *= 2)
    check<Api>(Api::copy(to + done, to, std::min(done, size - done), stream), "fill");
}

}  // namespace hawser::detail::gpu

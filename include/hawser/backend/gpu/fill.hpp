#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>

#include <hawser/backend/gpu/api.hpp>
#include <hawser/base/detail/address.hpp>

namespace hawser::detail::gpu {

/// The shortest start of `pattern` that, repeated, gives all of it; as far as halving finds.
[[nodiscard]] inline std::span<const std::byte> period_of(std::span<const std::byte> pattern) noexcept {
  if (std::ranges::count(pattern, pattern.front()) == std::ssize(pattern)) return pattern.first(1);
  for (std::size_t half = pattern.size() / 2; pattern.size() == 2 * half; half /= 2) {
    if (!std::ranges::equal(pattern.first(half), pattern.last(half))) break;
    pattern = pattern.first(half);
  }
  return pattern;
}

/// A fill of device memory with no kernel, so that any compiler can build it.
///
/// A pattern that is a word takes one call. Any other is written once, and then doubled by copies.
template <class Api, class T>
class device_fill {
 public:
  device_fill(T* to, std::size_t count, const T& value) noexcept
      : to_{reinterpret_cast<std::byte*>(to)},
        size_{count * sizeof(T)},
        value_(value),
        period_{period_of(bytes()).size()} {}

  /// Whether the pattern is copied out of this object, which blocks, and needs it until the stream has done so.
  [[nodiscard]] bool reads_host() const noexcept { return !is_word() && !is_spelled(); }

  void operator()(typename Api::stream stream) const {
    if (is_word()) {
      if (period_ == 1) return set<std::uint8_t>(0, size_, stream);
      return period_ == 2 ? set<std::uint16_t>(0, size_, stream) : set<std::uint32_t>(0, size_, stream);
    }
    if (is_spelled()) {
      for (std::size_t at = 0; at < period_; at += 4) set<std::uint32_t>(at, 4, stream);
    } else {
      check<Api>(Api::copy(to_, &value_, period_, stream), "fill");
    }
    for (std::size_t done = period_; done < size_; done *= 2)
      check<Api>(Api::copy(to_ + done, to_, std::min(done, size_ - done), stream), "fill");
  }

 private:
  [[nodiscard]] std::span<const std::byte> bytes() const noexcept { return std::as_bytes(std::span{&value_, 1}); }

  /// HIP 5 writes without end if a fill starts and stops strictly inside one aligned run of 8 bytes.
  [[nodiscard]] bool is_word() const noexcept {
    const std::size_t start = address_of(to_) % 8;
    return (period_ <= 2 || period_ == 4) && start % period_ == 0 && (start == 0 || start + size_ >= 8);
  }

  /// Whether a few calls can write the pattern, 32 bits at a time.
  [[nodiscard]] bool is_spelled() const noexcept { return (address_of(to_) | period_) % 4 == 0 && period_ <= 64; }

  template <class Word>
  void set(std::size_t offset, std::size_t size, typename Api::stream stream) const {
    if constexpr (sizeof(Word) <= sizeof(T)) {
      Word word = 0;
      std::memcpy(&word, bytes().data() + offset, sizeof word);
      check<Api>(Api::fill(to_ + offset, word, size / sizeof word, stream), "fill");
    }
  }

  std::byte* to_;
  std::size_t size_;
  T value_;
  std::size_t period_;
};

}  // namespace hawser::detail::gpu

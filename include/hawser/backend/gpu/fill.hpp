#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <span>

#include <hawser/backend/gpu/api.hpp>
#include <hawser/backend/gpu/staging.hpp>
#include <hawser/base/detail/address.hpp>
#include <hawser/config.hpp>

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

/// What a kernel fills with. One kernel serves all types of a size and an alignment.
template <std::size_t Size, std::size_t Alignment>
struct fill_kernel {
  struct alignas(Alignment) element {
    unsigned char bytes[Size];
  };

  HAWSER_DEVICE_FN void on_device(std::size_t i) const { to[i] = value; }

  element* to;
  element value;
};

/// A fill with no kernel, so that any compiler can build it.
///
/// A pattern that is a word takes one call. Any other is spelled out once, a word at a time, and then doubled by
/// copies. Where the runtime cannot do that in place, it is done on the stage, and that is copied.
template <class Api, class T>
class runtime_fill {
  static_assert(sizeof(T) <= stage_size, "a GPU fills with values of up to 2 MiB");

 public:
  /// Memory is remote if it is the host's or another GPU's.
  runtime_fill(T* to, std::size_t count, const T& value, bool is_remote) noexcept
      : to_{reinterpret_cast<std::byte*>(to)},
        size_{count * sizeof(T)},
        value_(value),
        period_{period_of(bytes()).size()},
        is_remote_{is_remote} {}

  [[nodiscard]] bool takes_one_call() const noexcept { return !is_remote_ && is_word(to_); }
  [[nodiscard]] bool needs_stage() const noexcept {
    return is_remote_ || (!is_word(to_) && (address_of(to_) | period_) % 4 != 0);
  }
  void set_stage(std::byte* stage) noexcept { stage_ = stage; }

  void operator()(typename Api::stream stream) const {
    if (stage_ == nullptr) return write(to_, size_, stream);
    const std::size_t block = std::min(size_, stage_size / period_ * period_);
    write(stage_, block, stream);
    for (std::size_t done = 0; done < size_; done += block)
      check<Api>(Api::copy(to_ + done, stage_, std::min(block, size_ - done), stream), "fill");
  }

 private:
  [[nodiscard]] std::span<const std::byte> bytes() const noexcept { return std::as_bytes(std::span{&value_, 1}); }

  /// HIP 5 writes without end if a fill starts and stops strictly inside one aligned run of 8 bytes.
  [[nodiscard]] bool is_word(const std::byte* at) const noexcept {
    const std::size_t start = address_of(at) % 8;
    return (period_ <= 2 || period_ == 4) && start % period_ == 0 && (start == 0 || start + size_ >= 8);
  }

  void write(std::byte* at, std::size_t size, typename Api::stream stream) const {
    if (is_word(at)) {
      if (period_ == 1) return set<std::uint8_t>(at, 0, size, stream);
      return period_ == 2 ? set<std::uint16_t>(at, 0, size, stream) : set<std::uint32_t>(at, 0, size, stream);
    }
    for (std::size_t offset = 0; offset < period_; offset += 4) set<std::uint32_t>(at, offset, 4, stream);
    for (std::size_t done = period_; done < size; done *= 2)
      check<Api>(Api::copy(at + done, at, std::min(done, size - done), stream), "fill");
  }

  template <class Word>
  void set(std::byte* at, std::size_t offset, std::size_t size, typename Api::stream stream) const {
    std::array<std::byte, sizeof(Word)> word{};
    for (std::size_t i = 0; i < word.size(); ++i) word[i] = bytes()[(offset + i) % period_];
    check<Api>(Api::fill(at + offset, std::bit_cast<Word>(word), size / sizeof(Word), stream), "fill");
  }

  std::byte* to_;
  std::size_t size_;
  T value_;
  std::size_t period_;
  bool is_remote_;
  std::byte* stage_ = nullptr;
};

/// A fill of a view: the stage is filled, and copied to the rows.
template <class Api, class T>
struct view_fill {
  void operator()(typename Api::stream stream) const {
    const std::size_t count = std::min(rows.to.size_bytes(), stage_size) / sizeof(T);
    runtime_fill<Api, T>{reinterpret_cast<T*>(stage), count, value, false}(stream);
    rows.for_each_rectangle(count * sizeof(T), [&](const rectangle& part) {
      issue_rectangle<Api>("fill", to, stage, part.off_stage(), stream);
    });
  }

  std::byte* to = nullptr;
  row_copy rows;
  std::byte* stage = nullptr;
  T value;
};

}  // namespace hawser::detail::gpu

#pragma once

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <span>
#include <vector>

#include <hawser/backend/checked/bytes.hpp>
#include <hawser/base/detail/address.hpp>

namespace hawser::detail::checked {

/// Memory that a kernel writes in two passes, each of which runs some of its items. A byte that both change has had two
/// writers. It keeps its room from one kernel to the next.
class watched_bytes {
 public:
  void watch(std::span<std::byte> bytes) noexcept {
    bytes_ = bytes;
    collided = unset = {};
  }

  [[nodiscard]] std::span<std::byte> bytes() const noexcept { return bytes_; }

  void begin_first_pass() {
    before_.assign(bytes_.begin(), bytes_.end());
    is_atomic_.clear();
  }

  void begin_second_pass() { between_.assign(bytes_.begin(), bytes_.end()); }

  void end_second_pass() noexcept {
    constexpr std::size_t stride = 64;
    for (std::size_t at = 0; at < bytes_.size(); at += stride) {
      const std::size_t size = std::min(stride, bytes_.size() - at);
      if (std::memcmp(&before_[at], &between_[at], size) == 0 || std::memcmp(&between_[at], &bytes_[at], size) == 0)
        continue;
      for (std::size_t i = at; i < at + size; ++i) {
        if (before_[i] != between_[i] && between_[i] != bytes_[i] && (is_atomic_.empty() || !is_atomic_[i]))
          note_collision({.offset = i, .size = 1});
      }
    }
  }

  /// Does nothing unless the word is here.
  void note_atomic(const void* address, std::size_t size, bool reads) {
    if (address_of(address) - address_of(bytes_.data()) >= bytes_.size()) return;
    const auto offset = static_cast<std::size_t>(address_of(address) - address_of(bytes_.data()));
    is_atomic_.resize(bytes_.size());
    for (std::size_t i = offset; i < std::min(offset + size, bytes_.size()); ++i) is_atomic_[i] = true;
    if (reads && std::memcmp(address, poison.data(), poison.size()) == 0)
      widen(unset, {.offset = offset, .size = size});
  }

  void note_collision(byte_range part) noexcept { widen(collided, part); }

  byte_range collided;  ///< From the first byte that two items have fought over to the last.
  byte_range unset;     ///< From the first word that was read atomically before it was written to the last.

 private:
  static void widen(byte_range& known, byte_range part) noexcept {
    if (part.size == 0) return;
    known =
        known.size == 0 ? part : between(std::min(known.offset, part.offset), std::max(end_of(known), end_of(part)));
  }

  std::span<std::byte> bytes_;
  std::vector<std::byte> before_;
  std::vector<std::byte> between_;
  std::vector<bool> is_atomic_;  ///< Empty if none is.
};

}  // namespace hawser::detail::checked

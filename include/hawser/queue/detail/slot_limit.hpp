#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>

#include <hawser/config.hpp>

namespace hawser::detail {

/// A stale copy of how far a ring's producers may go, so that they seldom read the consumer's index. Thread-safe.
class slot_limit {
 public:
  /// Whether the slots of all ids below `end` are free. `read_index()` must acquire.
  template <class ReadIndex>
  [[nodiscard]] bool admits(std::uint64_t end, std::size_t size, ReadIndex read_index) noexcept {
    if (end <= free_below_.load(std::memory_order_acquire)) [[likely]]
      return true;
    const std::uint64_t limit = read_index() + size;
    if (end > limit) return false;
    free_below_.store(limit, std::memory_order_release);
    return true;
  }

 private:
  std::atomic<std::uint64_t> free_below_{0};
};

}  // namespace hawser::detail

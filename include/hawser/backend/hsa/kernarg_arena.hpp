#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <list>
#include <optional>

#include <hawser/backend/hsa/gpu.hpp>
#include <hawser/backend/hsa/region.hpp>
#include <hawser/base/detail/address.hpp>
#include <hawser/queue/progress.hpp>

namespace hawser::detail::hsa {

/// Room for one queue's kernel arguments, which stays untouched until their commands have completed. It grows to what
/// is in flight at once. Neighbours may share a cache line, which each dispatch's acquire makes safe. Not thread-safe.
class kernarg_arena {
 public:
  /// With no queue, nothing is used twice.
  kernarg_arena(const gpu& home, std::optional<queue_progress> progress) noexcept : home_{&home}, progress_{progress} {}

  /// `size` is a multiple of 16, and `alignment` a power of two up to a page. Tickets never fall. Throws
  /// `errc::out_of_memory`.
  [[nodiscard]] std::byte* take(std::size_t size, std::size_t alignment, std::uint64_t ticket) {
    if (alignment > 16) [[unlikely]]
      next_ = round_up(next_, alignment);
    if (next_ + size > end_) [[unlikely]]
      change_chunk(size, ticket);
    next_ += size;
    return pointer_at<std::byte>(next_ - size);
  }

 private:
  static constexpr std::size_t chunk_size = 64 << 10;

  struct chunk {
    region memory;
    std::uint64_t last_use = 0;
  };

  [[gnu::noinline]] void change_chunk(std::size_t size, std::uint64_t ticket) {
    if (!chunks_.empty()) chunks_.back().last_use = ticket;  // a command may have several packets
    // The chunk that has just filled is never the next, so a steady stream has its two at once, whatever its timing.
    if (progress_ && chunks_.size() > 1 && chunks_.front().last_use <= progress_->completed() &&
        chunks_.front().memory.size >= size) {
      chunks_.splice(chunks_.end(), chunks_, chunks_.begin());
    } else {
      chunks_.push_back({allocate_region(*home_, home_->kernarg, {.size_bytes = std::max(size, chunk_size)})});
    }
    next_ = chunks_.back().memory.start.address;
    end_ = next_ + chunks_.back().memory.size;
  }

  std::uint64_t next_ = 0;
  std::uint64_t end_ = 0;
  const gpu* home_;
  std::optional<queue_progress> progress_;
  std::list<chunk> chunks_;  ///< The one in use last, and the one that has waited longest first.
};

}  // namespace hawser::detail::hsa

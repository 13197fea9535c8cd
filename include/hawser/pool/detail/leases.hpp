#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

#include <hawser/base/unique_fd.hpp>
#include <hawser/memory/detail/allocation.hpp>
#include <hawser/os/byte_lock.hpp>
#include <hawser/os/sealed_file.hpp>
#include <hawser/pool/detail/segment.hpp>

namespace hawser::detail::pooling {

/// Keeps a pool's shared blocks live for as long as any process has a handle or an attachment to them. Thread-safe.
///
/// Those hold a lock on a byte of one file, which the kernel drops with the last of them, also when a process dies. It
/// tells nobody, so the pool asks before it grows. Do not call these under the pool's spin lock.
class leases {
 public:
  /// `block` is over `taken`. There is no lease once the pool is closed, as nothing is then used again.
  [[nodiscard]] block_lease grant(std::shared_ptr<tracked> block, segment& taken) {
    if (count_.load(std::memory_order_relaxed) >= next_sweep_.load(std::memory_order_relaxed)) collect();
    const std::lock_guard lock{mutex_};
    if (is_closed_) return {};
    if (!file_) file_ = make_sealed_file("share", "hawser-leases", block_lease::file_size);
    block_lease made{.file = open_lease(file_, taken.place), .byte = taken.place};
    if (!taken.is_leased) entries_.push_back({.block = std::move(block), .taken = &taken});
    taken.is_leased = true;
    count_.store(entries_.size(), std::memory_order_relaxed);
    return made;
  }

  /// Drops the blocks that nobody has any more. Returns how many bytes only handles and attachments still keep.
  std::size_t collect() noexcept { return count_.load(std::memory_order_relaxed) != 0 ? drop(false) : 0; }

  void close() noexcept { drop(true); }

 private:
  struct entry {
    std::shared_ptr<tracked> block;
    segment* taken;
  };

  [[gnu::cold]] std::size_t drop(bool all) noexcept {
    const std::lock_guard lock{mutex_};
    is_closed_ |= all;
    std::size_t kept_bytes = 0;
    for (std::size_t i = entries_.size(); i-- != 0;) {
      entry& each = entries_[i];
      if (!all && each.block.use_count() != 1) continue;
      if (!all && is_locked(file_, static_cast<std::int64_t>(each.taken->place))) {
        kept_bytes += each.taken->asked;
        continue;
      }
      each.taken->is_leased = false;
      std::swap(each, entries_.back());
      entries_.pop_back();
    }
    count_.store(entries_.size(), std::memory_order_relaxed);
    next_sweep_.store(std::max<std::size_t>(first_sweep, 2 * entries_.size()), std::memory_order_relaxed);
    return kept_bytes;
  }

  static constexpr std::size_t first_sweep = 16;

  std::atomic<std::size_t> count_{0};
  std::atomic<std::size_t> next_sweep_{first_sweep};
  std::mutex mutex_;
  bool is_closed_ = false;
  unique_fd file_;
  std::vector<entry> entries_;
};

}  // namespace hawser::detail::pooling

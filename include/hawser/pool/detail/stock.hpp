#pragma once

#include <algorithm>
#include <cstddef>

#include <hawser/os/biased_lock.hpp>
#include <hawser/pool/detail/arena.hpp>
#include <hawser/pool/detail/segment.hpp>
#include <hawser/pool/detail/sizing.hpp>
#include <hawser/pool/options.hpp>

namespace hawser::detail::pooling {

/// The memory that a pool has, and its figures. `lock` guards the rest, and is never held while a backend is called.
struct stock {
  explicit stock(const sizing& sizes) noexcept
      : segments{sizes.splits(), sizes.has_limit() ? tie_break::lowest : tie_break::latest} {}

  /// Counts a segment that has just been taken as a live block of `asked` bytes. Null stays null.
  segment* hand_out(segment* found, std::size_t asked) noexcept {
    if (found == nullptr) return nullptr;
    found->asked = asked;
    figures.live_bytes += asked;
    figures.peak_bytes = std::max(figures.peak_bytes, figures.live_bytes + segments.busy_bytes());
    ++figures.live_blocks;
    ++found->home->live_blocks;
    return found;
  }

  void take_back(segment& dropped) noexcept {
    figures.live_bytes -= dropped.asked;
    --figures.live_blocks;
    --dropped.home->live_blocks;
    segments.give_back(dropped);
  }

  biased_lock lock;
  pool_stats figures;
  arena segments;
};

}  // namespace hawser::detail::pooling

#pragma once

#include <cstddef>
#include <cstdint>

#include <hawser/config.hpp>

namespace hawser {

/// How to make a `pool`.
struct pool_options {
  /// How much to take from the device at once, in one piece. With an equal limit, the pool never grows.
  std::size_t reserve_bytes = 0;

  /// The most that the pool may hold of the device's memory.
  std::size_t limit_bytes = SIZE_MAX;

  /// The alignment of each block's address and size: a power of two. Less than 128 counts as 128, so blocks never share
  /// a cache line.
  std::size_t alignment = 256;

  /// Whether `share` accepts the blocks.
  bool shareable = false;

  /// With `block_count`, it makes a pool of fixed blocks of this size, which takes no larger request. All are allocated
  /// at once, each as an allocation of its own, and so as a dma-buf of its own. Leave the reserve and the limit out.
  std::size_t block_bytes = 0;
  std::size_t block_count = 0;  ///< How many fixed blocks there are.
};

/// What a pool holds at one moment.
struct pool_stats {
  std::size_t live_bytes = 0;      ///< What was asked for in the blocks that have a handle.
  std::size_t peak_bytes = 0;      ///< The most that live and busy bytes have been together, at an allocation.
  std::size_t reserved_bytes = 0;  ///< What the pool holds of the device's memory.
  std::size_t live_blocks = 0;     ///< The blocks that have a handle.
  std::size_t busy_bytes = 0;      ///< The room of the blocks that have been dropped, and that commands still use.

  friend bool operator==(const pool_stats&, const pool_stats&) = default;
};

}  // namespace hawser

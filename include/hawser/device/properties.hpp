#pragma once

#include <cstddef>
#include <cstdint>

#include <hawser/config.hpp>

namespace hawser {

/// A device's own memory, in this process and all others.
struct device_memory {
  std::uint64_t total_bytes = 0;  ///< All of the memory, in use or not.
  std::uint64_t free_bytes = 0;   ///< What is free just now. One allocation may not get all of it.
};

/// What does not change about a device that runs kernels.
struct device_properties {
  std::size_t compute_units = 0;       ///< CPUs, or a GPU's compute units or multiprocessors.
  std::size_t max_tile_items = 0;      ///< The most items that one tile may have.
  std::size_t local_memory_bytes = 0;  ///< The most local memory that one tile may have.
};

}  // namespace hawser

#pragma once

#include <array>
#include <cstdint>
#include <string>

#include <hawser/device/properties.hpp>

namespace hawser::detail::gpu {

using sizes = std::array<std::uint32_t, 3>;

/// What does not change about a device.
struct card {
  [[nodiscard]] device_properties properties() const noexcept {
    return {
        .compute_units = processors, .max_tile_items = most_threads_in_all, .local_memory_bytes = most_shared_bytes};
  }

  std::string name;
  std::string uuid;
  sizes most_blocks{};
  sizes most_threads{};  ///< Along each side of a block.
  std::uint32_t most_threads_in_all = 0;
  std::uint32_t most_shared_bytes = 0;
  std::uint32_t processors = 0;
  std::uint64_t most_threads_in_grid = UINT32_MAX;  ///< Along each side.
};

}  // namespace hawser::detail::gpu

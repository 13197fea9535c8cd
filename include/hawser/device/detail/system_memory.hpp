#pragma once

#include <hawser/device/properties.hpp>
#include <hawser/os/machine.hpp>

namespace hawser::detail {

/// The machine's. What the kernel could take back from its caches counts as free.
[[nodiscard]] inline device_memory ordinary_memory() {
  return {.total_bytes = memory_figure("MemTotal:").value_or(0),
          .free_bytes = memory_figure("MemAvailable:").value_or(0)};
}

/// All of the kernel's CMA areas together.
[[nodiscard]] inline device_memory contiguous_memory() {
  return {.total_bytes = memory_figure("CmaTotal:").value_or(0), .free_bytes = memory_figure("CmaFree:").value_or(0)};
}

}  // namespace hawser::detail

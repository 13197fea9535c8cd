#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace standin {

inline constexpr std::string_view topology_root = "/sys/devices/virtual/kfd/kfd/topology/";

/// The text of a file in the driver's sysfs tree, by its path below the root. Node 0 is the CPU; the rest are gfx90a.
[[nodiscard]] std::optional<std::string> topology_file(std::string_view path);

}  // namespace standin

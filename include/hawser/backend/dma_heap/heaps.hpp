#pragma once

#include <algorithm>
#include <string>
#include <string_view>
#include <vector>

#include <hawser/base/detail/text.hpp>
#include <hawser/os/device_node.hpp>
#include <hawser/os/folder.hpp>
#include <hawser/os/udmabuf.hpp>

namespace hawser::detail::dma_heap {

inline constexpr const char* folder = "/dev/dma_heap";
inline constexpr std::string_view udmabuf_name = "udmabuf";

[[nodiscard]] inline std::string path_of(std::string_view heap) {
  return heap == udmabuf_name ? udmabuf_node : concat(folder, "/", heap);
}

[[nodiscard]] inline bool exists(std::string_view heap) {
  return heap.find_first_of(std::string_view{"/\0", 2}) == std::string_view::npos &&
         device_number(path_of(heap).c_str()) != 0;
}

/// In alphabetical order.
[[nodiscard]] inline std::vector<std::string> list_heaps() {
  std::vector<std::string> names = list_folder(folder);
  std::erase_if(names, [](const std::string& name) { return !exists(name); });
  if (exists(udmabuf_name)) names.emplace_back(udmabuf_name);
  std::ranges::sort(names);
  return names;
}

/// For a message about a heap that is missing.
[[nodiscard]] inline std::string describe_heaps() {
  std::string text;
  for (const std::string& name : list_heaps()) text += concat(text.empty() ? "the heaps are '" : ", '", name, "'");
  return text.empty() ? "there are no heaps; they take a kernel with CONFIG_DMABUF_HEAPS" : text;
}

/// The name under which this kernel has the default CMA area; empty if it has none.
[[nodiscard]] inline std::string_view find_cma_heap() {
  // From Linux 6.17; with cma= on the command line; from a device tree, twice; on Rockchip's kernels.
  for (const std::string_view name : {"default_cma_region", "reserved", "linux,cma", "default-pool", "cma"}) {
    if (exists(name)) return name;
  }
  // A Raspberry Pi's link, which on the Pi 5 leads to memory that is not contiguous.
  constexpr std::string_view link = "vidbuf_cached";
  const bool is_cma = exists(link) && device_number(path_of(link).c_str()) != device_number(path_of("system").c_str());
  return is_cma ? link : std::string_view{};
}

}  // namespace hawser::detail::dma_heap

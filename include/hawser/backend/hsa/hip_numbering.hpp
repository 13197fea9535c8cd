#pragma once

#include <algorithm>
#include <cstdlib>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <hawser/backend/hsa/gpu.hpp>
#include <hawser/base/detail/text.hpp>

namespace hawser::detail::hsa {

/// The list by which HIP hides and renumbers the GPUs that HSA has. Empty if there is none.
[[nodiscard]] inline std::string_view hips_visible_devices() noexcept {
  for (const char* const name : {"HIP_VISIBLE_DEVICES", "CUDA_VISIBLE_DEVICES"}) {
    const char* const list = std::getenv(name);  // NOLINT(concurrency-mt-unsafe)
    if (list != nullptr && *list != '\0') return list;
  }
  return {};
}

/// HIP's number for a GPU, or nothing if `list` hides it. An entry is an ordinal or the start of a UUID. As in HIP, a
/// repeated one does not count, and the first that names no GPU ends the list.
[[nodiscard]] inline std::optional<int> hip_ordinal_of(const gpu& wanted, std::span<const gpu> all,
                                                       std::string_view list) {
  if (list.empty()) return static_cast<int>(wanted.ordinal);
  std::vector<const gpu*> listed;
  while (!list.empty()) {
    const std::string_view entry = list.substr(0, list.find(','));
    list.remove_prefix(std::min(list.size(), entry.size() + 1));
    const auto named = std::find_if(all.begin(), all.end(), [entry](const gpu& each) {
      return entry.starts_with("GPU-") ? each.uuid.starts_with(entry) : entry == concat(each.ordinal);
    });
    if (named == all.end()) break;
    if (named->ordinal == wanted.ordinal) return static_cast<int>(listed.size());
    if (std::find(listed.begin(), listed.end(), &*named) == listed.end()) listed.push_back(&*named);
  }
  return std::nullopt;
}

}  // namespace hawser::detail::hsa

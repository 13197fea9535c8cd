#pragma once

#include <algorithm>
#include <array>
#include <bitset>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <optional>
#include <string>
#include <vector>

#include <hawser/backend/gpu/card.hpp>
#include <hawser/backend/hsa/api.hpp>

namespace hawser::detail::hsa {

inline constexpr std::size_t most_gpus = 256;

/// By ordinal.
using gpu_set = std::bitset<most_gpus>;

/// What the backend needs to know of a GPU. It never changes.
struct gpu {
  std::size_t ordinal = 0;
  hsa_agent_t agent{};
  hsa_agent_t cpu{};  ///< The nearest one that has memory.
  std::string name;
  std::string uuid;
  std::vector<std::string> targets;  ///< Such as `amdgcn-amd-amdhsa--gfx90a:xnack-`, the best first.

  hsa_amd_memory_pool_t coherent{};  ///< The CPU's fine-grained memory.
  hsa_amd_memory_pool_t kernarg{};   ///< The CPU's memory that the GPU does not cache.
  hsa_amd_memory_pool_t vram{};
  gpu_set peers;  ///< Those that can reach `vram`, this one included.

  std::uint32_t smallest_queue = 0;
  std::uint32_t largest_queue = 0;
  detail::gpu::card limits;  ///< Of kernels.
};

template <class T>
[[nodiscard]] T info(hsa_agent_t agent, auto attribute) noexcept {
  return query<T>(::hsa_agent_get_info, agent, attribute);
}

template <class T>
[[nodiscard]] T info(hsa_amd_memory_pool_t pool, hsa_amd_memory_pool_info_t attribute) noexcept {
  return query<T>(::hsa_amd_memory_pool_get_info, pool, attribute);
}

using name_buffer = std::array<char, 256>;

[[nodiscard]] inline std::vector<hsa_amd_memory_pool_t> pools_of(hsa_agent_t agent) {
  return list<hsa_amd_memory_pool_t>(::hsa_amd_agent_iterate_memory_pools, agent);
}

/// The first pool to allocate from that has `wanted` and lacks `unwanted`; a null one if there is none.
[[nodiscard]] inline hsa_amd_memory_pool_t find_pool(hsa_agent_t agent, std::uint32_t wanted,
                                                     std::uint32_t unwanted = 0) {
  for (const hsa_amd_memory_pool_t pool : pools_of(agent)) {
    if (info<hsa_amd_segment_t>(pool, HSA_AMD_MEMORY_POOL_INFO_SEGMENT) == HSA_AMD_SEGMENT_GLOBAL &&
        info<bool>(pool, HSA_AMD_MEMORY_POOL_INFO_RUNTIME_ALLOC_ALLOWED) &&
        (info<std::uint32_t>(pool, HSA_AMD_MEMORY_POOL_INFO_GLOBAL_FLAGS) & (wanted | unwanted)) == wanted) {
      return pool;
    }
  }
  return {};
}

[[nodiscard]] inline std::string name_of(hsa_agent_t agent) {
  const std::string product = info<name_buffer>(agent, HSA_AMD_AGENT_INFO_PRODUCT_NAME).data();
  return !product.empty() ? product : info<name_buffer>(agent, HSA_AGENT_INFO_NAME).data();
}

/// Cards with no serial number all call themselves `GPU-XX`, so those get their PCI address as well.
[[nodiscard]] inline std::string uuid_of(hsa_agent_t agent) {
  std::string uuid = info<name_buffer>(agent, HSA_AMD_AGENT_INFO_UUID).data();
  if (!uuid.empty() && uuid != "GPU-XX") return uuid;
  const auto place = info<std::uint32_t>(agent, HSA_AMD_AGENT_INFO_BDFID);
  name_buffer text{};
  std::snprintf(text.data(), text.size(), "GPU-XX-%04x:%02x:%02x.%x",
                info<std::uint32_t>(agent, HSA_AMD_AGENT_INFO_DOMAIN), place >> 8U, (place >> 3U) & 0x1FU, place & 7U);
  return text.data();
}

/// Nothing if the GPU, or every CPU, lacks the memory that the backend needs.
[[nodiscard]] inline std::optional<gpu> describe(hsa_agent_t agent, std::vector<hsa_agent_t> cpus) {
  constexpr int nearest_cpu = 0xA113;  // not in every release
  constexpr std::uint32_t for_kernarg = HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_KERNARG_INIT;
  if (const auto nearest = info<hsa_agent_t>(agent, nearest_cpu); nearest.handle != 0)
    cpus.insert(cpus.begin(), nearest);
  const auto cpu =
      std::ranges::find_if(cpus, [](hsa_agent_t each) { return find_pool(each, for_kernarg).handle != 0; });

  gpu found;
  found.vram = find_pool(agent, HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_COARSE_GRAINED);
  if (cpu == cpus.end() || found.vram.handle == 0) return std::nullopt;
  found.agent = agent;
  found.cpu = *cpu;
  found.kernarg = find_pool(*cpu, for_kernarg);
  found.coherent = find_pool(*cpu, HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_FINE_GRAINED, for_kernarg);
  if (found.coherent.handle == 0) found.coherent = found.kernarg;

  found.name = name_of(agent);
  found.uuid = uuid_of(agent);
  for (const hsa_isa_t isa : list<hsa_isa_t>(::hsa_agent_iterate_isas, agent)) {
    found.targets.emplace_back(query<name_buffer>(::hsa_isa_get_info_alt, isa, HSA_ISA_INFO_NAME).data());
  }
  found.smallest_queue = info<std::uint32_t>(agent, HSA_AGENT_INFO_QUEUE_MIN_SIZE);
  found.largest_queue = info<std::uint32_t>(agent, HSA_AGENT_INFO_QUEUE_MAX_SIZE);
  found.limits.processors = info<std::uint32_t>(agent, HSA_AMD_AGENT_INFO_COMPUTE_UNIT_COUNT);
  found.limits.most_blocks.fill(UINT32_MAX);
  found.limits.most_threads_in_all = info<std::uint32_t>(agent, HSA_AGENT_INFO_WORKGROUP_MAX_SIZE);
  std::ranges::copy(info<std::array<std::uint16_t, 3>>(agent, HSA_AGENT_INFO_WORKGROUP_MAX_DIM),
                    found.limits.most_threads.begin());
  for (const hsa_amd_memory_pool_t pool : pools_of(agent)) {
    if (info<hsa_amd_segment_t>(pool, HSA_AMD_MEMORY_POOL_INFO_SEGMENT) != HSA_AMD_SEGMENT_GROUP) continue;
    found.limits.most_shared_bytes = static_cast<std::uint32_t>(info<std::size_t>(pool, HSA_AMD_MEMORY_POOL_INFO_SIZE));
  }
  return found;
}

[[nodiscard]] inline bool can_reach(hsa_agent_t agent, hsa_amd_memory_pool_t pool) noexcept {
  hsa_amd_memory_pool_access_t access = HSA_AMD_MEMORY_POOL_ACCESS_NEVER_ALLOWED;
  ::hsa_amd_agent_memory_pool_get_info(agent, pool, HSA_AMD_AGENT_MEMORY_POOL_INFO_ACCESS, &access);
  return access != HSA_AMD_MEMORY_POOL_ACCESS_NEVER_ALLOWED;
}

/// In the runtime's order.
[[nodiscard]] inline std::vector<gpu> find_gpus() {
  const auto agents_of_type = [](hsa_device_type_t type) {
    std::vector<hsa_agent_t> agents = list<hsa_agent_t>(::hsa_iterate_agents);
    std::erase_if(agents,
                  [type](hsa_agent_t each) { return info<hsa_device_type_t>(each, HSA_AGENT_INFO_DEVICE) != type; });
    return agents;
  };
  std::vector<gpu> all;
  for (const hsa_agent_t agent : agents_of_type(HSA_DEVICE_TYPE_GPU)) {
    std::optional<gpu> found = describe(agent, agents_of_type(HSA_DEVICE_TYPE_CPU));
    if (!found || all.size() == most_gpus) continue;
    found->ordinal = all.size();
    all.push_back(*std::move(found));
  }
  for (gpu& owner : all) {
    for (const gpu& other : all) owner.peers[other.ordinal] = can_reach(other.agent, owner.vram);
  }
  return all;
}

}  // namespace hawser::detail::hsa

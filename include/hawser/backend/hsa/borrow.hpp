#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include <hawser/backend/hsa/gpu.hpp>
#include <hawser/backend/hsa/region.hpp>
#include <hawser/backend/hsa/runtime.hpp>
#include <hawser/base/detail/address.hpp>
#include <hawser/pin/detail/pinning.hpp>

namespace hawser::detail::hsa {

/// Memory that the runtime has mapped already is used as it is, and other host memory is pinned. `pool` is the one that
/// the kind would be allocated from.
[[nodiscard]] inline region borrow_region(const char* call, const gpu& home, hsa_amd_memory_pool_t pool,
                                          std::span<std::byte> bytes) {
  const bool wants_vram = pool.handle == home.vram.handle;
  const std::uint64_t address = address_of(bytes.data());
  const auto refuse = [&](const auto&... reason) { refuse_bytes(call, bytes, reason...); };

  pointer_facts facts{bytes.data()};
  const bool is_ordinary =
      facts.info.type == HSA_EXT_POINTER_TYPE_UNKNOWN || facts.info.type == HSA_EXT_POINTER_TYPE_LOCKED;
  if (is_ordinary && !wants_vram) return pin_region(call, home, pool, bytes);
  const bool is_vram = !is_ordinary && (facts.owner != nullptr || facts.info.type != HSA_EXT_POINTER_TYPE_HSA);
  if (is_vram && !wants_vram) refuse("are a GPU's memory, which can only be borrowed as device_local");
  if (!is_vram && wants_vram) refuse("are not a GPU's memory; borrow them as cached");
  const std::uint64_t left = address_of(facts.info.agentBaseAddress) + facts.info.sizeInBytes - address;
  if (bytes.size() > left) refuse("pass the end of their allocation, which has ", left, " from there");

  if (!facts.reach[home.ordinal]) {
    // The runtime replaces the set of GPUs that have access, so the others are named again.
    const std::vector<hsa_agent_t> agents = runtime::get().agents_of(facts.reach.set(home.ordinal));
    if (facts.info.type != HSA_EXT_POINTER_TYPE_HSA || (facts.owner != nullptr && !facts.owner->peers[home.ordinal]) ||
        ::hsa_amd_agents_allow_access(static_cast<std::uint32_t>(agents.size()), agents.data(), nullptr,
                                      facts.info.agentBaseAddress) != HSA_STATUS_SUCCESS) {
      refuse("are out of the reach of GPU ", home.ordinal);
    }
  }
  return {.start = {.address = address,
                    .host = is_vram ? nullptr : bytes.data(),
                    .home = facts.owner != nullptr && facts.reach[facts.owner->ordinal] ? facts.owner : &home,
                    .reach = facts.reach},
          .size = bytes.size()};
}

}  // namespace hawser::detail::hsa

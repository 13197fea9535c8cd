#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include <hawser/backend/hsa/api.hpp>
#include <hawser/backend/hsa/gpu.hpp>
#include <hawser/backend/hsa/runtime.hpp>
#include <hawser/base/detail/address.hpp>
#include <hawser/base/error.hpp>
#include <hawser/device/concepts.hpp>
#include <hawser/os/mapping.hpp>
#include <hawser/pin/detail/pinning.hpp>

namespace hawser::detail::hsa {

/// Where some bytes are, and who can reach them.
struct place {
  /// Memory that no GPU knows of.
  [[nodiscard]] static place of_host(const std::byte* data) noexcept { return {.host = const_cast<std::byte*>(data)}; }

  [[nodiscard]] place operator+(std::size_t offset) const noexcept {
    return {
        .address = address + offset, .host = host != nullptr ? host + offset : nullptr, .home = home, .reach = reach};
  }

  std::uint64_t address = 0;  ///< The GPUs'.
  std::byte* host = nullptr;  ///< Null for VRAM, which the CPU never touches, whatever the size of the BAR.
  const gpu* home = nullptr;
  gpu_set reach{};
};

/// Hands a pointer back to the runtime, with the function that suits where it came from.
struct give_back {
  void operator()(void* pointer) const noexcept {
    if (!runtime::inherited()) function(pointer);
  }

  hsa_status_t (*function)(void*) = nullptr;
};

using claim = std::unique_ptr<void, give_back>;

/// Memory that GPUs can use, and the duty, if any, to give it back.
struct region {
  place start;
  std::size_t size = 0;
  claim held{};
};

/// What the runtime knows of a pointer.
struct pointer_facts {
  explicit pointer_facts(const void* pointer) {
    info.size = sizeof info;
    std::uint32_t count = 0;
    hsa_agent_t* agents = nullptr;
    if (::hsa_amd_pointer_info(pointer, &info, std::malloc, &count, &agents) != HSA_STATUS_SUCCESS) info = {};
    const std::unique_ptr<hsa_agent_t, void (*)(void*)> listed{agents, std::free};
    for (const gpu& each : runtime::get().gpus()) {
      reach[each.ordinal] = std::ranges::count(std::span{agents, count}, each.agent.handle, &hsa_agent_t::handle) != 0;
      if (each.agent.handle == info.agentOwner.handle) owner = &each;
    }
  }

  hsa_amd_pointer_info_t info{};
  gpu_set reach;
  const gpu* owner = nullptr;  ///< Null unless it is a GPU.
};

/// Nothing in ROCm 5.2, or with a driver that cannot tell.
[[nodiscard]] inline std::optional<std::uint64_t> free_vram(const gpu& home) noexcept {
  constexpr std::uint64_t unknown = UINT64_MAX;
  constexpr int memory_available = 0xA015;
  const auto available = query(::hsa_agent_get_info, home.agent, memory_available, unknown);
  return available != unknown ? std::optional{available} : std::nullopt;
}

/// Whether the driver says that it has too little VRAM for a large block. It is better asked than tried: when an
/// allocation fails, ROCm 6.1 to 6.3 walk a list that still has the queues that were destroyed.
[[nodiscard]] inline bool lacks_vram(const gpu& home, std::size_t size) noexcept {
  constexpr std::size_t block_size = std::size_t{2} << 20;
  const std::uint64_t available = size >= block_size ? free_vram(home).value_or(0) : 0;
  return available != 0 && available < size;
}

/// Allocates from one of the GPU's pools, for every GPU that can reach that. Throws `errc::out_of_memory`.
[[nodiscard]] inline region allocate_region(const gpu& home, hsa_amd_memory_pool_t pool, memory_request request) {
  const bool is_vram = pool.handle == home.vram.handle;
  const auto refuse_unless = [&](hsa_status_t status) {
    if (status == HSA_STATUS_SUCCESS) return;
    throw_error(errc::out_of_memory, "allocate: ", home.name, " cannot supply ", request.size_bytes, " bytes of ",
                is_vram ? "device" : "pinned host", " memory; the pool has ",
                info<std::size_t>(pool, HSA_AMD_MEMORY_POOL_INFO_SIZE), " in all");
  };
  const std::size_t size = round_up(request.size_bytes, page_size());
  if (is_vram && lacks_vram(home, size)) refuse_unless(HSA_STATUS_ERROR_OUT_OF_RESOURCES);
  void* block = nullptr;
  refuse_unless(::hsa_amd_memory_pool_allocate(pool, size + (request.alignment > page_size() ? request.alignment : 0),
                                               0, &block));
  claim held{block, {::hsa_amd_memory_pool_free}};

  const gpu_set reach = is_vram ? home.peers : ~gpu_set{};
  const std::vector<hsa_agent_t> agents = runtime::get().agents_of(reach);
  refuse_unless(
      ::hsa_amd_agents_allow_access(static_cast<std::uint32_t>(agents.size()), agents.data(), nullptr, block));
  const std::uint64_t address = round_up(address_of(block), request.alignment);
  return {.start = {.address = address,
                    .host = is_vram ? nullptr : pointer_at<std::byte>(address),
                    .home = &home,
                    .reach = reach},
          .size = size,
          .held = std::move(held)};
}

/// Pins the process's own memory for every GPU, with the coherence of `pool`. Their address for it is another.
[[nodiscard]] inline region pin_region(const char* call, const gpu& home, hsa_amd_memory_pool_t pool,
                                       std::span<std::byte> bytes) {
  refuse_dma_buf(call, range_of(bytes));
  void* alias = nullptr;
  if (::hsa_amd_memory_lock_to_pool(bytes.data(), bytes.size(), nullptr, 0, pool, 0, &alias) != HSA_STATUS_SUCCESS) {
    throw_error(errc::out_of_memory, call, ": the driver cannot pin ", bytes.size(), " bytes at address ",
                hexadecimal{address_of(bytes.data())}, "; they must be ordinary memory that can be written");
  }
  // Only the alias tells this pin from others that start at the same byte.
  return {.start = {.address = address_of(alias), .host = bytes.data(), .home = &home, .reach = ~gpu_set{}},
          .size = bytes.size(),
          .held = {alias, {::hsa_amd_memory_unlock}}};
}

}  // namespace hawser::detail::hsa

#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include <hawser/backend/common/sealed_block.hpp>
#include <hawser/backend/common/vendor_token.hpp>
#include <hawser/backend/hsa/copier.hpp>
#include <hawser/backend/hsa/region.hpp>
#include <hawser/base/error.hpp>

namespace hawser::detail::hsa {

using vram_export = block_seal<hsa_amd_ipc_memory_t>;

/// Seals an allocation, and takes the seal off its size. It must outlive the result.
[[nodiscard]] inline std::unique_ptr<vram_export> export_block(copier& copies, region& whole) {
  hsa_amd_ipc_memory_t handle{};
  if (::hsa_amd_ipc_memory_create(whole.held.get(), whole.size, &handle) != HSA_STATUS_SUCCESS) {
    throw_error(errc::not_supported,
                "allocate: the driver cannot share device memory; that takes AMD's own amdgpu "
                "module, or a runtime that shares by dma-buf (HSA_ENABLE_IPC_MODE_LEGACY=0)");
  }
  return std::make_unique<vram_export>(handle, whole.size,
                                       [&copies, start = whole.start](std::size_t offset, seal value) {
                                         copies.copy(start + offset, place::of_host(value.data()), sizeof value);
                                       });
}

/// Throws `errc::bad_handle`.
[[nodiscard]] inline region attach_vram(const gpu& home, copier& copies, const exported_memory& exported) {
  region made;
  const auto open = [&](const token& source) {
    const std::vector<hsa_agent_t> agents = runtime::get().agents_of(home.peers);
    void* mapped = nullptr;
    if (::hsa_amd_ipc_memory_attach(&source.handle, source.size, static_cast<std::uint32_t>(agents.size()),
                                    agents.data(), &mapped) != HSA_STATUS_SUCCESS) {
      return false;
    }
    made.start = {.address = address_of(mapped), .home = &home, .reach = home.peers};
    made.held = {mapped, {::hsa_amd_ipc_memory_detach}};
    return true;
  };
  made.size = vram_export::attach(exported, open, [&](std::size_t offset, seal& value) {
    copies.copy(place::of_host(value.data()), made.start + offset, sizeof value);
  });
  return made;
}

}  // namespace hawser::detail::hsa

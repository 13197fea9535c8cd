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

inline constexpr std::size_t seal_size = sizeof(seal);

using vram_export = sealed_export<hsa_amd_ipc_memory_t>;

/// Seals an allocation, and takes the seal off its size. It must outlive the result.
[[nodiscard]] inline std::unique_ptr<vram_export> export_block(copier& copies, region& whole) {
  hsa_amd_ipc_memory_t handle{};
  if (::hsa_amd_ipc_memory_create(whole.held.get(), whole.size, &handle) != HSA_STATUS_SUCCESS) {
    throw_error(errc::not_supported,
                "allocate: the driver cannot share device memory; that takes AMD's own amdgpu "
                "module, or a runtime that shares by dma-buf (HSA_ENABLE_IPC_MODE_LEGACY=0)");
  }
  const place tail = whole.start + (whole.size - seal_size);
  auto made = std::make_unique<vram_export>(
      handle, whole.size, [&copies, tail](seal mark) { copies.copy(tail, place::of_host(mark.data()), seal_size); });
  whole.size -= seal_size;
  return made;
}

/// Throws `errc::bad_handle`.
[[nodiscard]] inline region attach_vram(const gpu& home, copier& copies, const exported_memory& exported) {
  constexpr const char* call = "attach_buffer";
  const token source = token::read(call, exported);
  const std::vector<hsa_agent_t> agents = runtime::get().agents_of(home.peers);
  void* mapped = nullptr;
  if (source.size < seal_size ||
      ::hsa_amd_ipc_memory_attach(&source.handle, source.size, static_cast<std::uint32_t>(agents.size()), agents.data(),
                                  &mapped) != HSA_STATUS_SUCCESS) {
    refuse_stale(call);
  }
  region made{.start = {.address = address_of(mapped), .home = &home, .reach = home.peers},
              .size = source.size - seal_size,
              .held = {mapped, {::hsa_amd_ipc_memory_detach}}};
  seal found{};
  copies.copy(place::of_host(found.data()), made.start + made.size, seal_size);
  if (found != source.seal) refuse_stale(call);
  return made;
}

}  // namespace hawser::detail::hsa

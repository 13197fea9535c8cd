#pragma once

#include <cstddef>
#include <cstdint>
#include <exception>
#include <vector>

#include <hawser/backend/hsa/copier.hpp>
#include <hawser/backend/hsa/region.hpp>
#include <hawser/detail/ipc/vendor_token.hpp>
#include <hawser/detail/random.hpp>
#include <hawser/error.hpp>

namespace hawser::detail::hsa {

inline constexpr std::size_t seal_size = sizeof(seal);

/// Seals an allocation, and takes the seal off its size. It must outlive this object.
class vram_export {
 public:
  vram_export(copier& copies, region& whole) : copies_{&copies}, seal_{whole.start + (whole.size - seal_size)} {
    token_.size = whole.size;
    fill_randomly("allocate", token_.seal);
    copies.copy(seal_, place::of_host(token_.seal.data()), seal_size);
    if (::hsa_amd_ipc_memory_create(whole.held.get(), whole.size, &token_.handle) != HSA_STATUS_SUCCESS) {
      throw_error(errc::not_supported,
                  "allocate: the driver cannot share device memory; that takes AMD's own amdgpu "
                  "module, or a runtime that shares by dma-buf (HSA_ENABLE_IPC_MODE_LEGACY=0)");
    }
    whole.size -= seal_size;
  }

  vram_export(const vram_export&) = delete;
  vram_export& operator=(const vram_export&) = delete;

  ~vram_export() {
    token_.seal = {};
    try {
      if (!runtime::inherited()) copies_->copy(seal_, place::of_host(token_.seal.data()), seal_size);
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): a stale handle may then open, on valid memory
    }
  }

  [[nodiscard]] exported_memory exported() { return token_.write(); }

 private:
  copier* copies_;
  place seal_;
  token token_;
};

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

#pragma once

#include <dlfcn.h>

#include <cstddef>
#include <cstdint>
#include <vector>

#include <hawser/backend/hsa/api.hpp>
#include <hawser/backend/hsa/region.hpp>
#include <hawser/base/error.hpp>
#include <hawser/base/unique_fd.hpp>
#include <hawser/memory/dma_buf.hpp>
#include <hawser/os/descriptor.hpp>

namespace hawser::detail::hsa {

[[nodiscard]] inline dma_buf export_vram(const place& start, std::size_t size) {
  using export_function = hsa_status_t(const void*, std::size_t, int*, std::uint64_t*);
  auto* const function = reinterpret_cast<export_function*>(::dlsym(RTLD_DEFAULT, "hsa_amd_portable_export_dmabuf"));
  if (function == nullptr) throw_error(errc::not_supported, "export_dma_buf: it takes ROCm 5.6 or later");

  // The runtime crashes on memory that it did not allocate.
  const void* const pointer = pointer_at<void>(start.address);
  if (pointer_facts{pointer}.info.type != HSA_EXT_POINTER_TYPE_HSA) {
    throw_error(errc::not_supported, "export_dma_buf: only the process that allocated the memory can export it");
  }
  int fd = -1;
  std::uint64_t offset = 0;
  const hsa_status_t status = function(pointer, size, &fd, &offset);
  if (status == HSA_STATUS_ERROR)
    throw_error(errc::not_supported, "export_dma_buf: it takes version 1.12 of the driver's interface");
  check(status, "export_dma_buf");
  return {.fd = own_descriptor("export_dma_buf", "dup", fd), .offset = offset, .size = size};
}

/// Maps it for this GPU alone, since it is not known which others could reach it.
[[nodiscard]] inline region import_vram(const gpu& home, const unique_fd& file) {
  hsa_agent_t agent = home.agent;
  std::size_t size = 0;
  void* mapped = nullptr;
  if (::hsa_amd_interop_map_buffer(1, &agent, file.get(), 0, &size, &mapped, nullptr, nullptr) != HSA_STATUS_SUCCESS) {
    throw_error(errc::bad_handle, "import_dma_buf: GPU ", home.ordinal,
                " cannot map the descriptor; it must be a dma-buf from an AMD GPU that this one can reach");
  }
  return {.start = {.address = address_of(mapped), .home = &home, .reach = gpu_set{}.set(home.ordinal)},
          .size = size,
          .held = {mapped, {::hsa_amd_interop_unmap_buffer}}};
}

}  // namespace hawser::detail::hsa

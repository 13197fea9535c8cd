#pragma once

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <utility>

#include <hawser/backend/hsa/borrow.hpp>
#include <hawser/backend/hsa/copier.hpp>
#include <hawser/backend/hsa/gpu.hpp>
#include <hawser/backend/hsa/hip_numbering.hpp>
#include <hawser/backend/hsa/memory.hpp>
#include <hawser/backend/hsa/runtime.hpp>
#include <hawser/device/concepts.hpp>
#include <hawser/device/kind.hpp>
#include <hawser/device/shareable.hpp>

namespace hawser::detail::hsa {

template <class Kind>
concept hsa_kind = memory_kind<Kind> && !std::same_as<Kind, managed_t>;

/// An open GPU.
class context {
 public:
  explicit context(int ordinal) : gpu_{&runtime::get().gpus()[static_cast<std::size_t>(ordinal)]}, copies_{*gpu_} {
    ++runtime::get().open_devices;
  }

  context(const context&) = delete;
  context& operator=(const context&) = delete;
  ~context() { --runtime::get().open_devices; }

  [[nodiscard]] std::string name() const { return gpu_->name; }
  [[nodiscard]] std::string uuid() const { return gpu_->uuid; }
  [[nodiscard]] hsa_agent_t native() const noexcept { return gpu_->agent; }
  [[nodiscard]] const gpu& hardware() const noexcept { return *gpu_; }
  [[nodiscard]] copier& copies() noexcept { return copies_; }
  [[nodiscard]] device_properties properties() const noexcept { return gpu_->limits.properties(); }

  [[nodiscard]] device_memory memory_usage() const {
    const std::optional<std::uint64_t> available = free_vram(*gpu_);
    if (!available)
      throw_error(errc::not_supported, "device::memory: this release of ROCm cannot tell how much VRAM is free");
    const auto total = info<std::size_t>(gpu_->vram, HSA_AMD_MEMORY_POOL_INFO_SIZE);
    return {.total_bytes = total, .free_bytes = std::min<std::uint64_t>(*available, total)};
  }

  /// The number by which HIP, and so every user of DLPack, knows this GPU. Throws `errc::not_supported` if it is
  /// hidden.
  [[nodiscard]] int hip_ordinal() const {
    const std::string_view list = hips_visible_devices();
    if (const std::optional<int> found = hip_ordinal_of(*gpu_, runtime::get().gpus(), list)) return *found;
    throw_error(errc::not_supported, "HIP's list of visible devices, '", printable(list), "', hides GPU ",
                gpu_->ordinal);
  }

  [[nodiscard]] memory allocate(memory_request request, hsa_kind auto kind) {
    return {copies_, allocate_region(*gpu_, pool_for(kind), request)};
  }

  [[nodiscard]] memory borrow(std::span<std::byte> bytes, hsa_kind auto kind) {
    return {copies_, borrow_region("borrow", *gpu_, pool_for(kind), bytes)};
  }

  template <hsa_kind Kind>
  [[nodiscard]] memory allocate(memory_request request, Kind kind, shareable_t tag) {
    if (request.alignment > page_size()) {
      throw_error(errc::not_supported, "allocate: shareable memory is aligned to ", page_size(), " bytes, not ",
                  request.alignment);
    }
    if constexpr (cpu_visible<Kind>) {
      return {"allocate", copies_, *gpu_, pool_for(kind), host::memory{request, tag}};
    } else {
      return {copies_, allocate_region(*gpu_, gpu_->vram, {.size_bytes = request.size_bytes + sizeof(seal)}), tag};
    }
  }

  template <hsa_kind Kind>
  [[nodiscard]] memory import_memory(const exported_memory& exported, memory_request request, Kind kind) {
    if constexpr (cpu_visible<Kind>) {
      return {"attach_buffer", copies_, *gpu_, pool_for(kind), host::memory{request, exported}};
    } else {
      return {copies_, attach_vram(*gpu_, copies_, exported)};
    }
  }

  [[nodiscard]] memory import_dma_buf(unique_fd file, device_local_t /*kind*/) {
    region mapped = import_vram(*gpu_, file);
    return {copies_, std::move(mapped), std::move(file)};
  }

 private:
  [[nodiscard]] hsa_amd_memory_pool_t pool_for(cached_t /*kind*/) const noexcept { return gpu_->coherent; }
  [[nodiscard]] hsa_amd_memory_pool_t pool_for(uncached_t /*kind*/) const noexcept { return gpu_->kernarg; }
  [[nodiscard]] hsa_amd_memory_pool_t pool_for(device_local_t /*kind*/) const noexcept { return gpu_->vram; }

  const gpu* gpu_;
  copier copies_;
};

}  // namespace hawser::detail::hsa

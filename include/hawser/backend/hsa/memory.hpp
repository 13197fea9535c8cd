#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <utility>

#include <hawser/backend/host/memory.hpp>
#include <hawser/backend/hsa/copier.hpp>
#include <hawser/backend/hsa/dma_buf.hpp>
#include <hawser/backend/hsa/region.hpp>
#include <hawser/backend/hsa/shared_vram.hpp>
#include <hawser/device/concepts.hpp>
#include <hawser/device/kind.hpp>
#include <hawser/device/shareable.hpp>
#include <hawser/memory/dma_buf.hpp>
#include <hawser/os/descriptor.hpp>

namespace hawser::detail::hsa {

/// One allocation of any kind and origin. Host memory is coherent, so there are no syncs.
class memory {
 public:
  memory(copier& copies, region bytes, unique_fd imported = {}) noexcept
      : copies_{&copies}, imported_{std::move(imported)}, region_{std::move(bytes)} {}

  /// VRAM that can be shared.
  memory(copier& copies, region bytes, shareable_t /*tag*/)
      : copies_{&copies}, region_{std::move(bytes)}, export_{export_block(copies, region_)} {}

  /// A pinned memfd, which unlike the runtime's own host memory can cross processes.
  memory(const char* call, copier& copies, const gpu& home, hsa_amd_memory_pool_t pool, host::memory pages)
      : copies_{&copies},
        pages_{std::move(pages)},
        region_{pin_region(call, home, pool, {pages_->data(), pages_->capacity_bytes()})} {}

  [[nodiscard]] const place& start() const noexcept { return region_.start; }
  [[nodiscard]] std::byte* data() const noexcept { return start().host; }
  [[nodiscard]] std::size_t capacity_bytes() const noexcept { return region_.size; }
  [[nodiscard]] std::uint64_t device_address() const noexcept { return start().address; }

  void copy_from_host(std::span<const std::byte> from, std::size_t offset) const {
    copies_->copy(start() + offset, place::of_host(from.data()), from.size());
  }

  void copy_to_host(std::span<std::byte> to, std::size_t offset) const {
    copies_->copy(place::of_host(to.data()), start() + offset, to.size());
  }

  void copy_rows_from_host(const std::byte* from, std::size_t offset, const row_layout& rows) const {
    copies_->copy(start() + offset, place::of_host(from), row_copy{rows, rows.packed()});
  }

  void copy_rows_to_host(std::byte* to, std::size_t offset, const row_layout& rows) const {
    copies_->copy(place::of_host(to), start() + offset, row_copy{rows.packed(), rows});
  }

  [[nodiscard]] exported_memory export_memory() { return pages_ ? pages_->export_memory() : export_->exported(); }

  [[nodiscard]] dma_buf export_dma_buf(byte_range range, device_local_t /*kind*/) const {
    if (!imported_) return export_vram(start() + range.offset, range.size);
    return {.fd = duplicate("export_dma_buf", imported_.get()), .offset = range.offset, .size = range.size};
  }

 private:
  // Each stands on those before it.
  copier* copies_;
  unique_fd imported_;
  std::optional<host::memory> pages_;
  region region_;
  std::unique_ptr<vram_export> export_;
};

}  // namespace hawser::detail::hsa

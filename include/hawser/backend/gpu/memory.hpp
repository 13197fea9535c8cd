#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <utility>

#include <hawser/backend/gpu/api.hpp>
#include <hawser/backend/gpu/region.hpp>
#include <hawser/backend/gpu/services.hpp>
#include <hawser/backend/gpu/shared_vram.hpp>
#include <hawser/base/detail/address.hpp>
#include <hawser/device/concepts.hpp>
#include <hawser/device/kind.hpp>
#include <hawser/device/shareable.hpp>
#include <hawser/memory/dma_buf.hpp>
#include <hawser/os/descriptor.hpp>

namespace hawser::detail::gpu {

/// Where memory came from.
enum class source : std::uint8_t { allocated, borrowed, attached, imported };

/// One allocation of any kind and origin. Host memory is coherent, so there are no syncs.
template <class Api>
class memory {
 public:
  /// `file` is the memfd to export, or the dma-buf that was imported.
  memory(services<Api>& device, region extent, source from, unique_fd file = {}) noexcept
      : device_{&device}, region_{std::move(extent)}, source_{from}, file_{std::move(file)} {}

  /// Device memory that can be shared.
  memory(services<Api>& device, region extent, shareable_t /*tag*/)
      : memory{device, std::move(extent), source::allocated} {
    export_ = export_block(device.copies, region_);
  }

  memory(const memory&) = delete;
  memory& operator=(const memory&) = delete;

  /// Borrowed memory is unpinned at once, since its owner may free it next.
  ~memory() {
    export_.reset();
    if (is_exported_) region_.reusable_as = {};
    if (source_ != source::borrowed) device_->release(std::move(region_));
  }

  [[nodiscard]] std::byte* data() const noexcept { return region_.host; }
  [[nodiscard]] std::size_t capacity_bytes() const noexcept { return region_.size; }
  [[nodiscard]] std::uint64_t device_address() const noexcept { return address_of(region_.device); }
  [[nodiscard]] int home() const noexcept { return region_.home; }

  void copy_from_host(std::span<const std::byte> from, std::size_t offset) const {
    device_->copies.copy("copy_from_host", mover(), region_.device + offset, from.data(), from.size());
  }

  void copy_to_host(std::span<std::byte> to, std::size_t offset) const {
    device_->copies.copy("copy_to_host", mover(), to.data(), region_.device + offset, to.size());
  }

  void copy_rows_from_host(const std::byte* from, std::size_t offset, const row_layout& rows) const {
    device_->copies.copy("copy_from_host", mover(), region_.device + offset, from, row_copy{rows, rows.packed()});
  }

  void copy_rows_to_host(std::byte* to, std::size_t offset, const row_layout& rows) const {
    device_->copies.copy("copy_to_host", mover(), to, region_.device + offset, row_copy{rows.packed(), rows});
  }

  [[nodiscard]] exported_memory export_memory() {
    return export_ ? export_->exported() : exported_memory{.file = std::move(file_), .token = {}};
  }

  [[nodiscard]] dma_buf export_dma_buf(byte_range range, device_local_t /*kind*/) const {
    if (source_ == source::imported)
      return {.fd = duplicate("export_dma_buf", file_.get()), .offset = range.offset, .size = range.size};
    // ROCm crashes on memory that it did not allocate, which borrowed memory may be.
    if (source_ != source::allocated)
      throw_error(errc::not_supported, "export_dma_buf: borrowed and attached memory cannot be exported");
    const device_scope<Api> current{home()};
    is_exported_ = true;
    dma_buf made{.fd = {}, .offset = 0, .size = range.size};
    const typename Api::status status =
        Api::export_dma_buf(made.fd, made.offset, region_.device + range.offset, range.size);
    if (!succeeds<Api>(status))
      throw_error(errc::not_supported, "export_dma_buf: ", Api::text_of(status), "; it takes ", Api::dma_buf_needs);
    return made;
  }

 private:
  /// The GPU that copies it to and from the host. Managed memory has no home.
  [[nodiscard]] int mover() const noexcept { return home() >= 0 ? home() : device_->ordinal; }

  services<Api>* device_;
  region region_;
  source source_;
  unique_fd file_;
  mutable std::atomic<bool> is_exported_{false};  ///< As a dma-buf, whose holder must not see a later allocation.
  std::unique_ptr<vram_export<Api>> export_;
};

}  // namespace hawser::detail::gpu

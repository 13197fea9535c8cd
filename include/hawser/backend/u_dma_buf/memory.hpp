#pragma once

#include <cstddef>
#include <cstdint>
#include <mutex>
#include <optional>
#include <utility>

#include <hawser/backend/common/vendor_token.hpp>
#include <hawser/backend/u_dma_buf/node.hpp>
#include <hawser/base/unique_fd.hpp>
#include <hawser/device/concepts.hpp>
#include <hawser/device/kind.hpp>
#include <hawser/device/shareable.hpp>
#include <hawser/memory/dma_buf.hpp>
#include <hawser/os/descriptor.hpp>
#include <hawser/os/mapping.hpp>

namespace hawser::detail::u_dma_buf {

/// Its handle is the offset in the node.
using token = vendor_token<std::uint64_t>;

/// Pages of a node, the open file that has claimed them, and the CPU's mapping of them. The node outlives it.
/// Thread-safe.
class memory {
 public:
  memory(const char* call, const node& home, unique_fd file, byte_range pages, std::size_t alignment)
      : node_{&home}, file_{std::move(file)}, pages_{pages} {
    const mapping::window part{.offset = pages.offset, .size = pages.size, .alignment = alignment};
    mapping_ = mapping::of_file(call, file_.get(), part, [&](int cause) {
      throw_error(errc::device_failed, call, ": cannot map ", pages.size, " bytes at offset ", pages.offset, " of ",
                  home.path(), ": ", errno_text(cause));
    });
  }

  [[nodiscard]] std::byte* data() const noexcept { return mapping_.bytes().data(); }
  [[nodiscard]] std::size_t capacity_bytes() const noexcept { return pages_.size; }
  [[nodiscard]] std::uint64_t device_address() const noexcept { return physical_address(); }
  [[nodiscard]] std::uint64_t physical_address() const noexcept { return node_->address() + pages_.offset; }

  void begin_cpu_access(byte_range range, access_mode mode) const {
    if (mode != access_mode::write) node_->sync({pages_.offset + range.offset, range.size}, direction::from_device);
  }

  void end_cpu_access(byte_range range, access_mode mode) const {
    if (mode != access_mode::read) node_->sync({pages_.offset + range.offset, range.size}, direction::to_device);
  }

  /// Made at the first call.
  [[nodiscard]] std::optional<int> own_dma_buf() {
    const std::lock_guard lock{exporting_};
    if (!dma_buf_) dma_buf_ = node_->export_pages(file_, pages_);
    return *dma_buf_ ? std::optional{dma_buf_->get()} : std::nullopt;
  }

  [[nodiscard]] dma_buf export_dma_buf(byte_range range, mapped_kind auto /*kind*/) {
    const std::optional<int> own = own_dma_buf();
    if (!own) {
      throw_error(errc::not_supported, "export_dma_buf: the module behind ", node_->path(),
                  " lacks U_DMA_BUF_IOCTL_EXPORT; build a later one, or give the device the physical address");
    }
    return {.fd = duplicate("export_dma_buf", *own), .offset = range.offset, .size = range.size};
  }

  [[nodiscard]] exported_memory export_memory() const {
    exported_memory made = token{.handle = pages_.offset, .size = pages_.size}.write();
    made.file = duplicate("allocate", file_.get());
    return made;
  }

 private:
  const node* node_;
  unique_fd file_;
  byte_range pages_;
  mapping mapping_;
  std::mutex exporting_;
  std::optional<unique_fd> dma_buf_;  ///< Empty until the module has been asked, which may have given none.
};

}  // namespace hawser::detail::u_dma_buf

#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <utility>

#include <hawser/base/detail/address.hpp>
#include <hawser/base/unique_fd.hpp>
#include <hawser/device/concepts.hpp>
#include <hawser/device/kind.hpp>
#include <hawser/device/shareable.hpp>
#include <hawser/memory/detail/dma_buf_file.hpp>
#include <hawser/memory/dma_buf.hpp>
#include <hawser/os/mapping.hpp>

namespace hawser::detail::dma_heap {

/// A dma-buf of any origin, and the CPU's mapping of it.
class memory {
 public:
  memory(const char* call, unique_fd file, std::size_t alignment, access_mode needed = access_mode::read_write)
      : file_{std::move(file)}, pages_{file_.map(call, needed, alignment)} {}

  [[nodiscard]] std::byte* data() const noexcept { return pages_.bytes().data(); }
  [[nodiscard]] std::size_t capacity_bytes() const noexcept { return pages_.bytes().size(); }

  /// Each driver that imports the descriptor has an address of its own, so this is the CPU's. Users never
  /// see it.
  [[nodiscard]] std::uint64_t device_address() const noexcept { return address_of(data()); }

  [[nodiscard]] static bool is_dma_buf() noexcept { return true; }
  [[nodiscard]] std::optional<int> own_dma_buf() const noexcept { return file_.get(); }

  void begin_cpu_access(access_mode mode) const { file_.begin_cpu_access(mode); }
  void end_cpu_access(access_mode mode) const { file_.end_cpu_access(mode); }

  [[nodiscard]] dma_buf export_dma_buf(byte_range range, mapped_kind auto /*kind*/) const {
    return file_.exported("export_dma_buf", range);
  }

  [[nodiscard]] exported_memory export_memory() const {
    return {.file = unique_fd{file_.exported("allocate", {}).fd.release()}, .token = {}};
  }

 private:
  dma_buf_file file_;
  mapping pages_;
};

}  // namespace hawser::detail::dma_heap

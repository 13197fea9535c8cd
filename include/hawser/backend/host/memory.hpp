#pragma once

#include <sys/mman.h>

#include <algorithm>
#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <memory>
#include <optional>
#include <span>
#include <utility>

#include <hawser/backend/host/dma_link.hpp>
#include <hawser/base/detail/address.hpp>
#include <hawser/base/detail/cpu.hpp>
#include <hawser/base/unique_fd.hpp>
#include <hawser/device/concepts.hpp>
#include <hawser/device/shareable.hpp>
#include <hawser/memory/detail/dma_buf_file.hpp>
#include <hawser/memory/dma_buf.hpp>
#include <hawser/os/mapping.hpp>
#include <hawser/os/sealed_file.hpp>
#include <hawser/os/udmabuf.hpp>

namespace hawser::detail::host {

/// Ordinary memory, a memfd's or a dma-buf's, for every kind. No two allocations share a cache line.
class memory {
 public:
  explicit memory(memory_request request) {
    if (request.size_bytes < huge_page) {
      take_from_heap(request);
    } else {
      // Only aligned memory can be backed by huge pages.
      adopt(mapping::anonymous("allocate", request.size_bytes, std::max(request.alignment, huge_page)));
    }
  }

  memory(memory_request request, shareable_t /*tag*/) {
    // A file of any size can be made, and fails only when it is touched. So ask what private memory would be granted.
    const std::size_t size = mapping::anonymous("allocate", request.size_bytes).bytes().size();
    file_ = make_sealed_file("allocate", "hawser-buffer", size);
    memfd_ = file_.get();
    adopt(mapping::of_file("allocate", memfd_, size, request.alignment));
  }

  memory(memory_request request, const exported_memory& exported) : memfd_{exported.file.get()} {
    check_sealed_file("attach_buffer", exported.file, request.size_bytes);
    adopt(mapping::of_file("attach_buffer", memfd_, request.size_bytes, request.alignment));
  }

  explicit memory(unique_fd imported)
      : pages_{link_.adopt(std::move(imported)).map("import_dma_buf", access_mode::read)}, bytes_{pages_.bytes()} {}

  /// The first `size` bytes of the pages.
  memory(mapping pages, std::size_t size) noexcept {
    adopt(std::move(pages));
    bytes_ = bytes_.first(size);
  }

  explicit memory(std::span<std::byte> borrowed) noexcept : bytes_{borrowed} {}

  [[nodiscard]] std::byte* data() const noexcept { return bytes_.data(); }
  [[nodiscard]] std::size_t capacity_bytes() const noexcept { return bytes_.size(); }
  [[nodiscard]] std::uint64_t device_address() const noexcept { return address_of(data()); }

  void copy_from_host(std::span<const std::byte> from, std::size_t offset) const noexcept {
    std::memmove(data() + offset, from.data(), from.size());
  }

  void copy_to_host(std::span<std::byte> to, std::size_t offset) const noexcept {
    std::memmove(to.data(), data() + offset, to.size());
  }

  [[nodiscard]] exported_memory export_memory() noexcept { return {.file = std::move(file_), .token = {}}; }

  [[nodiscard]] dma_buf export_dma_buf(byte_range range, cached_t /*kind*/) {
    constexpr const char* call = "export_dma_buf";
    if (link_.get() != nullptr) return link_.get()->exported(call, range);
    if (memfd_ < 0) {
      throw_error(errc::invalid_argument, call,
                  ": a host buffer must be shareable; make it with allocate<T>(dev, count, cached, shareable)");
    }
    return link_.adopt(make_udmabuf(call, open_udmabuf(call), memfd_, bytes_.size())).exported(call, range);
  }

  /// False once the memory is a dma-buf too, since other devices need not be coherent with the CPU.
  [[nodiscard]] bool is_coherent() const noexcept { return !is_dma_buf(); }
  [[nodiscard]] bool is_dma_buf() const noexcept { return link_.get() != nullptr; }

  [[nodiscard]] std::optional<int> own_dma_buf() const noexcept {
    return is_dma_buf() ? std::optional{link_.get()->get()} : std::nullopt;
  }

  /// The file that it maps if it is shareable, and else -1.
  [[nodiscard]] int memfd() const noexcept { return memfd_; }

  void begin_cpu_access(access_mode mode) const { link_.get()->begin_cpu_access(mode); }
  void end_cpu_access(access_mode mode) const { link_.get()->end_cpu_access(mode); }

 private:
  struct free_block {
    void operator()(std::byte* block) const noexcept { std::free(block); }
  };

  static constexpr std::size_t huge_page = std::size_t{2} << 20;

  void take_from_heap(memory_request request) {
    const std::size_t alignment = std::max(request.alignment, sharing_distance);
    const std::size_t size = round_up(request.size_bytes, alignment);
    block_.reset(static_cast<std::byte*>(std::aligned_alloc(alignment, size)));
    if (!block_) refuse_memory("allocate", request.size_bytes, ENOMEM);
    bytes_ = {block_.get(), size};
  }

  void adopt(mapping pages) noexcept {
    pages_ = std::move(pages);
    bytes_ = pages_.bytes();
    if (bytes_.size() >= huge_page) pages_.advise(MADV_HUGEPAGE);  // a refusal costs only speed
  }

  dma_link link_;
  mapping pages_;
  std::span<std::byte> bytes_;
  std::unique_ptr<std::byte, free_block> block_;
  unique_fd file_;  ///< Until it is exported.
  int memfd_ = -1;  ///< The number of `file_`, also once the library owns that.
};

}  // namespace hawser::detail::host

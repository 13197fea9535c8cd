#pragma once

#include <sys/mman.h>

#include <algorithm>
#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <memory>
#include <span>
#include <utility>

#include <hawser/detail/address.hpp>
#include <hawser/detail/cpu.hpp>
#include <hawser/detail/mapping.hpp>
#include <hawser/detail/sealed_file.hpp>
#include <hawser/memory_backend.hpp>
#include <hawser/shareable.hpp>
#include <hawser/unique_fd.hpp>

namespace hawser::detail::host {

/// Ordinary memory, or a memfd's, for every kind. No two allocations share a cache line.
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
    adopt(mapping::of_file("allocate", file_.get(), size, request.alignment));
  }

  memory(memory_request request, const exported_memory& exported) {
    check_sealed_file("attach_buffer", exported.file, request.size_bytes);
    adopt(mapping::of_file("attach_buffer", exported.file.get(), request.size_bytes, request.alignment));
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

  std::span<std::byte> bytes_;
  std::unique_ptr<std::byte, free_block> block_;
  mapping pages_;
  unique_fd file_;  ///< Until it is exported.
};

}  // namespace hawser::detail::host

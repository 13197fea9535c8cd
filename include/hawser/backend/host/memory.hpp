#pragma once

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <span>

#include <hawser/detail/address.hpp>
#include <hawser/detail/cpu.hpp>
#include <hawser/error.hpp>
#include <hawser/memory_backend.hpp>

namespace hawser::detail::host {

/// Ordinary memory, for every kind. No two allocations share a cache line.
class memory {
 public:
  explicit memory(memory_request request) {
    if (request.size_bytes < huge_page) {
      take_from_heap(request);
    } else {
      map(request);
    }
  }

  explicit memory(std::span<std::byte> borrowed) noexcept : bytes_{borrowed} {}

  memory(const memory&) = delete;
  memory& operator=(const memory&) = delete;

  ~memory() {
    if (origin_ == origin::heap) std::free(data());
    if (origin_ == origin::mapping) ::munmap(data(), capacity_bytes());
  }

  [[nodiscard]] std::byte* data() const noexcept { return bytes_.data(); }
  [[nodiscard]] std::size_t capacity_bytes() const noexcept { return bytes_.size(); }
  [[nodiscard]] std::uint64_t device_address() const noexcept { return address_of(data()); }

  void copy_from_host(std::span<const std::byte> from, std::size_t offset) const noexcept {
    std::memmove(data() + offset, from.data(), from.size());
  }

  void copy_to_host(std::span<std::byte> to, std::size_t offset) const noexcept {
    std::memmove(to.data(), data() + offset, to.size());
  }

 private:
  enum class origin : std::uint8_t { borrowed, heap, mapping };

  static constexpr std::size_t huge_page = std::size_t{2} << 20;

  [[noreturn]] static void refuse(memory_request request, int cause) {
    throw_error(errc::out_of_memory, "allocate: the host cannot supply ", request.size_bytes,
                " bytes: ", errno_text(cause));
  }

  void take_from_heap(memory_request request) {
    const std::size_t alignment = std::max(request.alignment, sharing_distance);
    const std::size_t size = round_up(request.size_bytes, alignment);
    void* const block = std::aligned_alloc(alignment, size);
    if (block == nullptr) refuse(request, ENOMEM);
    bytes_ = {static_cast<std::byte*>(block), size};
    origin_ = origin::heap;
  }

  /// Maps too much and trims it, because only aligned memory can be backed by huge pages.
  void map(memory_request request) {
    const std::size_t alignment = std::max(request.alignment, huge_page);
    const std::size_t size = round_up(request.size_bytes, static_cast<std::size_t>(::getpagesize()));
    void* const region = ::mmap(nullptr, size + alignment, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (region == MAP_FAILED) refuse(request, errno);
    const std::size_t lead = round_up(address_of(region), alignment) - address_of(region);
    bytes_ = {static_cast<std::byte*>(region) + lead, size};
    origin_ = origin::mapping;
    if (lead != 0) ::munmap(region, lead);
    ::munmap(data() + size, alignment - lead);
    ::madvise(data(), size, MADV_HUGEPAGE);  // a kernel without huge pages refuses, which costs only speed
  }

  std::span<std::byte> bytes_;
  origin origin_ = origin::borrowed;
};

}  // namespace hawser::detail::host

#pragma once

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>

#include <hawser/base/detail/address.hpp>
#include <hawser/base/error.hpp>
#include <hawser/os/large_files.hpp>

namespace hawser::detail {

[[nodiscard]] inline std::size_t page_size() noexcept { return static_cast<std::size_t>(::getpagesize()); }

[[noreturn]] inline void refuse_memory(const char* call, std::size_t size, int cause) {
  throw_error(errc::out_of_memory, call, ": the host cannot supply ", size, " bytes: ", errno_text(cause));
}

/// Owns whole pages of the address space. A default one owns none.
///
/// Sizes are at most `PTRDIFF_MAX` and alignments are powers of two. A refusal is `errc::out_of_memory`, from `call`.
class mapping {
 public:
  mapping() noexcept = default;
  mapping(mapping&& other) noexcept : bytes_{other.release()} {}

  mapping& operator=(mapping other) noexcept {
    std::swap(bytes_, other.bytes_);
    return *this;
  }

  ~mapping() { unmap(bytes_); }

  [[nodiscard]] static mapping anonymous(const char* call, std::size_t size, std::size_t alignment = 1) {
    return aligned(call, size, alignment, PROT_READ | PROT_WRITE);
  }

  struct window {
    std::uint64_t offset = 0;
    std::size_t size = 0;
    std::size_t alignment = 1;
    int protection = PROT_READ | PROT_WRITE;
  };

  /// Part of a file, shared with whoever else maps it. `refuse(errno)` may throw for a cause other than lack of memory.
  template <class Refuse>
  [[nodiscard]] static mapping of_file(const char* call, int fd, window part, Refuse refuse) {
    mapping room = part.alignment > page_size() ? aligned(call, part.size, part.alignment, PROT_NONE) : mapping{};
    const int placement = room.bytes().empty() ? 0 : MAP_FIXED;
    void* const start = map_at(room.bytes().data(), MAP_SHARED | placement, fd, part);
    if (start == MAP_FAILED) {
      const int cause = errno;
      if (cause != ENOMEM) refuse(cause);
      refuse_memory(call, part.size, cause);
    }
    room.release();
    return mapping{{static_cast<std::byte*>(start), round_up(part.size, page_size())}};
  }

  /// The first `size` bytes of a file.
  [[nodiscard]] static mapping of_file(const char* call, int fd, std::size_t size, std::size_t alignment = 1) {
    return of_file(call, fd, {.size = size, .alignment = alignment}, [](int /*cause*/) {});
  }

  [[nodiscard]] std::span<std::byte> bytes() const noexcept { return bytes_; }

  /// Returns whether the kernel took the advice.
  bool advise(int advice) const noexcept {  // NOLINT(modernize-use-nodiscard): some advice is only a hint
    return ::madvise(bytes_.data(), bytes_.size(), advice) == 0;
  }

  /// Forgets the pages without unmapping them.
  std::span<std::byte> release() noexcept { return std::exchange(bytes_, {}); }

 private:
  explicit mapping(std::span<std::byte> bytes) noexcept : bytes_{bytes} {}

  static void* map_at(void* place, int flags, int fd, window part) noexcept {
    return large::mmap(place, part.size, part.protection, flags, fd, static_cast<large::offset>(part.offset));
  }

  static void unmap(std::span<std::byte> bytes) noexcept {
    if (!bytes.empty()) ::munmap(bytes.data(), bytes.size());
  }

  /// Maps too much and trims it.
  static mapping aligned(const char* call, std::size_t size, std::size_t alignment, int protection) {
    const std::size_t kept = round_up(size, page_size());
    const std::size_t total = kept + (alignment > page_size() ? alignment : 0);
    void* const start = ::mmap(nullptr, total, protection, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (start == MAP_FAILED) refuse_memory(call, size, errno);
    const std::span region{static_cast<std::byte*>(start), total};
    const std::size_t lead = distance_to_boundary(start, alignment);
    unmap(region.first(lead));
    unmap(region.subspan(lead + kept));
    return mapping{region.subspan(lead, kept)};
  }

  std::span<std::byte> bytes_;
};

}  // namespace hawser::detail

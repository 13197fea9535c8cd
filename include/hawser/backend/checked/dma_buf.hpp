#pragma once

#include <sys/mman.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <cstddef>
#include <cstring>
#include <span>

#include <hawser/backend/host/memory.hpp>
#include <hawser/base/error.hpp>
#include <hawser/base/unique_fd.hpp>
#include <hawser/os/descriptor.hpp>
#include <hawser/os/mapping.hpp>
#include <hawser/os/sealed_file.hpp>

// On this backend a memfd stands for a dma-buf, and holds the device's copy. So a test plays a camera by writing to it.

namespace hawser::detail::checked {

/// Memory with pages of its own, so that `move_to_file` can take it.
[[nodiscard]] inline host::memory exportable_memory(memory_request request) {
  constexpr std::size_t huge_page = std::size_t{2} << 20;
  const std::size_t alignment = std::max(request.alignment, sharing_distance);
  const std::size_t size = round_up(request.size_bytes, alignment);
  return {mapping::anonymous("allocate", size, size < huge_page ? alignment : std::max(alignment, huge_page)), size};
}

/// Puts a memfd behind such memory, at the same address and with the same contents. Nobody may be writing to it.
[[nodiscard]] inline unique_fd move_to_file(std::span<std::byte> bytes) {
  constexpr const char* call = "export_dma_buf";
  unique_fd file = make_sealed_file(call, "hawser-dma-buf", round_up(bytes.size(), page_size()));
  std::memcpy(mapping::of_file(call, file.get(), bytes.size()).bytes().data(), bytes.data(), bytes.size());
  if (::mmap(bytes.data(), bytes.size(), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, file.get(), 0) == MAP_FAILED)
    refuse_memory(call, bytes.size(), errno);
  return file;
}

/// All of an imported file. Throws `errc::bad_handle`.
[[nodiscard]] inline host::memory memory_of_stand_in(const unique_fd& file) {
  constexpr const char* call = "import_dma_buf";
  struct stat status{};
  if (::fstat(file.get(), &status) != 0 || !S_ISREG(status.st_mode) || status.st_size == 0)
    throw_error(errc::bad_handle, call, ": on the checked backend a dma-buf is a memfd that is not empty");
  mapping::window whole{.size = static_cast<std::size_t>(status.st_size)};
  if (is_read_only(file.get())) whole.protection = PROT_READ;
  const auto refuse = [](int cause) {
    throw_error(errc::bad_handle, call, ": cannot map the file: ", errno_text(cause));
  };
  return {mapping::of_file(call, file.get(), whole, refuse), whole.size};
}

}  // namespace hawser::detail::checked

#pragma once

#include <unistd.h>

#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <memory>
#include <span>
#include <utility>

#include <hawser/base/detail/address.hpp>
#include <hawser/base/error.hpp>
#include <hawser/pin/pinner.hpp>

// What pinners have in common.

namespace hawser::detail {

[[nodiscard]] inline address_range range_of(std::span<std::byte> bytes) noexcept {
  return {.address = address_of(bytes.data()), .size = bytes.size()};
}

[[nodiscard]] inline std::span<std::byte> bytes_of(address_range range) noexcept {
  return {pointer_at<std::byte>(range.address), range.size};
}

[[nodiscard]] constexpr address_range between(std::uint64_t start, std::uint64_t end) noexcept {
  return {.address = start, .size = static_cast<std::size_t>(end - start)};
}

[[nodiscard]] constexpr address_range whole_pages(address_range bytes, std::size_t page) noexcept {
  return between(bytes.address / page * page, (bytes.end() + page - 1) / page * page);
}

/// Owns both, and drops `top` first.
template <class Base>
[[nodiscard]] std::shared_ptr<void> stack(Base base, std::shared_ptr<void> top) {
  struct both {
    Base lower;
    std::shared_ptr<void> upper;
  };
  return std::make_shared<both>(both{std::move(base), std::move(top)});
}

/// Throws `errc::invalid_argument` for bytes that cannot be borrowed or pinned.
template <class... Reason>
[[noreturn]] void refuse_bytes(const char* call, std::span<std::byte> bytes, const Reason&... reason) {
  throw_error(errc::invalid_argument, call, ": the ", bytes.size(), " bytes at address ",
              hexadecimal{address_of(bytes.data())}, " ", reason...);
}

/// Throws `errc::invalid_argument` if any of the bytes are a mapping of a dma-buf. Asked to pin one of the CMA heap's
/// for long, Linux 6.1 spins until the process is killed. Where there are no heaps, this costs one system call.
inline void refuse_dma_buf(const char* call, address_range bytes) {
  if (::access("/dev/dma_heap", F_OK) != 0) return;
  const auto close = [](std::FILE* file) { std::fclose(file); };
  const std::unique_ptr<std::FILE, decltype(close)> maps{std::fopen("/proc/thread-self/maps", "re"), close};
  bool found = false;
  char* line = nullptr;
  for (std::size_t room = 0; maps && !found && ::getline(&line, &room, maps.get()) > 0;) {
    char* dash = nullptr;
    if (std::strtoull(line, &dash, 16) >= bytes.end()) break;
    found = std::strtoull(dash + 1, nullptr, 16) > bytes.address && std::strstr(line, " /dmabuf:") != nullptr;
  }
  std::free(line);
  if (found) {
    refuse_bytes(call, bytes_of(bytes),
                 "are a dma-buf's, which a driver cannot pin; hand it the descriptor from export_dma_buf");
  }
}

}  // namespace hawser::detail

#pragma once

#include <fcntl.h>

#include <algorithm>
#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <optional>

#include <hawser/base/detail/address.hpp>
#include <hawser/base/unique_fd.hpp>
#include <hawser/device/concepts.hpp>
#include <hawser/os/byte_lock.hpp>

// The module gives every program all of a node. So an allocation claims its bytes, by a lock on the same bytes of the
// node's file. Every device and process then sees the claim, it travels with the descriptor, and it ends with the last
// holder, also if that crashes.

namespace hawser::detail::u_dma_buf {

[[nodiscard]] inline large::flock claim_on(byte_range bytes) noexcept {
  large::flock lock = lock_on(F_WRLCK, static_cast<std::int64_t>(bytes.offset));
  lock.l_len = static_cast<std::int64_t>(bytes.size);
  return lock;
}

/// Returns false if another open file has any of the bytes.
[[nodiscard]] inline bool try_claim(const char* call, const unique_fd& file, byte_range bytes) {
  large::flock lock = claim_on(bytes);
  if (large::fcntl(file.get(), F_OFD_SETLK, &lock) == 0) return true;
  if (errno != EAGAIN && errno != EACCES) refuse_resource(call, "locking the node", errno);
  return false;
}

/// Some claim of another open file's, as far as it lies in these bytes.
[[nodiscard]] inline std::optional<byte_range> rival_in(const unique_fd& file, byte_range bytes) noexcept {
  large::flock lock = claim_on(bytes);
  if (bytes.size == 0 || large::fcntl(file.get(), F_OFD_GETLK, &lock) != 0 || lock.l_type == F_UNLCK)
    return std::nullopt;
  const large::flock own = claim_on(bytes);
  const std::int64_t begin = std::max(lock.l_start, own.l_start);
  const std::int64_t end = std::min(lock.l_len != 0 ? lock.l_start + lock.l_len : INT64_MAX, own.l_start + own.l_len);
  return byte_range{.offset = static_cast<std::size_t>(begin), .size = static_cast<std::size_t>(end - begin)};
}

/// Claims the lowest `size` bytes that are free below `limit`, at an offset that is `first` and some steps.
[[nodiscard]] inline std::optional<byte_range> claim_lowest(const unique_fd& file, std::size_t size, std::size_t first,
                                                            std::size_t step, std::size_t limit) {
  for (byte_range next{.offset = first, .size = size}; next.offset < limit && size <= limit - next.offset;) {
    if (try_claim("allocate", file, next)) return next;
    if (const std::optional rival = rival_in(file, next))
      next.offset = first + round_up(rival->offset + rival->size - first, step);
  }
  return std::nullopt;
}

/// How many of the first `limit` bytes no other open file has claimed.
[[nodiscard]] inline std::size_t count_free(const unique_fd& file, std::size_t limit) noexcept {
  std::size_t free = 0;
  for (std::size_t at = 0; at < limit;) {
    byte_range lowest{.offset = limit, .size = 0};
    while (const std::optional lower = rival_in(file, {.offset = at, .size = lowest.offset - at})) lowest = *lower;
    free += lowest.offset - at;
    at = lowest.offset + lowest.size;
  }
  return free;
}

}  // namespace hawser::detail::u_dma_buf

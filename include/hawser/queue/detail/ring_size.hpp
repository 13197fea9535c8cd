#pragma once

#include <bit>
#include <cstddef>

#include <hawser/base/error.hpp>

namespace hawser::detail {

inline constexpr std::size_t max_ring_size = std::size_t{1} << 20;

/// Returns `size`, or throws `errc::invalid_argument` if no ring can have it.
inline std::size_t checked_ring_size(const char* owner, std::size_t size) {
  if (!std::has_single_bit(size) || size > max_ring_size) {
    throw_error(errc::invalid_argument, owner, ": the size ", size, " is not a power of two from 1 to ", max_ring_size);
  }
  return size;
}

[[noreturn]] inline void refuse_ring(const char* call, std::size_t size) {
  throw_error(errc::out_of_memory, call, ": there is no memory for a ring of ", size, " slots");
}

}  // namespace hawser::detail

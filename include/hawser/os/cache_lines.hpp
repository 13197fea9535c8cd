#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include <hawser/base/detail/address.hpp>
#include <hawser/base/detail/cpu.hpp>

namespace hawser::detail {

#if defined(__aarch64__) || defined(__x86_64__)
inline constexpr bool can_flush_lines = true;
#else
inline constexpr bool can_flush_lines = false;
#endif

/// Writes the cache lines of these bytes back to memory, and then drops them. It loses no write, whoever else uses the
/// lines. Only where `can_flush_lines`; x86-64's devices are coherent, so there it has nothing to do.
inline void flush_lines([[maybe_unused]] std::span<const std::byte> bytes) noexcept {
#if defined(__aarch64__)
  std::uint64_t cache_type = 0;
  asm("mrs %0, ctr_el0" : "=r"(cache_type));
  const std::uint64_t line = std::uint64_t{4} << ((cache_type >> 16U) & 0xFU);
  const std::uint64_t end = address_of(bytes.data()) + bytes.size();
  for (std::uint64_t at = address_of(bytes.data()) & ~(line - 1); at < end; at += line)
    asm volatile("dc civac, %0" : : "r"(at) : "memory");
  asm volatile("dsb sy" : : : "memory");
#else
  device_barrier();
#endif
}

}  // namespace hawser::detail

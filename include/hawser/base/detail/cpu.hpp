#pragma once

#include <cstddef>

#include <hawser/config.hpp>

namespace hawser::detail {

inline constexpr std::size_t cache_line = 64;

/// How far apart to keep data that different cores write. Two lines, because CPUs fetch them in pairs.
inline constexpr std::size_t sharing_distance = 2 * cache_line;

/// Tells the CPU that this is a spin loop, `times` over.
inline void relax(unsigned times = 1) noexcept {
  for (; times != 0; --times) {
#if defined(__x86_64__)
    asm volatile("pause");
#elif defined(__aarch64__)
    asm volatile("isb");
#else
    asm volatile("");
#endif
  }
}

/// Orders this thread's accesses as a device sees them. C++'s fences order them only among the CPUs, and on x86-64 do
/// not drain the write-combining buffers.
inline void device_barrier() noexcept {
#if defined(__x86_64__)
  asm volatile("mfence" : : : "memory");
#elif defined(__ARM_ARCH) && __ARM_ARCH >= 7
  asm volatile("dmb osh" : : : "memory");
#else
  __sync_synchronize();
#endif
}

inline void prefetch(const void* address) noexcept { __builtin_prefetch(address); }

/// Starts taking the line at `address` from whichever core has it, ahead of a store.
inline void prefetch_for_write(const void* address) noexcept {
#if defined(__x86_64__)
  asm("prefetchw (%0)" : : "r"(address));  // the builtin asks only for a read unless built with -mprfchw
#else
  __builtin_prefetch(address, 1);
#endif
}

}  // namespace hawser::detail

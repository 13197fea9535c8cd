#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>

#include <hawser/base/detail/cpu.hpp>

// The instructions that touch an uncached mapping. The compiler can neither merge them nor turn them into `memcpy`.
// The mapping's side is aligned to each access, and the other side need not be.

namespace hawser::detail {

template <class Word>
struct [[gnu::may_alias]] cell {
  Word value;
};

template <class Word>
void store_word(std::byte* mapped, const std::byte* from) noexcept {
  Word value = 0;
  std::memcpy(&value, from, sizeof value);
  reinterpret_cast<volatile cell<Word>*>(mapped)->value = value;
}

template <class Word>
void load_word(std::byte* to, const std::byte* mapped) noexcept {
  const Word value = reinterpret_cast<const volatile cell<Word>*>(mapped)->value;
  std::memcpy(to, &value, sizeof value);
}

/// Any CPU. In all of these, `size` is a multiple of `cache_line`.
struct plain_lines {
  static void store(std::byte* mapped, const std::byte* from, std::size_t size) noexcept {
    for (std::size_t at = 0; at < size; at += sizeof(std::uint64_t)) store_word<std::uint64_t>(mapped + at, from + at);
  }

  static void load(std::byte* to, const std::byte* mapped, std::size_t size) noexcept {
    for (std::size_t at = 0; at < size; at += sizeof(std::uint64_t)) load_word<std::uint64_t>(to + at, mapped + at);
  }
};

// NOLINTBEGIN(bugprone-macro-parentheses, readability-non-const-parameter): the check cannot see into assembly

#if defined(__x86_64__)

/// Ordinary stores of whole lines fill a write-combining buffer just as streaming ones do. Those only pay from this
/// size on, where they also spare memory that is cached after all from being read before it is written.
inline constexpr std::size_t streaming_size = std::size_t{8} << 20;

/// Four vectors of `width` bytes, in the registers of that `kind`.
// clang-format off
#define HAWSER_DETAIL_FOUR_VECTORS(load, store, kind, width) \
  load " 0*" width "(%1), %%" kind "0\n"   load " 1*" width "(%1), %%" kind "1\n" \
  load " 2*" width "(%1), %%" kind "2\n"   load " 3*" width "(%1), %%" kind "3\n" \
  store " %%" kind "0, 0*" width "(%0)\n"  store " %%" kind "1, 1*" width "(%0)\n" \
  store " %%" kind "2, 2*" width "(%0)\n"  store " %%" kind "3, 3*" width "(%0)"
// clang-format on

/// Moves `size` bytes, and leaves `to` and `from` after them.
#define HAWSER_DETAIL_LOOP(load, store, kind, width)                   \
  for (const std::byte* const end = from + size; from != end;          \
       from += std::size_t{4} * width, to += std::size_t{4} * width) { \
    asm volatile(HAWSER_DETAIL_FOUR_VECTORS(load, store, kind, #width) \
                 :                                                     \
                 : "r"(to), "r"(from)                                  \
                 : "xmm0", "xmm1", "xmm2", "xmm3", "memory");          \
  }

/// With SSE 4.1.
struct sse_lines {
  static void store(std::byte* to, const std::byte* from, std::size_t size) noexcept {
    if (size >= streaming_size) {
      HAWSER_DETAIL_LOOP("movdqu", "movntdq", "xmm", 16)
    } else {
      HAWSER_DETAIL_LOOP("movdqu", "movdqa", "xmm", 16)
    }
  }

  static void load(std::byte* to, const std::byte* from, std::size_t size) noexcept {
    HAWSER_DETAIL_LOOP("movntdqa", "movdqu", "xmm", 16)
  }
};

/// With AVX2, two lines at a time.
struct avx_lines {
  static void store(std::byte* to, const std::byte* from, std::size_t total) noexcept {
    const std::size_t size = total - (total % (2 * cache_line));
    if (size >= streaming_size) {
      HAWSER_DETAIL_LOOP("vmovdqu", "vmovntdq", "ymm", 32)
    } else {
      HAWSER_DETAIL_LOOP("vmovdqu", "vmovdqa", "ymm", 32)
    }
    leave();
    sse_lines::store(to, from, total - size);
  }

  static void load(std::byte* to, const std::byte* from, std::size_t total) noexcept {
    const std::size_t size = total - (total % (2 * cache_line));
    HAWSER_DETAIL_LOOP("vmovntdqa", "vmovdqu", "ymm", 32)
    leave();
    sse_lines::load(to, from, total - size);
  }

  /// Without this, SSE code is slow afterwards.
  static void leave() noexcept {
    asm volatile("vzeroupper"
                 :
                 :
                 : "xmm0", "xmm1", "xmm2", "xmm3", "xmm4", "xmm5", "xmm6", "xmm7", "xmm8", "xmm9", "xmm10", "xmm11",
                   "xmm12", "xmm13", "xmm14", "xmm15");
  }
};

#undef HAWSER_DETAIL_FOUR_VECTORS
#undef HAWSER_DETAIL_LOOP

/// The best of these that the CPU has.
struct best_lines {
  static void store(std::byte* to, const std::byte* from, std::size_t size) noexcept {
    if (__builtin_cpu_supports("avx2")) return avx_lines::store(to, from, size);
    if (__builtin_cpu_supports("sse4.1")) return sse_lines::store(to, from, size);
    plain_lines::store(to, from, size);
  }

  static void load(std::byte* to, const std::byte* from, std::size_t size) noexcept {
    if (__builtin_cpu_supports("avx2")) return avx_lines::load(to, from, size);
    if (__builtin_cpu_supports("sse4.1")) return sse_lines::load(to, from, size);
    plain_lines::load(to, from, size);
  }
};

/// Streaming loads are weakly ordered, and could pass the load that said that the data is there.
inline void before_uncached_loads() noexcept { asm volatile("mfence" : : : "memory"); }

/// Drains the write-combining buffers, which a release does not.
inline void after_uncached_stores() noexcept { asm volatile("sfence" : : : "memory"); }

#elif defined(__aarch64__)

struct neon_lines {
  static void store(std::byte* to, const std::byte* from, std::size_t size) noexcept {
    for (std::size_t at = 0; at < size; at += cache_line) {
      asm volatile("ldp q0, q1, [%1]\nldp q2, q3, [%1, #32]\nstnp q0, q1, [%0]\nstnp q2, q3, [%0, #32]"
                   :
                   : "r"(to + at), "r"(from + at)
                   : "v0", "v1", "v2", "v3", "memory");
    }
  }

  static void load(std::byte* to, const std::byte* from, std::size_t size) noexcept {
    for (std::size_t at = 0; at < size; at += cache_line) {
      asm volatile("ldnp q0, q1, [%1]\nldnp q2, q3, [%1, #32]\nstp q0, q1, [%0]\nstp q2, q3, [%0, #32]"
                   :
                   : "r"(to + at), "r"(from + at)
                   : "v0", "v1", "v2", "v3", "memory");
    }
  }
};

using best_lines = neon_lines;

// Devices are outside the domain that C++'s fences order.
inline void before_uncached_loads() noexcept { asm volatile("dmb oshld" : : : "memory"); }
inline void after_uncached_stores() noexcept { asm volatile("dmb oshst" : : : "memory"); }

#else

using best_lines = plain_lines;

inline void before_uncached_loads() noexcept { device_barrier(); }
inline void after_uncached_stores() noexcept { device_barrier(); }

#endif

// NOLINTEND(bugprone-macro-parentheses, readability-non-const-parameter)

}  // namespace hawser::detail

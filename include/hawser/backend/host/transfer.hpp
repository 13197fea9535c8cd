#pragma once

#ifdef __SSE2__
#include <emmintrin.h>
#endif

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <memory>
#include <span>

#include <hawser/backend/host/team.hpp>
#include <hawser/backend/host/vectorize.hpp>
#include <hawser/base/detail/address.hpp>
#include <hawser/base/detail/cpu.hpp>
#include <hawser/memory/detail/uncached_copy.hpp>

namespace hawser::detail::host {

/// Below this many bytes, a copy or a fill is over before a second thread could wake up.
inline constexpr std::size_t large_transfer = std::size_t{1} << 20;

/// From this many bytes on, the end of a copy would push its start out of the cache anyway.
inline constexpr std::size_t huge_transfer = std::size_t{32} << 20;

/// Copies with stores that bypass the cache, and so do not read the target first. On huge copies that takes
/// about 30% less time than glibc's `memcpy` does on Zen 4.
inline void copy_past_cache(std::byte* to, const std::byte* from, std::size_t size) noexcept {
#ifdef __SSE2__
  std::size_t done = std::min(size, distance_to_boundary(to, cache_line));
  std::memcpy(to, from, done);
  for (; size - done >= cache_line; done += cache_line) {
    const auto* const source = reinterpret_cast<const __m128i*>(from + done);
    auto* const target = reinterpret_cast<__m128i*>(to + done);
    for (std::size_t i = 0; i < cache_line / sizeof(__m128i); ++i)
      _mm_stream_si128(target + i, _mm_loadu_si128(source + i));
  }
  _mm_sfence();  // a release does not order these stores
  std::memcpy(to + done, from + done, size - done);
#else
  std::memcpy(to, from, size);
#endif
}

struct copy_task {
  void operator()(team& threads) const {
    const auto loop = [this](std::size_t begin, std::size_t end) noexcept {
      std::memcpy(to + begin, from + begin, end - begin);
    };
    if (size_bytes >= huge_transfer) {
      threads.share(size_bytes, [this](std::size_t begin, std::size_t end) noexcept {
        copy_past_cache(to + begin, from + begin, end - begin);
      });
    } else if (size_bytes >= large_transfer) {
      threads.share(size_bytes, loop);
    } else if (size_bytes != 0) {
      loop(0, size_bytes);
    }
  }

  const std::byte* from;
  std::byte* to;
  std::size_t size_bytes;
};

template <class T>
struct fill_task {
  void operator()(team& threads) const {
    if (count * sizeof(T) < large_transfer) return fill(0, count);
    threads.share(count, [this](std::size_t begin, std::size_t end) noexcept { fill(begin, end); });
  }

  void fill(std::size_t begin, std::size_t end) const noexcept {
    const auto loop = [this](std::size_t first, std::size_t last) {
      T* const target = to;
      const T pattern = value;
      for_each_independent(first, last, [&](std::size_t i) { std::construct_at(target + i, pattern); });
    };
    run_vectorized<true>(loop, begin, end);
  }

  T* to;
  std::size_t count;
  T value;
};

template <bool ToUncached, bool FromUncached>
struct uncached_copy_task {
  void operator()(team& /*threads*/) const noexcept { move_bytes<ToUncached, FromUncached>(to, from, size_bytes); }

  const std::byte* from;
  std::byte* to;
  std::size_t size_bytes;
};

template <class T>
struct uncached_fill_task {
  void operator()(team& /*threads*/) const noexcept { fill(0, count); }

  void fill(std::size_t begin, std::size_t end) const noexcept {
    fill_uncached(std::as_writable_bytes(std::span{to + begin, to + end}), std::as_bytes(std::span{&value, 1}));
  }

  T* to;
  std::size_t count;
  T value;
};

}  // namespace hawser::detail::host

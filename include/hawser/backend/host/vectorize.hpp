#pragma once

#include <cstddef>

#include <hawser/config.hpp>
#include <hawser/kernel/detail/independent.hpp>

// At -O2, GCC 12 vectorises only loops of a known length that need no check for aliasing, and a header cannot choose
// its user's flags. Clang needs no help, and does not know this.
#if defined(__GNUC__) && !defined(__clang__) && !defined(__CUDACC__)
#define HAWSER_DETAIL_OPTIMIZED gnu::flatten, gnu::noinline, gnu::optimize("O3")
#else
#define HAWSER_DETAIL_OPTIMIZED gnu::flatten, gnu::noinline
#endif

namespace hawser::detail::host {

template <class Loop>
[[HAWSER_DETAIL_OPTIMIZED]] void run_as_built(const Loop& loop, std::size_t begin, std::size_t end) {
  loop(begin, end);
}

#if defined(__x86_64__) && !defined(__AVX2__)

/// Without FMA, so that results do not depend on which of the two runs. `target_clones` would choose by itself, but its
/// resolver runs before ThreadSanitizer is ready.
template <class Loop>
[[HAWSER_DETAIL_OPTIMIZED, gnu::target("avx2")]] void run_with_avx2(const Loop& loop, std::size_t begin,
                                                                    std::size_t end) {
  loop(begin, end);
}

#endif

/// Whether a functor has said that it may be built for wider vectors than the program is.
template <class F>
concept takes_wide_vectors = F::wide_vectors;

/// Calls `loop(begin, end)`, inlined whole into a function that is vectorised.
///
/// With `Wide`, that is built for AVX2 if the CPU has it. Such a function passes 32-byte vectors in other registers
/// than one that it calls and could not inline expects, so this is never the default for a user's code.
template <bool Wide, class Loop>
void run_vectorized(const Loop& loop, std::size_t begin, std::size_t end) {
#if defined(__x86_64__) && !defined(__AVX2__)
  if constexpr (Wide) {
    if (__builtin_cpu_supports("avx2")) return run_with_avx2(loop, begin, end);
  }
#endif
  run_as_built(loop, begin, end);
}

}  // namespace hawser::detail::host

#undef HAWSER_DETAIL_OPTIMIZED

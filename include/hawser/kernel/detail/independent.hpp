#pragma once

#include <cstddef>

#include <hawser/config.hpp>

namespace hawser::detail {

/// Calls `step(i)` for each i in [begin, end). The calls must not depend on each other, which GCC is told.
template <class Step>
[[gnu::always_inline]] inline void for_each_independent(std::size_t begin, std::size_t end, const Step& step) {
#if defined(__GNUC__) && !defined(__clang__) && !defined(__CUDACC__)
#pragma GCC ivdep
#endif
  for (std::size_t i = begin; i < end; ++i) step(i);
}

}  // namespace hawser::detail

#pragma once

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <memory>

#include <hawser/backend/host/team.hpp>
#include <hawser/backend/host/vectorize.hpp>

namespace hawser::detail::host {

/// Below this many bytes, a copy or a fill is over before a second thread could start.
inline constexpr std::size_t small_transfer = std::size_t{128} << 10;

struct copy_task {
  void operator()(team& threads) const {
    const auto loop = [this](std::size_t begin, std::size_t end) { std::memcpy(to + begin, from + begin, end - begin); };
    if (size_bytes >= small_transfer) {
      threads.run(size_bytes, loop);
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
    const auto loop = [this](std::size_t begin, std::size_t end) {
      T* const target = to;
      const T pattern = value;
      for_each_independent(begin, end, [&](std::size_t i) { std::construct_at(target + i, pattern); });
    };
    if (count * sizeof(T) >= small_transfer) {
      threads.run(count, [&loop](std::size_t begin, std::size_t end) { run_vectorized(loop, begin, end); });
    } else {
      run_vectorized(loop, 0, count);
    }
  }

  T* to;
  std::size_t count;
  T value;
};

}  // namespace hawser::detail::host

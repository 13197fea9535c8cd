#pragma once

#include <atomic>
#include <cstdint>
#include <exception>
#include <limits>

#include <hawser/base/error.hpp>

// What local and shared timelines have in common.

namespace hawser::detail {

/// A value that no counter of commands ever gets to.
inline constexpr std::uint64_t unreachable = std::numeric_limits<std::uint64_t>::max();

/// The ticket of every command that is submitted after its queue has failed.
inline constexpr std::uint64_t refused_ticket = unreachable - 1;

/// Makes `counter` at least `value`. Sequentially consistent.
///
/// It guesses the old value. Loading that would fetch the line from a spinning waiter once to read, and again to write.
inline void raise_to(std::atomic<std::uint64_t>& counter, std::uint64_t value) noexcept {
  std::uint64_t seen = value - 1;
  while (seen < value && !counter.compare_exchange_weak(seen, value)) {
  }
}

[[nodiscard]] inline std::exception_ptr abandoned_at(std::uint64_t value) noexcept {
  return make_error(errc::abandoned, "signal: its last handle was dropped at value ", value);
}

}  // namespace hawser::detail

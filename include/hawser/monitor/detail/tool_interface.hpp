#pragma once

#include <cstdint>

#include <hawser/config.hpp>

// How a program talks to the tool library for HSA. The two may be of different releases, so the symbol has the version,
// and these never change.

namespace hawser::detail::monitoring {

/// Times are in nanoseconds of `CLOCK_MONOTONIC`.
struct tool_dispatch {
  const char* device_name;
  const char* device_uuid;
  std::uint64_t queue;
  std::int64_t start;
  std::int64_t end;
};

/// All three are thread-safe.
struct tool_interface {
  /// Returns null, or why it cannot.
  const char* (*start)() noexcept;

  /// Hands over the dispatches that have ended, and returns a time before which no other starts.
  std::int64_t (*collect)(void (*take)(void* data, const tool_dispatch* done) noexcept, void* data) noexcept;

  void (*stop)() noexcept;
};

/// A function that returns a `const tool_interface*`.
inline constexpr const char* tool_symbol = "hawser_hsa_tool_v1";

}  // namespace hawser::detail::monitoring

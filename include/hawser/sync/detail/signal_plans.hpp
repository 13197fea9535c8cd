#pragma once

#include <atomic>
#include <cstdint>

#include <hawser/config.hpp>

namespace hawser::detail {

/// What this process has done, and has told its queues to do, with one signal. Thread-safe.
struct signal_plans {
  /// Records that the process is one of those that advance the signal.
  void note_advance() noexcept {
    if (!advances.load(std::memory_order_relaxed)) advances.store(true);
  }

  std::atomic<std::uint64_t> promised{0};  ///< The highest value of a `signal` command that nothing holds back.
  std::atomic<bool> advances{false};       ///< Kept only for a shared signal, as is the next.
  std::atomic<unsigned> rights{0};         ///< How many of the process's attachments may advance it.

  // Guarded by the `hold_graph`.
  std::uint64_t held = 0;  ///< The highest value of a `signal` command that has been held back.
  std::uint64_t simulated = 0;
};

}  // namespace hawser::detail

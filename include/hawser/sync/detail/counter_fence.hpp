#pragma once

#include <atomic>
#include <cstdint>
#include <mutex>

#include <hawser/os/thread_fence.hpp>

namespace hawser::detail {

/// The fence between a queue's storing one of its counters and its looking for who is to be told.
/// `tests/models/counter_fence.pml` has the protocol.
///
/// Whoever wants to be told says so, calls `pair`, and then reads the counter. While nobody does, the queue goes
/// *quiet* and leaves its fences out. The next `pair` then fences all threads, and ends that.
class counter_fence {
 public:
  /// For the counters' one writer. Together with `pair` it is as good as a sequentially consistent store.
  [[gnu::always_inline]] void store(std::atomic<std::uint64_t>& counter, std::uint64_t value) const noexcept {
    if (mode_.load(std::memory_order_relaxed) == mode::quiet) {
      counter.store(value, std::memory_order_release);
      fence_for_the_compiler();
      if (mode_.load(std::memory_order_relaxed) == mode::quiet) [[likely]]
        return;
    }
    counter.store(value);
  }

  /// For the writer: goes quiet if `commands`, which it has taken on since it last was, are enough. Returns whether it
  /// is.
  [[nodiscard]] bool try_to_go_quiet(std::uint32_t commands) noexcept {
    mode expected = mode_.load(std::memory_order_relaxed);
    if (expected != mode::fenced) return pacing_.count(commands), true;
    if (!pacing_.is_due(commands) || !can_fence_all_threads()) return false;
    pacing_.count(commands);
    return mode_.compare_exchange_strong(expected, mode::quiet);
  }

  /// For any thread, between its sequentially consistent store and its reading of a counter.
  void pair() noexcept {
    if (mode_.load() != mode::fenced) [[unlikely]]
      end_quiet();
  }

 private:
  enum class mode : std::uint8_t { fenced, quiet, ending };

  [[gnu::cold]] void end_quiet() noexcept {
    const std::lock_guard lock{ending_};
    if (mode_.load() == mode::fenced) return;
    mode_.store(mode::ending);
    const deadline asked = clock::now();
    fence_all_threads();
    pacing_.note_end(asked);
    mode_.store(mode::fenced);
  }

  std::atomic<mode> mode_{mode::fenced};
  fence_pacing pacing_;
  std::mutex ending_;
};

}  // namespace hawser::detail

#pragma once

#include <atomic>
#include <cstdint>

#include <hawser/os/nap.hpp>

namespace hawser::detail {

/// A queue's spin lock, which also stands in for the locks of the access records that only this queue has lately used.
///
/// A submitter takes it *noting*, finds that a record is the queue's own, updates that, and calls `stop_noting`.
/// Whoever else needs the record takes it from the queue and then calls `await_notes`. Taking the lock, taking the
/// record and looking at either are sequentially consistent, so one of the two sees the other. Nothing blocks while
/// noting.
class queue_lock {
 public:
  [[nodiscard]] bool try_lock() noexcept { return try_take(state::held); }
  [[nodiscard]] bool try_lock_noting() noexcept { return try_take(state::noting); }

  void lock() noexcept {
    if (!try_lock()) [[unlikely]]
      contend(state::held);
  }

  void lock_noting() noexcept { contend(state::noting); }
  void stop_noting() noexcept { state_.store(state::held, std::memory_order_release); }
  void unlock() noexcept { state_.store(state::free, std::memory_order_release); }

  /// Acquires what submitters have noted.
  void await_notes() const noexcept {
    if (state_.load() == state::noting) [[unlikely]]
      poll_in_bursts([this] { return state_.load() != state::noting; });
  }

 private:
  enum class state : std::uint8_t { free, noting, held };

  [[nodiscard]] bool try_take(state as) noexcept {
    state expected = state::free;
    return state_.compare_exchange_strong(expected, as);
  }

  [[gnu::noinline]] void contend(state as) noexcept {
    poll_in_bursts([this, as] { return state_.load(std::memory_order_relaxed) == state::free && try_take(as); });
  }

  std::atomic<state> state_{state::free};
};

}  // namespace hawser::detail

#pragma once

#include <atomic>
#include <cstdint>
#include <mutex>
#include <unordered_map>

#include <hawser/aql/packet.hpp>
#include <hawser/backend/hsa/api.hpp>
#include <hawser/backend/hsa/signal.hpp>
#include <hawser/base/detail/process_wide.hpp>

namespace hawser::detail::hsa {

/// The counting signals that exist, so that a ring that has stopped can fail them safely. It is process-wide, as their
/// handles are. Thread-safe.
///
/// The runtime touches a signal after storing to it, when a waiter may be destroying it already. The mutex keeps those
/// apart.
class [[gnu::visibility("default")]] counter_table {
 public:
  /// When a signal was last given a count, on the clock of `now()`.
  using arming = std::atomic<std::uint64_t>;

  [[nodiscard]] static counter_table& get() { return process_wide<counter_table>(); }

  /// Relaxed order suffices, as a program orders its own arming of a signal and its doorbell.
  [[nodiscard]] std::uint64_t now() const noexcept { return armings_.load(std::memory_order_relaxed); }
  void note(arming& armed) noexcept {
    armed.store(armings_.fetch_add(1, std::memory_order_relaxed) + 1, std::memory_order_relaxed);
  }

  void add(aql::signal_handle signal, arming& armed) {
    note(armed);
    const std::lock_guard lock{mutex_};
    signals_[signal.handle] = &armed;
  }

  void remove(aql::signal_handle signal) noexcept {
    const std::lock_guard lock{mutex_};
    signals_.erase(signal.handle);
  }

  /// For a packet that has not completed, whose signal must therefore exist.
  void fail(aql::signal_handle signal) noexcept {
    const std::lock_guard lock{mutex_};
    store({signal.handle}, -1);
  }

  /// For one that was rung for at `rung` and may have. It has not if its signal is still counting, from before then.
  void fail_if_counting(aql::signal_handle signal, std::uint64_t rung) noexcept {
    const std::lock_guard lock{mutex_};
    const auto found = signals_.find(signal.handle);
    if (found == signals_.end() || found->second->load(std::memory_order_relaxed) > rung) return;
    if (::hsa_signal_load_relaxed({signal.handle}) > 0) store({signal.handle}, -1);
  }

 private:
  std::atomic<std::uint64_t> armings_{0};
  std::mutex mutex_;
  std::unordered_map<std::uint64_t, const arming*> signals_;
};

}  // namespace hawser::detail::hsa

#pragma once

#include <atomic>
#include <cstdint>

#include <hawser/base/detail/cpu.hpp>
#include <hawser/base/detail/deadline.hpp>
#include <hawser/os/futex.hpp>
#include <hawser/os/spinner.hpp>
#include <hawser/sync/detail/counter.hpp>
#include <hawser/sync/detail/watch_list.hpp>

namespace hawser::detail {

/// Is told, once, that its target on a timeline has been passed or has failed.
struct watcher : watch_node {
  /// Runs under the list's lock, and returns a futex, if any, to wake after that is released. Waking under the lock
  /// would, on one CPU, switch to a thread whose first act is to block on it.
  futex (*notify)(watcher&) noexcept = nullptr;
};

/// Those who wait for one rising value, asleep or spinning. Thread-safe.
class waiter_list {
 public:
  /// Lists the watcher unless `counter` has passed `target`.
  void add(watcher& node, std::uint64_t target, const std::atomic<std::uint64_t>& counter,
           counter_fence& fence) noexcept {
    static_cast<void>(watchers_.add_unless_reached(node, target, counter, fence));
  }

  void remove(watcher& node) noexcept { watchers_.remove(node); }

  /// Whether a watcher may be waiting for `value` or less.
  [[nodiscard]] bool due(std::uint64_t value) const noexcept { return watchers_.due(value); }

  /// Tells and unlists the watchers whose targets are in [first, last].
  [[gnu::noinline]] void notify(std::uint64_t first, std::uint64_t last) noexcept {
    futex sleeper;
    const auto tell = [&sleeper](watch_node& node) {
      sleeper = static_cast<watcher&>(node).notify(static_cast<watcher&>(node));
    };
    while (watchers_.take(first, last, tell) != nullptr) {
      if (sleeper.word != nullptr) futex_wake(sleeper);
    }
  }

  /// Records the target that somebody has begun to wait for. It is a hint, which lets a queue's thread batch commands
  /// or nap until then.
  void note_awaited(std::uint64_t target) noexcept {
    awaited_.store(target, std::memory_order_relaxed);
    if (napping_.load(std::memory_order_relaxed) != 0) [[unlikely]]
      end_nap();
  }

  /// Whether somebody seems to be waiting for more than `value`.
  [[nodiscard]] bool is_awaited_beyond(std::uint64_t value) const noexcept {
    return awaited_.load(std::memory_order_relaxed) > value || due(unreachable - 1);
  }

  /// For the one thread that advances the value: sleeps until `limit`, unless somebody waits for more than `value`.
  /// A waiter that comes at the same moment may go unnoticed, so keep it short.
  void nap_unless_awaited(std::uint64_t value, deadline limit) noexcept {
    napping_.store(1);
    if (!is_awaited_beyond(value)) futex_wait(&napping_, 1, limit);
    napping_.store(0, std::memory_order_relaxed);
  }

  [[nodiscard]] detail::spinner& spinner() noexcept { return spinner_; }

 private:
  [[gnu::noinline]] void end_nap() noexcept {
    napping_.store(0, std::memory_order_relaxed);
    futex_wake(&napping_);
  }

  // Written by whoever waits.
  alignas(sharing_distance) std::atomic<std::uint64_t> awaited_{0};
  futex_word napping_{0};
  // Written only around sleeps.
  alignas(sharing_distance) watch_list watchers_;
  detail::spinner spinner_;
};

}  // namespace hawser::detail

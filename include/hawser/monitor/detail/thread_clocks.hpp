#pragma once

#include <algorithm>
#include <memory>
#include <vector>

#include <hawser/monitor/detail/thread_clock.hpp>
#include <hawser/os/thread.hpp>

// Visible across shared libraries, so that a thread has one clock for a monitor wherever it is asked for.
#pragma GCC visibility push(default)

namespace hawser::detail::monitoring {

/// The calling thread's clocks, one for each monitor that it has met.
class thread_clocks {
 public:
  /// Stands for a monitor. It is never reused, since an entry's weak pointer keeps its address taken.
  using key = std::shared_ptr<const char>;

  thread_clocks() = default;
  thread_clocks(const thread_clocks&) = delete;
  thread_clocks& operator=(const thread_clocks&) = delete;

  ~thread_clocks() {
    for (const entry& each : entries_) each.clock->stop_counting();
    current = nullptr;
    ended = true;
  }

  /// Null if the thread has met no monitor.
  [[nodiscard]] static thread_clocks* existing() noexcept { return current; }

  /// Null while the thread ends.
  [[nodiscard]] static thread_clocks* of_this_thread() { return current != nullptr || ended ? current : make(); }

  [[nodiscard]] const std::shared_ptr<thread_clock>* find(const key& monitor) const noexcept {
    const auto found = std::ranges::find(entries_, monitor.get(), &entry::address);
    return found != entries_.end() ? &found->clock : nullptr;
  }

  const std::shared_ptr<thread_clock>& add(const key& monitor, std::shared_ptr<thread_clock> clock) {
    return entries_.emplace_back(entry{monitor.get(), monitor, std::move(clock)}).clock;
  }

  /// Closes the counters of monitors that have gone, and those of `ending`.
  void prune(const key& ending = nullptr) noexcept {
    std::erase_if(entries_, [&ending](const entry& each) {
      if (each.monitor.expired() || each.address == ending.get()) each.clock->stop_counting();
      return each.monitor.expired();
    });
  }

 private:
  struct entry {
    const char* address;
    std::weak_ptr<const char> monitor;
    std::shared_ptr<thread_clock> clock;
  };

  [[gnu::cold]] static thread_clocks* make() {
    if (kept_by_this_thread != nullptr) {
      *kept_by_this_thread = std::make_shared<thread_clocks>();
      return current = static_cast<thread_clocks*>(kept_by_this_thread->get());
    }
    static thread_local thread_clocks own;
    return current = &own;
  }

  static inline constinit thread_local thread_clocks* current = nullptr;
  static inline constinit thread_local bool ended = false;

  std::vector<entry> entries_;
};

}  // namespace hawser::detail::monitoring

#pragma GCC visibility pop

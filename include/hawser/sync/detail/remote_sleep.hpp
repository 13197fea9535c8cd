#pragma once

#include <algorithm>
#include <array>
#include <chrono>
#include <cstddef>
#include <cstdint>

#include <hawser/base/detail/deadline.hpp>
#include <hawser/os/futex.hpp>
#include <hawser/sync/detail/remote_counter.hpp>
#include <hawser/sync/detail/timeline.hpp>

namespace hawser::detail {

/// One thread's sleep on the futexes of shared signals.
class remote_sleep {  // NOLINT(cppcoreguidelines-pro-type-member-init): most sleeps use none of the entries
 public:
  /// `shared` is a shared signal's.
  void add(timeline& shared, std::uint64_t target) noexcept {
    remote_counter& counter = *shared.remote();
    std::size_t place = 0;
    while (place != count_ && entries_[place].shared->remote() != &counter) ++place;
    if (place == entries_.size()) {
      overflowed_ = true;
      return;
    }
    if (place == count_) entries_[count_++] = {.shared = &shared, .wakes = counter.wakes()};
    counter.want(target);
  }

  /// A counter whose futex ends the sleep on any kernel; null if there are none.
  [[nodiscard]] remote_counter* first() const noexcept { return count_ != 0 ? entries_[0].shared->remote() : nullptr; }

  /// Returns when a futex has moved, at `limit`, or when it is time to look for dead peers. The wait began at `start`.
  void sleep(deadline start, deadline limit, clock::duration between_looks) const noexcept {
    const deadline now = clock::now();
    const deadline next_check = std::min(limit, now + between_looks);
    // Futexes that the kernel cannot watch are polled, less often as the wait goes on.
    const deadline poll = std::min(limit, now + std::clamp((now - start) / 4, shortest_poll, longest_poll));
    if (count_ == 1 || !sleep_on_all(overflowed_ ? poll : next_check)) {
      futex_wait(first()->wake_futex(), entries_[0].wakes, count_ == 1 ? next_check : poll);
    }
    for (std::size_t i = 0; i < count_; ++i) {
      timeline& shared = *entries_[i].shared;
      if (shared.remote()->wakes() == entries_[i].wakes) continue;
      const remote_counter::wake_note latest = shared.remote()->latest_wake();
      shared.waiters().spinner().note_wake_by(latest.cpu, latest.when);
    }
  }

 private:
  struct entry {
    timeline* shared;
    std::uint32_t wakes;
  };

  static constexpr clock::duration shortest_poll = std::chrono::microseconds{50};
  static constexpr clock::duration longest_poll = std::chrono::milliseconds{10};

  [[nodiscard]] bool sleep_on_all(deadline limit) const noexcept {
    std::array<futex_waiter, futex_waiter::most> waiters{};
    for (std::size_t i = 0; i < count_; ++i) {
      waiters[i] = futex_waiter::on(entries_[i].shared->remote()->wake_futex(), entries_[i].wakes);
    }
    return futex_wait_any(waiters.data(), count_, limit);
  }

  std::array<entry, futex_waiter::most> entries_;
  std::size_t count_ = 0;
  bool overflowed_ = false;
};

}  // namespace hawser::detail

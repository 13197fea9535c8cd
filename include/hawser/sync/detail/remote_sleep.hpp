#pragma once

#include <algorithm>
#include <array>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <span>

#include <hawser/base/detail/deadline.hpp>
#include <hawser/ipc/detail/signal_page.hpp>
#include <hawser/os/futex.hpp>
#include <hawser/sync/detail/timeline.hpp>

namespace hawser::detail {

/// The bells of the shared signals that one thread is about to sleep on.
class bell_set {  // NOLINT(cppcoreguidelines-pro-type-member-init): most sleeps use none of the entries
 public:
  /// `line` is a shared signal's.
  void add(timeline& line, std::uint64_t target) noexcept {
    signal_page& page = *line.page();
    if (std::ranges::none_of(entries(), [&page](const entry& each) { return each.line->page() == &page; })) {
      if (count_ == entries_.size()) {
        overflowed_ = true;
        return;
      }
      entries_[count_++] = {.line = &line, .rings = page.rings()};
    }
    page.want(target);
  }

  /// A page whose bell ends the sleep on any kernel; null if there are none.
  [[nodiscard]] signal_page* first() const noexcept { return count_ != 0 ? entries_[0].line->page() : nullptr; }

  /// Returns when a bell has moved, at `limit`, or when it is time to look for dead peers. The wait began at `start`.
  [[gnu::noinline]] void sleep(deadline start, deadline limit) const noexcept {
    const deadline now = clock::now();
    const deadline roll_call = std::min(limit, now + signal_page::longest_sleep);
    // Bells that the kernel cannot watch are polled, less often as the wait goes on.
    const deadline poll = std::min(limit, now + std::clamp((now - start) / 4, shortest_poll, longest_poll));
    if (count_ == 1 || !sleep_on_all(overflowed_ ? poll : roll_call)) {
      futex_wait(first()->bell(), entries_[0].rings, count_ == 1 ? roll_call : poll);
    }
    for (const entry& each : entries()) {
      const signal_page& page = *each.line->page();
      if (page.rings() != each.rings) each.line->spinner().note_wake_by(page.ringer_cpu(), page.rung_at());
    }
  }

 private:
  struct entry {
    timeline* line;
    std::uint32_t rings;
  };

  static constexpr clock::duration shortest_poll = std::chrono::microseconds{50};
  static constexpr clock::duration longest_poll = std::chrono::milliseconds{10};

  [[nodiscard]] std::span<const entry> entries() const noexcept { return {entries_.data(), count_}; }

  [[nodiscard]] bool sleep_on_all(deadline limit) const noexcept {
    std::array<futex_waiter, futex_waiter::most> waiters{};
    std::ranges::transform(entries(), waiters.begin(),
                           [](const entry& each) { return futex_waiter::on(each.line->page()->bell(), each.rings); });
    return futex_wait_any({waiters.data(), count_}, limit);
  }

  std::array<entry, futex_waiter::most> entries_;
  std::size_t count_ = 0;
  bool overflowed_ = false;
};

}  // namespace hawser::detail

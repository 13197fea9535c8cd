#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>

#include <hawser/base/detail/deadline.hpp>
#include <hawser/os/nap.hpp>
#include <hawser/queue/progress.hpp>

namespace hawser::detail::gpu {

/// Decides how long a queue's thread pauses between polls.
///
/// While somebody waits, it polls without a pause for the first millisecond, and then sleeps so briefly that it adds
/// about 3% to the wait. While nobody does, it naps, and the first waiter wakes it.
class pacer {
 public:
  explicit pacer(queue_progress progress) noexcept : progress_{progress} {}

  /// Reports that something happened, when the commands up to `before` had completed.
  void note_change(std::uint64_t before) noexcept {
    changed_at_ = clock::now();
    was_awaited_ = progress_.is_awaited_beyond(before);
  }

  /// Whether an idle queue should sleep until a submitter wakes it, which costs that submitter a system call.
  [[nodiscard]] bool is_drowsy() const noexcept {
    return progress_.has_stopped() || clock::now() > changed_at_ + wakeful;
  }

  /// `streams` says that commands keep coming. A poll would then hold up their submitter inside the runtime.
  void pause(std::uint64_t completed, bool streams) const noexcept {
    const deadline now = clock::now();
    const clock::duration quiet = now - changed_at_;
    const clock::duration share = std::min(quiet / 32, longest);
    const bool awaited = progress_.is_awaited_beyond(completed);
    if ((awaited && quiet < longest) || (was_awaited_ && quiet < shortest)) {
      yield_cpu();  // whoever has just waited is likely to do so again
    } else if (awaited) {
      nap(share);
    } else {
      progress_.nap_unless_awaited(completed, now + (streams ? longest : std::max(share, shortest)));
    }
  }

 private:
  static constexpr clock::duration shortest = std::chrono::microseconds{100};
  static constexpr clock::duration longest = std::chrono::milliseconds{1};
  static constexpr clock::duration wakeful = std::chrono::milliseconds{10};

  queue_progress progress_;
  deadline changed_at_{};
  bool was_awaited_ = false;
};

}  // namespace hawser::detail::gpu

#pragma once

#include <chrono>
#include <cstdint>

#include <hawser/detail/deadline.hpp>

namespace hawser::detail::host {

/// Decides whether a worker that has run dry should look away from its ring for a moment.
///
/// A worker that keeps up with a stream of commands polls the very line that the submitter is writing, and each command
/// then pays for that line's trip between the cores and back. A pause lets a batch build up, which both sides can
/// prefetch. But it would only delay a submitter that waits for each command, so it is tried after a batch of more
/// than one, and kept up only while it gathers enough.
class pacer {
 public:
  [[nodiscard]] clock::duration pause_after(std::uint64_t batch) noexcept {
    if (paused_ && batch < worthwhile_batch) rest_ = rest_after_miss;
    paused_ = rest_ == 0 && batch > 1;
    if (rest_ != 0) --rest_;
    return paused_ ? pause : clock::duration::zero();
  }

 private:
  static constexpr clock::duration pause = std::chrono::microseconds{2};
  static constexpr std::uint64_t worthwhile_batch = 8;
  static constexpr unsigned rest_after_miss = 64;

  bool paused_ = false;
  unsigned rest_ = 0;
};

}  // namespace hawser::detail::host

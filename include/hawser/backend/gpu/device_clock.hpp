#pragma once

#include <algorithm>
#include <chrono>
#include <optional>

#include <hawser/backend/gpu/api.hpp>
#include <hawser/backend/gpu/copier.hpp>
#include <hawser/backend/gpu/fences.hpp>
#include <hawser/backend/gpu/handles.hpp>
#include <hawser/base/detail/deadline.hpp>
#include <hawser/os/nap.hpp>
#include <hawser/sync/stopwatch.hpp>

namespace hawser::detail::gpu {

/// Converts the times of events to the host's clock. For one thread, whose current device is theirs.
///
/// The runtimes give only the time between two events. So this keeps an anchor, an event that it saw complete.
template <class Api>
class device_clock {
 public:
  device_clock(int ordinal, copier<Api>& side) noexcept : ordinal_{ordinal}, side_{&side} {}

  /// For a timed fence that is passed. The length is the device's, and the place is as good as the anchor's.
  [[nodiscard]] time_span times_of(const fence<Api>& timed) {
    const event<Api>& reference = anchor();
    const clock::duration length = std::max(between(*timed.start, *timed.end), clock::duration{0});
    const deadline now = clock::now();
    const deadline start =
        std::max(timed.issued_at, std::min(anchored_at_ + between(reference, *timed.start), now - length));
    return {.start = start, .end = std::min(start + length, now)};
  }

 private:
  [[nodiscard]] static clock::duration between(const event<Api>& first, const event<Api>& second) {
    float milliseconds = 0;
    check<Api>(Api::elapsed(milliseconds, first.native(), second.native()), "stopwatch");
    return std::chrono::round<clock::duration>(std::chrono::duration<double, std::milli>{milliseconds});
  }

  /// A new one each second, since the clocks drift apart and a `float` has few digits.
  [[nodiscard]] const event<Api>& anchor() {
    const event<Api>& reference = anchor_ ? *anchor_ : anchor_.emplace(timing::on);
    if (clock::now() < anchored_at_ + std::chrono::seconds{1}) return reference;
    reference.record(side_->stream(ordinal_));
    while (Api::query(reference.native()) == Api::not_ready) yield_cpu();
    anchored_at_ = clock::now();
    Api::clear_error();
    return reference;
  }

  int ordinal_;
  copier<Api>* side_;
  std::optional<event<Api>> anchor_;
  deadline anchored_at_ = deadline::min();
};

}  // namespace hawser::detail::gpu

#pragma once

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <span>
#include <vector>

#include <hawser/base/detail/deadline.hpp>

namespace hawser::detail::monitoring {

/// Nanoseconds; on the steady clock, wherever a monitor has them.
using instant = std::int64_t;

inline constexpr instant dawn = std::numeric_limits<instant>::min();
inline constexpr instant doom = std::numeric_limits<instant>::max();

[[nodiscard]] inline instant instant_of(deadline time) noexcept {
  return std::chrono::nanoseconds{time.time_since_epoch()}.count();
}
[[nodiscard]] inline instant right_now() noexcept { return instant_of(clock::now()); }

struct interval {
  [[nodiscard]] bool empty() const noexcept { return end <= begin; }

  instant begin = 0;
  instant end = 0;
};

/// A union of intervals. Adding takes constant time, and reading sorts whatever came out of order.
class interval_set {
 public:
  interval_set() = default;
  explicit interval_set(interval only) { add(only); }

  void add(interval next) {
    if (next.empty()) return;
    if (!parts_.empty() && next.begin <= parts_.back().end) {
      if (next.begin >= parts_.back().begin) {
        parts_.back().end = std::max(parts_.back().end, next.end);
        return;
      }
      ordered_ = false;
    }
    parts_.push_back(next);
  }

  /// What it takes up.
  [[nodiscard]] std::size_t size() const noexcept { return parts_.size(); }

  /// In order, and apart from each other.
  [[nodiscard]] std::span<const interval> parts() noexcept {
    if (ordered_) return parts_;
    std::ranges::sort(parts_, {}, &interval::begin);
    auto last = parts_.begin();
    for (const interval& each : parts_) {
      if (each.begin > last->end) *++last = each;
      last->end = std::max(last->end, each.end);
    }
    parts_.erase(last + 1, parts_.end());
    ordered_ = true;
    return parts_;
  }

  /// It stops at the greatest that can be counted.
  [[nodiscard]] std::int64_t length() noexcept {
    std::uint64_t sum = 0;
    for (const interval& each : parts())
      sum += static_cast<std::uint64_t>(each.end) - static_cast<std::uint64_t>(each.begin);
    return static_cast<std::int64_t>(std::min<std::uint64_t>(sum, doom));
  }

  [[nodiscard]] interval_set complement() {
    interval_set gaps;
    instant from = dawn;
    for (const interval& each : parts()) {
      gaps.add({from, each.begin});
      from = each.end;
    }
    gaps.add({from, doom});
    return gaps;
  }

  /// It searches this set for each part of the other, which is best the smaller.
  [[nodiscard]] interval_set within(interval_set& windows) {
    interval_set found;
    const std::span<const interval> own = parts();
    for (const interval& window : windows.parts()) {
      auto each = std::ranges::upper_bound(own, window.begin, {}, &interval::end);
      for (; each != own.end() && each->begin < window.end; ++each) {
        found.add({std::max(each->begin, window.begin), std::min(each->end, window.end)});
      }
    }
    return found;
  }

 private:
  std::vector<interval> parts_;
  bool ordered_ = true;
};

}  // namespace hawser::detail::monitoring

#pragma once

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <vector>

#include <hawser/monitor/detail/intervals.hpp>
#include <hawser/monitor/efficiency.hpp>

namespace hawser::detail::monitoring {

/// How much of each device's time lay within each region. Not thread-safe.
///
/// Activities come late and out of order, so they are kept until somebody declares that a stretch of time is complete.
/// That is then added to the totals and forgotten.
class timesheet {
 public:
  /// One region's part. It must not move.
  class page {
    friend timesheet;

    [[nodiscard]] interval_set windows_until(instant now) const {
      interval_set all = windows_;
      if (open_ != 0) all.add({since_, now});
      return all;
    }

    std::size_t open_ = 0;
    instant since_ = 0;
    std::int64_t elapsed_ = 0;
    interval_set windows_;
    std::vector<device_time> totals_;
    bool listed_ = false;
  };

  /// How many intervals it holds, at most.
  [[nodiscard]] std::size_t backlog() const noexcept { return backlog_; }

  /// How many regions settling has to visit.
  [[nodiscard]] std::size_t active() const noexcept { return active_.size(); }

  /// Returns false if some of the activity's time had been settled without it.
  bool add(std::size_t device, activity_kind kind, interval when) {
    if (device >= loads_.size()) loads_.resize(device + 1);
    loads_[device].add(kind, when);
    ++backlog_;
    return when.begin >= settled_until_;
  }

  /// A region is open while any thread is in it.
  void open(page& region, instant now) {
    if (!region.listed_) active_.push_back(&region);
    region.listed_ = true;
    if (region.open_++ == 0) region.since_ = now;
  }

  void close(page& region, instant now) {
    if (--region.open_ != 0) return;
    region.elapsed_ += now - region.since_;
    region.windows_.add({region.since_, now});
    ++backlog_;
  }

  [[nodiscard]] static std::chrono::nanoseconds elapsed(const page& region, instant now) noexcept {
    return std::chrono::nanoseconds{region.elapsed_ + (region.open_ != 0 ? now - region.since_ : 0)};
  }

  /// With all that has come so far.
  [[nodiscard]] std::vector<device_time> times(const page& region, instant now) {
    interval_set unsettled = settled_.complement();
    std::vector<device_time> totals = region.totals_;
    count(totals, region.windows_until(now).within(unsettled));
    return totals;
  }

  /// Declares that nothing more will come for `complete`, which is past.
  void settle(interval complete) {
    interval_set stretch{complete};
    interval_set fresh = settled_.complement().within(stretch);
    settled_.add(complete);
    if (complete.begin == dawn) settled_until_ = std::max(settled_until_, complete.end);
    interval_set unsettled = settled_.complement();
    backlog_ = 0;
    for (page* const region : active_) {
      count(region->totals_, region->windows_until(complete.end).within(fresh));
      region->windows_ = region->windows_.within(unsettled);
      region->listed_ = region->open_ != 0 || region->windows_.size() != 0;
      backlog_ += region->windows_.size();
    }
    std::erase_if(active_, [](const page* region) { return !region->listed_; });
    for (device_load& each : loads_) {
      each = each.within(unsettled);
      backlog_ += each.kernels.size() + each.transfers.size();
    }
  }

 private:
  void count(std::vector<device_time>& totals, interval_set windows) {
    totals.resize(loads_.size());
    for (std::size_t device = 0; device < loads_.size(); ++device) {
      const device_time more = loads_[device].within(windows).time();
      totals[device].kernel += more.kernel;
      totals[device].memory += more.memory;
    }
  }

  std::vector<device_load> loads_;
  std::vector<page*> active_;
  interval_set settled_;
  instant settled_until_ = dawn;
  std::size_t backlog_ = 0;
};

}  // namespace hawser::detail::monitoring

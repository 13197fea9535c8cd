#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <span>
#include <vector>

#include <hawser/base/detail/deadline.hpp>
#include <hawser/os/futex.hpp>
#include <hawser/sync/detail/point_view.hpp>
#include <hawser/sync/detail/remote_sleep.hpp>
#include <hawser/sync/detail/timeline.hpp>

namespace hawser::detail {

/// One sleep of one thread, which any of several timelines can end.
///
/// It sleeps on a word of its own or, if shared signals are among them, on their bells. Local timelines then ring the
/// first of those, so that one shared signal and any number of local ones need only a plain futex.
class sleeper {
 public:
  sleeper() = default;
  sleeper(const sleeper&) = delete;
  sleeper& operator=(const sleeper&) = delete;

  ~sleeper() {
    for (alarm& node : alarms().first(count_)) node.line->unwatch(node);
  }

  /// Call it once, and then look at the marks before sleeping.
  template <class Marks>
  void watch(const Marks& marks) {
    std::size_t local = 0;
    for (const auto& each : marks) {
      const mark target = mark_of(each);
      if (target.passed()) continue;
      target.line->process().refuse_if_inherited("wait: the queue or signal");
      if (target.shared()) {
        bells_.add(*target.line, target.value);
      } else {
        ++local;
      }
    }
    if (local > inline_.size()) spill_.resize(local);
    for (const auto& each : marks) {
      if (const mark target = mark_of(each); !target.shared() && !target.passed()) set_alarm(target);
    }
  }

  /// May return early. The wait began at `start`.
  void sleep(deadline start, deadline limit) const noexcept {
    if (bells_.first() != nullptr) return bells_.sleep(start, limit);
    futex_wait(&rung_, 0, limit);
  }

 private:
  struct alarm : watcher {
    timeline* line = nullptr;
    sleeper* owner = nullptr;
  };

  std::span<alarm> alarms() noexcept { return spill_.empty() ? std::span<alarm>{inline_} : spill_; }

  void set_alarm(mark target) noexcept {
    alarm& node = alarms()[count_++];
    node.line = target.line;
    node.owner = this;
    node.notify = [](watcher& self) noexcept { return static_cast<alarm&>(self).owner->ring(); };
    target.line->watch(node, target.value);
  }

  futex ring() noexcept {
    if (signal_page* const page = bells_.first()) return page->ring();
    rung_.store(1, std::memory_order_relaxed);
    return &rung_;
  }

  std::array<alarm, 6> inline_;  ///< Enough for every wait that the library makes itself, so those cannot throw.
  std::vector<alarm> spill_;
  std::size_t count_ = 0;
  futex_word rung_{0};
  bell_set bells_;
};

}  // namespace hawser::detail

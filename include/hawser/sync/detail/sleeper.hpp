#pragma once

#include <array>
#include <cstddef>
#include <memory>

#include <hawser/base/detail/deadline.hpp>
#include <hawser/os/futex.hpp>
#include <hawser/sync/detail/point_view.hpp>
#include <hawser/sync/detail/remote_sleep.hpp>
#include <hawser/sync/detail/timeline.hpp>

namespace hawser::detail {

/// One sleep of one thread, which any of several timelines can end.
///
/// It sleeps on a word of its own or, if shared signals are among them, on their futexes. Local timelines then move the
/// first of those, so that one shared signal and any number of local ones need only a plain futex.
class sleeper {
 public:
  sleeper() = default;
  sleeper(const sleeper&) = delete;
  sleeper& operator=(const sleeper&) = delete;

  ~sleeper() {
    for (std::size_t i = 0; i < count_; ++i) alarms_[i].watched->waiters().remove(alarms_[i]);
  }

  /// Call it once, and then look at the points before sleeping.
  void watch(point_views points) {
    std::size_t local = 0;
    for (std::size_t i = 0; i < points.size(); ++i) {
      const point_view target = points[i];
      if (target.passed()) continue;
      target.timeline->context().process.refuse_if_inherited("wait: the queue or signal");
      if (target.shared()) {
        remote_.add(*target.timeline, target.value);
      } else {
        ++local;
      }
    }
    if (local > few_.size()) {
      many_ = std::make_unique<alarm[]>(local);
      alarms_ = many_.get();
    }
    for (std::size_t i = 0; i < points.size(); ++i) {
      if (const point_view target = points[i]; !target.shared() && !target.passed()) set_alarm(target);
    }
  }

  /// May return early. The wait began at `start`.
  void sleep(deadline start, deadline limit, clock::duration between_looks) const noexcept {
    if (remote_.first() != nullptr) return remote_.sleep(start, limit, between_looks);
    futex_wait(&woken_, 0, limit);
  }

 private:
  struct alarm : watcher {
    timeline* watched = nullptr;
    sleeper* owner = nullptr;
  };

  void set_alarm(point_view target) noexcept {
    alarm& node = alarms_[count_++];
    node.watched = target.timeline;
    node.owner = this;
    node.notify = [](watcher& self) noexcept { return static_cast<alarm&>(self).owner->move_futex(); };
    target.timeline->watch(node, target.value);
  }

  futex move_futex() noexcept {
    if (remote_counter* const counter = remote_.first()) return counter->move_futex();
    woken_.store(1, std::memory_order_relaxed);
    return &woken_;
  }

  std::array<alarm, 6> few_;  ///< Enough for every wait that the library makes itself, so those cannot throw.
  std::unique_ptr<alarm[]> many_;
  alarm* alarms_ = few_.data();
  std::size_t count_ = 0;
  futex_word woken_{0};
  remote_sleep remote_;
};

}  // namespace hawser::detail

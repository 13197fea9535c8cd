#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <mutex>
#include <vector>

#include <hawser/os/futex.hpp>
#include <hawser/os/service_thread.hpp>
#include <hawser/sync/detail/remote_counter.hpp>
#include <hawser/sync/point.hpp>

namespace hawser::detail {

/// The points that one thread waits for. Those that are not default ones are shared signals'.
struct watched_points {
  std::mutex mutex;
  std::array<point, futex_waiter::most> points;
};

/// A thread that looks for dead holders on behalf of many watchers, so that those can sleep on. Thread-safe.
///
/// A process that dies lets go of all its signals at once. So while one signal's holders live, others with the same
/// holders are not asked. Processes in different namespaces may have the same id, so watchers still look now and then.
class lookout {
 public:
  lookout() {
    thread_.start("pollable", *this, [](lookout& self) { self.serve(); });
  }

  lookout(const lookout&) = delete;
  lookout& operator=(const lookout&) = delete;
  ~lookout() { thread_.stop(); }

  void add(watched_points& more) {
    const std::lock_guard lock{mutex_};
    watched_.push_back(&more);
  }

  void remove(watched_points& gone) noexcept {
    const std::lock_guard lock{mutex_};
    std::erase(watched_, &gone);
  }

 private:
  void serve() noexcept {
    while (!thread_.stopping()) {
      thread_.sleep(clock::now() + remote_counter::longest_sleep);
      living_ = {};
      const std::lock_guard lock{mutex_};
      for (watched_points* const each : watched_) {
        const std::lock_guard watchers_lock{each->mutex};
        for (const point& one : each->points) look_at(view_of(one));
      }
    }
  }

  /// Looking at a point is what tells its pollable.
  void look_at(point_view target) noexcept {
    if (target.passed()) return;
    const std::uint64_t holders = target.timeline->remote()->digest_of_holders();
    std::uint64_t& known = living_[static_cast<std::size_t>(holders % living_.size())];
    if (holders != 0 && known == holders) return;
    target.timeline->remote()->check_holders();
    target.timeline->catch_up();
    if (target.pending() && !target.timeline->failed()) known = holders;
  }

  std::mutex mutex_;
  std::vector<watched_points*> watched_;
  std::array<std::uint64_t, 509> living_{};  ///< Digests, as of this round.
  service_thread thread_;
};

}  // namespace hawser::detail

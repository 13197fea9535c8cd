#pragma once

#include <algorithm>
#include <array>
#include <chrono>
#include <cstddef>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include <hawser/ipc/detail/lookout.hpp>
#include <hawser/os/futex.hpp>
#include <hawser/os/process.hpp>
#include <hawser/os/service_thread.hpp>
#include <hawser/sync/detail/blocking.hpp>
#include <hawser/sync/detail/remote_counter.hpp>
#include <hawser/sync/detail/timeline.hpp>
#include <hawser/sync/point.hpp>

namespace hawser::detail {

/// A thread that waits for points of shared signals on behalf of pollables. Thread-safe.
///
/// Another process cannot reach a timeline's watchers. They are told as soon as any thread here looks at the page, so
/// waiting is all that this thread has to do.
class watcher_thread {
 public:
  /// With a `helper`, it seldom looks for dead holders itself.
  explicit watcher_thread(std::shared_ptr<lookout> helper) : helper_{std::move(helper)} {
    if (helper_) helper_->add(watched_);
    try {
      thread_.start("pollable", *this, [](watcher_thread& self) { self.serve(); });
    } catch (...) {
      if (helper_) helper_->remove(watched_);
      throw;
    }
  }

  watcher_thread(const watcher_thread&) = delete;
  watcher_thread& operator=(const watcher_thread&) = delete;

  ~watcher_thread() {
    thread_.stop([this] { changes_->increment(); });
    if (helper_ && !process_.inherited()) helper_->remove(watched_);
  }

  /// A place for one point; nothing if all are taken.
  [[nodiscard]] std::optional<std::size_t> take_place() noexcept {
    const std::lock_guard lock{watched_.mutex};
    for (std::size_t place = 0; place < reach_; ++place) {
      if (!std::exchange(taken_[place], true)) return place;
    }
    return std::nullopt;
  }

  /// Gives a place its point, and frees the place unless it stays `taken`. The old point is dropped outside the lock.
  void assign(std::size_t place, point target, bool taken) noexcept {
    if (process_.inherited()) return;
    {
      const std::lock_guard lock{watched_.mutex};
      std::swap(watched_.points[place], target);
      taken_[place] = taken;
    }
    changes_->increment();
  }

 private:
  // NOLINTNEXTLINE(bugprone-exception-escape): a sleep on one local timeline of this process cannot throw
  void serve() noexcept {
    for (;;) {
      std::array<point, futex_waiter::most + 1> awaited{
          internals::make<point>(changes_, changes_->counter().load() + 1)};
      if (thread_.stopping()) return;
      std::size_t count = 1;
      {
        const std::lock_guard lock{watched_.mutex};
        for (const point& each : watched_.points) {
          if (view_of(each).pending()) awaited[count++] = each;
        }
      }
      const std::span<const point> points{awaited.data(), count};
      const auto any_decided = [points] {
        return std::any_of(points.begin(), points.end(), [](const point& each) { return !view_of(each).pending(); });
      };
      const wait_site seldom{.from = {"a pollable", {}}, .can_fail = false, .between_looks = std::chrono::seconds{4}};
      sleep_until(points, any_decided, never, helper_ ? &seldom : nullptr);
    }
  }

  std::size_t reach_ = futex_reach();  ///< As many places as one sleep can watch.
  watched_points watched_;
  std::array<bool, futex_waiter::most> taken_{};  ///< Guarded by the points' mutex.
  std::shared_ptr<lookout> helper_;
  timeline_ptr changes_ = timeline::make();
  process_stamp process_;
  service_thread thread_;
};

/// A device's watcher threads. Each ends with its last pollable. Thread-safe.
class watcher_pool {
 public:
  /// Starts a thread if all are full, and throws `errc::out_of_resources` if that is refused.
  [[nodiscard]] std::unique_ptr<remote_watch> make_watch() {
    auto made = std::make_unique<share>();
    const std::lock_guard lock{mutex_};
    std::erase_if(threads_, [](const std::weak_ptr<watcher_thread>& each) { return each.expired(); });
    std::shared_ptr<watcher_thread> added;
    for (std::size_t next = 0; !made->thread; ++next) {
      if (next == threads_.size())
        threads_.push_back(added = std::make_shared<watcher_thread>(next != 0 ? obtain_lookout() : nullptr));
      std::shared_ptr<watcher_thread> candidate = threads_[next].lock();
      if (const auto place = candidate ? candidate->take_place() : std::nullopt) {
        made->thread = std::move(candidate);
        made->place = *place;
      }
    }
    return made;
  }

 private:
  /// One pollable's place on a thread.
  struct share final : remote_watch {
    share() = default;
    share(const share&) = delete;
    share& operator=(const share&) = delete;

    ~share() override {
      if (thread) thread->assign(place, {}, false);
    }

    void watch(point target) noexcept override { thread->assign(place, std::move(target), true); }

    std::shared_ptr<watcher_thread> thread;
    std::size_t place = 0;
  };

  /// For every thread but the first.
  std::shared_ptr<lookout> obtain_lookout() {
    std::shared_ptr<lookout> found = lookout_.lock();
    if (!found) lookout_ = found = std::make_shared<lookout>();
    return found;
  }

  std::mutex mutex_;
  std::vector<std::weak_ptr<watcher_thread>> threads_;
  std::weak_ptr<lookout> lookout_;
};

}  // namespace hawser::detail

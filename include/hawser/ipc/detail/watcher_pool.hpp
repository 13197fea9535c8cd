#pragma once

#include <pthread.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include <hawser/os/futex.hpp>
#include <hawser/os/process.hpp>
#include <hawser/os/thread.hpp>
#include <hawser/sync/detail/blocking.hpp>
#include <hawser/sync/detail/timeline.hpp>
#include <hawser/sync/point.hpp>

namespace hawser::detail {

/// A thread that waits for points of shared signals on behalf of pollables. Thread-safe.
///
/// Another process cannot reach a timeline's watchers. They are told as soon as any thread here looks at the page, so
/// waiting is all that the relay has to do.
class relay {
 public:
  relay() : seats_(futex_reach()) {
    if (const int refusal = start_thread<&relay::run>(*this, thread_); refusal != 0) refuse_thread("pollable", refusal);
  }

  relay(const relay&) = delete;
  relay& operator=(const relay&) = delete;

  ~relay() {
    if (process_.inherited()) return;
    change([this] { stopping_ = true; });
    ::pthread_join(thread_, nullptr);
  }

  [[nodiscard]] std::optional<std::size_t> take_seat() noexcept {
    const std::lock_guard lock{mutex_};
    const auto found = std::ranges::find_if(seats_, [](const auto& seat) { return !seat; });
    if (found == seats_.end()) return std::nullopt;
    found->emplace();
    return static_cast<std::size_t>(found - seats_.begin());
  }

  /// Gives a seat its point. The old one is dropped outside the lock.
  void assign(std::size_t seat, point target) noexcept {
    if (!process_.inherited()) change([&] { std::swap(*seats_[seat], target); });
  }

  void vacate(std::size_t seat) noexcept {
    point old;
    const auto apply = [&] {
      old = std::move(*seats_[seat]);
      seats_[seat].reset();
    };
    if (!process_.inherited()) change(apply);
  }

 private:
  template <class Apply>
  void change(Apply apply) noexcept {
    {
      const std::lock_guard lock{mutex_};
      apply();
    }
    changes_->increment();
  }

  // NOLINTNEXTLINE(bugprone-exception-escape): a sleep on one local timeline of this process cannot throw
  void run() noexcept {
    for (;;) {
      std::array<point, futex_waiter::most + 1> awaited{
          internals::make<point>(changes_, changes_->counter().load() + 1)};
      std::size_t count = 1;
      {
        const std::lock_guard lock{mutex_};
        if (stopping_) return;
        for (const std::optional<point>& seat : seats_) {
          if (seat && mark_of(*seat).pending()) awaited[count++] = *seat;
        }
      }
      const std::span<const point> points{awaited.data(), count};
      const auto decided = [](const point& each) { return !mark_of(each).pending(); };
      sleep_until(points, [&] { return std::ranges::any_of(points, decided); }, never);
    }
  }

  std::mutex mutex_;
  std::vector<std::optional<point>> seats_;  ///< As many as one sleep can watch.
  bool stopping_ = false;
  timeline_ptr changes_ = timeline::make();
  pthread_t thread_{};
  process_stamp process_;
};

/// One pollable's share of a relay, which ends with its last seat.
class relay_seat {
 public:
  relay_seat(std::shared_ptr<relay> host, std::size_t index) noexcept : relay_{std::move(host)}, index_{index} {}
  relay_seat(relay_seat&&) noexcept = default;
  relay_seat& operator=(relay_seat&&) = delete;

  ~relay_seat() {
    if (relay_) relay_->vacate(index_);
  }

  /// `target` is a shared signal's, or a default point.
  void watch(point target) const noexcept { relay_->assign(index_, std::move(target)); }

 private:
  std::shared_ptr<relay> relay_;
  std::size_t index_;
};

/// A device's relays. Thread-safe.
class relay_crew {
 public:
  /// Starts a relay if all are full, and throws `errc::out_of_resources` if that is refused.
  [[nodiscard]] relay_seat take_seat() {
    const std::lock_guard lock{mutex_};
    std::erase_if(relays_, [](const std::weak_ptr<relay>& each) { return each.expired(); });
    std::shared_ptr<relay> added;
    for (std::size_t next = 0;; ++next) {
      if (next == relays_.size()) relays_.push_back(added = std::make_shared<relay>());
      std::shared_ptr<relay> candidate = relays_[next].lock();
      if (const auto seat = candidate ? candidate->take_seat() : std::nullopt) return {std::move(candidate), *seat};
    }
  }

 private:
  std::mutex mutex_;
  std::vector<std::weak_ptr<relay>> relays_;
};

}  // namespace hawser::detail

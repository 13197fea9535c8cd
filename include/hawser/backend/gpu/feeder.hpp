#pragma once

#include <atomic>
#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <memory>
#include <mutex>
#include <optional>
#include <utility>

#include <hawser/backend/common/step.hpp>
#include <hawser/backend/gpu/api.hpp>
#include <hawser/backend/gpu/fenced_stream.hpp>
#include <hawser/backend/gpu/pacer.hpp>
#include <hawser/backend/gpu/services.hpp>
#include <hawser/os/thread.hpp>
#include <hawser/queue/detail/slot_limit.hpp>
#include <hawser/queue/progress.hpp>

namespace hawser::detail::gpu {

/// Keeps one queue's commands in order, and reports on them. Thread-safe.
///
/// A submitter issues its command to the stream itself, unless something is held. A step that the host runs is always
/// held, and holds all that follows it. So a stream never waits for the host, which could deadlock against a free, a
/// kernel being loaded or another stream on the same hardware queue; and what is held can still be cancelled.
template <class Api>
class feeder {
 public:
  feeder(services<Api>& device, typename Api::stream stream, std::size_t size, queue_progress progress)
      : ordinal_{device.ordinal},
        size_{size},
        progress_{progress},
        line_{&internals::state_of(progress)->line()},
        lane_{device.ordinal, stream, size, progress, device.copies} {
    thread_.start<&feeder::serve>("queue", *this);
  }

  feeder(const feeder&) = delete;
  feeder& operator=(const feeder&) = delete;

  ~feeder() {
    thread_.join([this] {
      const std::lock_guard lock{lane_.turn()};
      closing_ = true;
      alarm_.notify_one();
      line_->note_awaited(unreachable);
    });
  }

  [[nodiscard]] lane<Api>& device_side() noexcept { return lane_; }
  [[nodiscard]] std::uint64_t submitted() const noexcept { return submitted_.load(std::memory_order_acquire); }

  /// Returns the ticket, or 0 if the queue is full. `make()` returns a function that issues the command to a stream.
  template <class Make>
  [[nodiscard]] std::uint64_t try_issue(Make make, const handling& how) {
    const device_scope<Api> current{ordinal_};
    const std::lock_guard lock{lane_.turn()};
    const std::uint64_t ticket = next_ticket();
    if (ticket == 0) return 0;
    if (!held_.empty()) [[unlikely]]
      return hold_issue(ticket, make, how);
    auto function = make();
    accept(ticket);
    lane_.issue(ticket, function, how);
    return ticket;
  }

  /// The same for the step that `make()` returns.
  template <class Make>
  [[nodiscard]] std::uint64_t try_submit_step(Make make) {
    const device_scope<Api> current{ordinal_};
    const std::lock_guard lock{lane_.turn()};
    const std::uint64_t ticket = next_ticket();
    if (ticket == 0) return 0;
    lane_.fence_all();
    return hold(ticket, {.work = make()});
  }

  /// The same for a wait that the device can do; nothing if it cannot.
  [[nodiscard]] std::optional<std::uint64_t> try_wait_on_device(const point& target) {
    const device_scope<Api> current{ordinal_};
    const event_ptr<Api> source = lane_.event_for(target);
    if (!source) return std::nullopt;
    const std::lock_guard lock{lane_.turn()};
    if (!held_.empty()) return std::nullopt;
    const std::uint64_t ticket = next_ticket();
    if (ticket == 0) return 0;
    accept(ticket);
    issue_wait(ticket, source, target);
    return ticket;
  }

 private:
  struct held_command {
    std::unique_ptr<step> work;
    std::optional<handling> issued_as{};  ///< Nothing if the host runs it.
  };

  [[nodiscard]] std::uint64_t next_ticket() noexcept {
    const std::uint64_t ticket = submitted_.load(std::memory_order_relaxed) + 1;
    return limit_.admits(ticket, size_, [this] { return progress_.completed(); }) ? ticket : 0;
  }

  void accept(std::uint64_t ticket) noexcept {
    submitted_.store(ticket, std::memory_order_release);
    if (std::exchange(asleep_, false)) [[unlikely]]
      alarm_.notify_one();
  }

  template <class Make>
  [[gnu::noinline]] std::uint64_t hold_issue(std::uint64_t ticket, Make& make, handling how) {
    struct bound {
      void operator()() { function(stream); }

      decltype(std::declval<Make&>()()) function;
      typename Api::stream stream;
    };
    std::unique_ptr<step> work = make_step([&] { return bound{make(), lane_.stream()}; });
    if (how.watch != nullptr) how.watch = &work->watch.emplace(*how.watch);
    return hold(ticket, {.work = std::move(work), .issued_as = how});
  }

  std::uint64_t hold(std::uint64_t ticket, held_command command) {
    held_.push_back(std::move(command));
    accept(ticket);
    if (held_.size() == 1) {
      holds_.store(true, std::memory_order_relaxed);
      line_->note_awaited(ticket);
    }
    return ticket;
  }

  /// A null `source` stands for a target that is reached.
  void issue_wait(std::uint64_t ticket, const event_ptr<Api>& source, const point& target) {
    const auto wait = [&source](typename Api::stream stream) {
      if (source) check<Api>(Api::wait(stream, source->native()), "wait");
    };
    lane_.issue(ticket, wait, {.uses_device = source != nullptr, .dependency = source ? &target : nullptr});
  }

  void serve() noexcept {  // NOLINT(bugprone-exception-escape): the lane catches what a command throws
    succeeds<Api>(Api::set_device(ordinal_));
    succeeds<Api>(Api::overlook_captures());
    pacer pace{*line_};
    for (std::uint64_t issued_before = 0;;) {
      const std::uint64_t before = progress_.completed();
      const std::uint64_t issued = lane_.issued();
      const std::uint64_t news = issued - std::exchange(issued_before, issued);
      const bool has_stalled = news == 0;
      if (lane_.fenced() < issued && (has_stalled || line_->is_awaited_beyond(lane_.fenced()))) try_to_fence();
      lane_.collect();
      bool advanced = false;
      for (; holds_.load(std::memory_order_relaxed) && advance(); advanced = true) lane_.collect();
      const std::uint64_t completed = progress_.completed();
      if (advanced || completed != before || !has_stalled) pace.note_change(before);
      if (advanced) continue;
      if (completed != submitted() || (!closing_ && !pace.is_drowsy())) {
        pace.pause(completed, news > 1);
      } else if (!sleep()) {
        return;
      }
    }
  }

  /// A submitter who has the lock sees to the fences itself, and should not have to wake this thread.
  void try_to_fence() {
    if (const std::unique_lock lock{lane_.turn(), std::try_to_lock}) lane_.fence_all();
  }

  /// Returns false once the queue is closing.
  bool sleep() {
    std::unique_lock lock{lane_.turn()};
    asleep_ = progress_.completed() == submitted();
    alarm_.wait(lock, [this] { return !asleep_ || closing_; });
    return !closing_;
  }

  /// Issues or runs the first held command, if it can. That stays in the list meanwhile, and so holds back the others.
  bool advance() {
    std::unique_lock lock{lane_.turn()};
    const std::uint64_t ticket = submitted() - held_.size() + 1;
    held_command& next = held_.front();
    lock.unlock();

    const point& target = next.work->dependency;
    const bool is_plain_wait = target != point{} && !next.work->watch;
    const event_ptr<Api> source = is_plain_wait && mark_of(target).pending() ? lane_.event_for(target) : nullptr;
    const bool is_over = is_plain_wait && target.status() == wait_status::reached;
    const bool on_host = !next.issued_as && !source && !is_over;
    if (on_host && (ticket != progress_.completed() + 1 || lane_.has_fences())) return false;

    progress_.enter();
    if (on_host) {
      next.work->perform(progress_, ticket);
    } else if (const std::lock_guard turn{lane_.turn()}; next.issued_as) {
      const auto run = [&next](typename Api::stream /*bound*/) { next.work->run(); };
      lane_.issue(ticket, run, *next.issued_as);
    } else {
      issue_wait(ticket, source, target);
    }
    next.work.reset();
    progress_.leave();

    lock.lock();
    if (on_host) lane_.skip(ticket);
    held_.pop_front();
    holds_.store(!held_.empty(), std::memory_order_relaxed);
    if (!held_.empty()) line_->note_awaited(submitted());
    lock.unlock();
    if (on_host) progress_.complete(ticket);
    return true;
  }

  const int ordinal_;
  const std::size_t size_;
  const queue_progress progress_;
  timeline* const line_;
  lane<Api> lane_;

  // Written under the lane's lock.
  alignas(sharing_distance) std::atomic<std::uint64_t> submitted_{0};
  slot_limit limit_;
  std::deque<held_command> held_;
  std::atomic<bool> holds_{false};  ///< Whether that has any.
  std::atomic<bool> closing_{false};
  bool asleep_ = false;
  std::condition_variable alarm_;

  service_thread thread_;
};

}  // namespace hawser::detail::gpu

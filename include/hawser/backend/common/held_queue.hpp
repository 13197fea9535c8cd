#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <memory>
#include <mutex>
#include <optional>
#include <utility>

#include <hawser/backend/common/step.hpp>
#include <hawser/base/detail/cpu.hpp>
#include <hawser/os/service_thread.hpp>
#include <hawser/queue/detail/slot_limit.hpp>
#include <hawser/queue/progress.hpp>

namespace hawser::detail {

/// A command that waits its turn on the host. `Draft` is what the device is to be given, in the backend's own form.
template <class Draft>
struct held_command {
  std::unique_ptr<step> work{};
  std::optional<Draft> draft{};  ///< Nothing if the host is to run `work`.
};

/// What a device does with the first held command.
enum class handover : std::uint8_t {
  taken,    ///< It has it now.
  later,    ///< Nothing yet; the device must first get on with earlier commands.
  on_host,  ///< It is idle, and the host is to run the command's step or, if that has a draft, pass over it.
};

/// The tickets of a GPU's queue, the commands that it holds back, and the thread that moves them on.
///
/// A submitter gives its command straight to the device, unless something is held. A step that the host runs is always
/// held, and holds all that follows it. So a device never waits for the host, which could deadlock against a free, a
/// kernel being loaded or another stream on the same hardware queue; and what is held can still be cancelled.
///
/// Submitters hold the queue's lock. The thread calls these members of `Device` without it:
///
/// - `begin_serving()`, once;
/// - `collect()`, to report what the device has completed;
/// - `hand_over(ticket, command)`, which returns a `handover`;
/// - `pass_over(ticket)` and then `complete(ticket)`, around the release of the commands behind one that the host ran;
/// - `pause(is_holding)`, to wait for news. If it returns false, the thread sleeps until the next submission.
///
/// Any thread calls `interrupt()`, which ends a pause.
template <class Device, class Draft>
class held_queue {
 public:
  held_queue(Device& device, std::size_t size, queue_progress progress) noexcept
      : submitted_{progress.completed()}, size_{size}, progress_{progress}, device_{&device} {}

  /// Throws `errc::out_of_resources`.
  void start() { thread_.start("queue", *this, serving{}); }

  /// For when every command has completed.
  void stop() noexcept {
    thread_.stop([this] { interrupt(UINT64_MAX); });
  }

  /// Thread-safe.
  [[nodiscard]] std::uint64_t submitted() const noexcept { return submitted_.load(std::memory_order_acquire); }

  /// 0 if the queue is full. Asking changes nothing.
  [[nodiscard]] std::uint64_t next_ticket() noexcept {
    const std::uint64_t ticket = submitted_.load(std::memory_order_relaxed) + 1;
    return limit_.admits(ticket, size_, [this] { return progress_.completed(); }) ? ticket : 0;
  }

  /// Whether the next command must be held too.
  [[nodiscard]] bool is_holding() const noexcept { return holds_.load(std::memory_order_relaxed); }

  /// Takes the next ticket, for a command that the device is about to be given.
  void accept(std::uint64_t ticket) noexcept {
    submitted_.store(ticket, std::memory_order_release);
    if (asleep_) [[unlikely]] {
      asleep_ = false;
      thread_.wake();
    }
  }

  /// Takes the next ticket for a command that is to be held, and returns it.
  std::uint64_t hold(std::uint64_t ticket, held_command<Draft> command) {
    held_.push_back(std::move(command));
    holds_.store(true, std::memory_order_relaxed);
    accept(ticket);
    if (held_.size() == 1) interrupt(ticket);
    return ticket;
  }

 private:
  struct serving {
    void operator()(held_queue& self) const { self.serve(); }
  };

  void interrupt(std::uint64_t awaited) noexcept {
    progress_.timeline().note_awaited(awaited);
    device_->interrupt();
  }

  /// If a user's function ends the thread, its command has failed, and the next thread passes over it.
  void serve() try {
    device_->begin_serving();
    while (!thread_.stopping()) {
      device_->collect();
      const bool holds = is_holding();
      if (!(holds && advance()) && !device_->pause(holds)) sleep();
    }
  } catch (...) {
    progress_.leave();
    thread_.hand_on(*this, serving{});
    throw;
  }

  void sleep() noexcept {
    std::unique_lock lock{progress_};
    if (progress_.completed() != submitted()) return;
    asleep_ = true;
    lock.unlock();
    thread_.sleep();
  }

  /// Hands over or runs the first held command, if it can. That stays in the list meanwhile, and so holds the others.
  bool advance() {
    std::unique_lock lock{progress_};
    const std::uint64_t ticket = submitted() - held_.size() + 1;
    held_command<Draft>& next = held_.front();
    lock.unlock();

    const bool was_entered = progress_.is_entered();
    progress_.enter();
    const handover outcome = device_->hand_over(ticket, next);
    if (outcome == handover::on_host && next.draft) static_cast<void>(progress_.start(ticket));
    if (outcome == handover::on_host && !next.draft) next.work->perform(progress_, ticket);
    if (outcome != handover::later) next.work.reset();
    if (!was_entered) progress_.leave();
    if (outcome == handover::later) return false;

    if (outcome == handover::on_host) device_->pass_over(ticket);
    lock.lock();
    held_.pop_front();
    holds_.store(!held_.empty(), std::memory_order_relaxed);
    if (!held_.empty()) progress_.timeline().note_awaited(submitted());
    lock.unlock();
    if (outcome == handover::on_host) device_->complete(ticket);
    return true;
  }

  // Written under the queue's lock.
  alignas(sharing_distance) std::atomic<std::uint64_t> submitted_;
  slot_limit limit_;
  bool asleep_ = false;
  std::atomic<bool> holds_{false};  ///< Whether `held_` has any, for the thread to read without the lock.
  std::size_t size_;
  std::deque<held_command<Draft>> held_;
  // Read by both sides.
  alignas(sharing_distance) queue_progress progress_;
  Device* device_;
  service_thread thread_;
};

}  // namespace hawser::detail

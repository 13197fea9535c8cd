#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <memory>
#include <utility>

#include <hawser/base/detail/cpu.hpp>
#include <hawser/os/spin_lock.hpp>
#include <hawser/sync/detail/blocking.hpp>
#include <hawser/sync/detail/signal_schedule.hpp>
#include <hawser/sync/detail/timeline.hpp>
#include <hawser/sync/detail/watch_list.hpp>
#include <hawser/sync/point.hpp>

namespace hawser::detail {

/// Something to do once a command has ended and before its point says so.
struct completion_callback : watch_node {
  void (*run)(completion_callback&) noexcept = nullptr;
};

/// The record of one queue's commands, the same on every backend: which have started and ended, which failed, and
/// what follows from that. Commands are numbered from 1, and a command's ticket is its point's value. Thread-safe.
///
/// `start` stores `started_` and then looks for a failure; `cancel` marks the failure and then reads `started_`. Both
/// are sequentially consistent, so they agree on whether the command runs.
class ledger {
 public:
  explicit ledger(std::shared_ptr<const call_watch> device) { timeline().context().calls = std::move(device); }
  ledger(const ledger&) = delete;
  ledger& operator=(const ledger&) = delete;
  ~ledger() { timeline().drop_references(spare_references_); }

  [[nodiscard]] detail::timeline& timeline() const noexcept { return *timeline_.get(); }
  [[nodiscard]] point at(std::uint64_t ticket) const noexcept { return internals::make<point>(timeline_, ticket); }

  /// The queue's lock. A submitter holds it from before its command has a ticket until it has a point.
  [[nodiscard]] spin_lock& lock() noexcept { return lock_; }

  /// The point of a command, for the holder of the lock. References are bought in bulk, so this is no atomic operation.
  [[nodiscard]] point issue_point(std::uint64_t ticket) noexcept {
    constexpr std::size_t bulk = 1 << 16;
    if (spare_references_ == 0) [[unlikely]]
      timeline().add_references(spare_references_ = bulk);
    --spare_references_;
    return internals::make<point>(timeline_ptr{timeline_.get(), false}, ticket);
  }

  /// For the holder of the lock: whether any point of the queue exists.
  [[nodiscard]] bool has_points() const noexcept { return timeline().references() != 1 + spare_references_; }

  [[nodiscard]] std::uint64_t started() const noexcept { return started_.load(); }
  [[nodiscard]] std::uint64_t completed() const noexcept { return timeline().counter().load(); }

  /// Whether the command has let go of its memory.
  [[nodiscard]] bool ended(std::uint64_t ticket) const noexcept { return ended_.load() >= ticket; }

  /// Declares that every command has ended and no more will come, not even one whose submission threw halfway.
  void close() noexcept {
    ended_.store(unreachable - 1);
    wind_up(unreachable - 1);
    closed_.store(true, std::memory_order_release);
  }

  [[nodiscard]] bool closed() const noexcept { return closed_.load(std::memory_order_acquire); }

  [[nodiscard]] bool start(std::uint64_t ticket) noexcept {
    started_.store(ticket);
    return ticket <= timeline().bound();
  }

  /// Signals are advanced and dropped buffers freed first, so that whoever sees the point reached sees that too.
  void complete(std::uint64_t ticket) noexcept {
    ended_.store(ticket);
    if (signals_.due(ticket) || callbacks_.due(ticket)) [[unlikely]]
      wind_up(ticket);
    timeline().publish(ticket);
  }

  void fail(std::uint64_t ticket, std::exception_ptr error) noexcept { stop(ticket - 1, nullptr, std::move(error)); }

  void cancel() noexcept {
    stop(0, &started_, make_error(errc::cancelled, "the queue was cancelled before this command"));
  }

  /// Why the queue stopped; null if it has not.
  [[nodiscard]] std::exception_ptr error() const noexcept {
    return timeline().failed() ? timeline().error(timeline().bound() + 1) : nullptr;
  }

  /// For the holder of the lock.
  void schedule(queued_signal entry) {
    const std::uint64_t ticket = entry.ticket;
    signals_.add(std::move(entry));
    timeline().waiters().note_awaited(ticket);
    if (ended(ticket)) signals_.settle_up_to(ticket, timeline());
    if (timeline().failed()) signals_.fail_doomed(timeline());
  }

  /// For a `signal` command that is submitted after a failure.
  void refuse(const queued_signal& entry) noexcept { signals_.fail_refused(entry, timeline()); }

  /// Arranges for `action` to run when the command ends. Returns false, and does not, if it has ended already.
  [[nodiscard]] bool defer(completion_callback& action, std::uint64_t ticket) noexcept {
    if (ended(ticket) || timeline().context().process.inherited()) return false;
    return callbacks_.add_unless_reached(action, ticket, ended_);
  }

 private:
  [[gnu::noinline]] void stop(std::uint64_t spared, const std::atomic<std::uint64_t>* reached,
                              std::exception_ptr error) noexcept {
    timeline().fail_above(spared, reached, std::move(error));
    signals_.fail_doomed(timeline());
  }

  [[gnu::noinline]] void wind_up(std::uint64_t ticket) noexcept {
    if (signals_.due(ticket)) signals_.settle_up_to(ticket, timeline());
    while (callbacks_.due(ticket)) {
      auto* const action = static_cast<completion_callback*>(callbacks_.take(0, ticket, [](watch_node& /*node*/) {}));
      if (action != nullptr) action->run(*action);
    }
  }

  // Read by both sides.
  alignas(sharing_distance) timeline_ptr timeline_ = detail::timeline::make();
  std::atomic<bool> closed_{false};
  // Written by submitters.
  alignas(sharing_distance) spin_lock lock_;
  std::size_t spare_references_ = 0;
  // Written by the thread that runs the commands.
  alignas(sharing_distance) std::atomic<std::uint64_t> started_{0};
  std::atomic<std::uint64_t> ended_{0};
  alignas(sharing_distance) signal_schedule signals_;
  watch_list callbacks_;
};

}  // namespace hawser::detail

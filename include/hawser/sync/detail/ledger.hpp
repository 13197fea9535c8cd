#pragma once

#include <atomic>
#include <cstdint>
#include <exception>
#include <memory>
#include <mutex>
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
struct epilogue : watch_node {
  void (*run)(epilogue&) noexcept = nullptr;
};

/// The account of one queue's commands, the same on every backend: which have started and ended, which failed, and
/// what follows from that. Commands are numbered from 1, and a command's ticket is its point's value. Thread-safe.
///
/// `start` stores `started_` and then looks for a failure; `cancel` marks the failure and then reads `started_`. Both
/// are sequentially consistent, so they agree on whether the command runs.
///
/// A stream whose submitters start commands themselves may take turns by the ledger's own lock, which `cancel` takes
/// too. It then needs no other atomic operation to start a command or to note its buffers.
class ledger : public std::enable_shared_from_this<ledger> {
 public:
  explicit ledger(std::shared_ptr<const call_watch> device) { line().set_calls(std::move(device)); }

  [[nodiscard]] timeline& line() const noexcept { return *line_.get(); }
  [[nodiscard]] point at(std::uint64_t ticket) const noexcept { return internals::make<point>(line_, ticket); }
  [[nodiscard]] std::uint64_t started() const noexcept { return started_.load(); }
  [[nodiscard]] std::uint64_t completed() const noexcept { return line().counter().load(); }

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
    return ticket <= line().bound();
  }

  [[nodiscard]] spin_lock& turn() noexcept { return turn_; }

  /// For the holder of `turn()`.
  [[nodiscard]] bool start_in_turn(std::uint64_t ticket) noexcept {
    if (line().failed()) return false;
    started_.store(ticket, std::memory_order_relaxed);
    return true;
  }

  /// Signals are advanced and dropped buffers freed first, so that whoever sees the point reached sees that too.
  void complete(std::uint64_t ticket) noexcept {
    ended_.store(ticket);
    if (signals_.due(ticket) || epilogues_.due(ticket)) [[unlikely]]
      wind_up(ticket);
    line().publish(ticket);
  }

  void fail(std::uint64_t ticket, std::exception_ptr error) noexcept {
    stop([ticket] { return ticket - 1; }, std::move(error));
  }

  /// Why the queue stopped; null if it has not.
  [[nodiscard]] std::exception_ptr error() const noexcept {
    return line().failed() ? line().error(line().bound() + 1) : nullptr;
  }

  void cancel() noexcept {
    const auto read_bound = [this] {
      const std::lock_guard lock{turn_};
      return started();
    };
    stop(read_bound, make_error(errc::cancelled, "the queue was cancelled before this command"));
  }

  void schedule(promise entry) {
    const std::uint64_t ticket = entry.ticket;
    signals_.add(std::move(entry));
    line().note_awaited(ticket);
    if (ended(ticket)) signals_.settle_up_to(ticket, line());
    if (line().failed()) signals_.fail_doomed(line());
  }

  /// For a `signal` command that is submitted after a failure.
  void refuse(const promise& entry) { signals_.fail_refused(entry, line()); }

  /// Arranges for `action` to run when the command ends. Returns false, and does not, if it has ended already.
  [[nodiscard]] bool defer(epilogue& action, std::uint64_t ticket) noexcept {
    if (ended(ticket) || line().process().inherited()) return false;
    return epilogues_.add_unless(action, ticket, [this, ticket] { return ended(ticket); });
  }

 private:
  template <class ReadBound>
  void stop(ReadBound read_bound, std::exception_ptr error) noexcept {
    line().fail_above(read_bound, std::move(error));
    signals_.fail_doomed(line());
  }

  [[gnu::noinline]] void wind_up(std::uint64_t ticket) noexcept {
    if (signals_.due(ticket)) signals_.settle_up_to(ticket, line());
    while (epilogues_.due(ticket)) {
      if (epilogue* action = epilogues_.take(0, ticket, [](epilogue& node) { return &node; })) action->run(*action);
    }
  }

  // Read by both sides.
  alignas(sharing_distance) timeline_ptr line_ = timeline::make();
  std::atomic<bool> closed_{false};

  // Written by the thread that runs the commands.
  alignas(sharing_distance) std::atomic<std::uint64_t> started_{0};
  std::atomic<std::uint64_t> ended_{0};
  spin_lock turn_;

  alignas(sharing_distance) signal_schedule signals_;
  watch_list<epilogue> epilogues_;
};

}  // namespace hawser::detail

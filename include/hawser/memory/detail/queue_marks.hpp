#pragma once

#include <cstdint>
#include <source_location>
#include <utility>

#include <hawser/os/thread_role.hpp>
#include <hawser/sync/detail/gate.hpp>
#include <hawser/sync/detail/generation.hpp>

namespace hawser::detail {

/// The latest read, or write, of some bytes by one queue.
struct access_mark {
  explicit operator bool() const noexcept { return ticket != 0; }

  std::uint64_t ticket = 0;
  std::uint64_t since = 0;  ///< It also stands for the queue's like accesses from this ticket on.
  access_stamp by;
  std::source_location where;
};

/// What one queue has done to some bytes. A queue runs in order, so its latest read and write stand for the others.
///
/// Another queue's later write does not replace them while they are unfinished, since that write may be cancelled.
struct queue_marks {
  // Out of line, since inlining them everywhere would add to every program's build time.
  explicit queue_marks(generation_ptr of) noexcept : queue{std::move(of)} {}
  [[gnu::noinline]] queue_marks(const queue_marks&) noexcept = default;
  [[gnu::noinline]] queue_marks& operator=(const queue_marks&) noexcept = default;
  [[gnu::noinline]] ~queue_marks() = default;

  [[nodiscard]] timeline& counter() const noexcept { return queue->queue->timeline(); }

  [[nodiscard]] bool has_ended(const access_mark& mark) const noexcept {
    return queue->last_for(mark.ticket) <= queue->queue->completed();
  }

  /// It is true a moment before `has_ended`, while the callbacks of the command's end run.
  [[nodiscard]] bool has_let_go(const access_mark& mark) const noexcept {
    return queue->queue->ended(queue->last_for(mark.ticket));
  }

  /// For an access that such a callback makes: tells a backend that checks programs that it comes after the command.
  void observe_if_let_go(const access_mark& mark) const noexcept {
    order_observer* const told = counter().context().observer();
    if (told != nullptr && has_let_go(mark)) told->seen(queue->last_for(mark.ticket));
  }

  /// Whether the bytes are to hold what this queue's write put there, so that readers share its fate.
  [[nodiscard]] bool wrote_last() const noexcept {
    return write && (is_latest || (overtaken_through && overtaken_through->is_withdrawn()));
  }

  [[nodiscard]] bool has_failed() const noexcept { return wrote_last() && write.ticket > queue->points->bound(); }

  /// A backend that checks programs must see every order, however the timing falls.
  [[nodiscard]] bool is_observed() const noexcept {
    return counter().context().observer() != nullptr && !queue->queue->closed();
  }

  /// Forgets what has ended and left no failure. With `superseded`, all of that is known to come before every later
  /// access.
  void forget_ended(bool superseded, std::uint64_t completed) noexcept {
    if (!superseded && is_observed()) return;
    if (read.ticket <= completed) read = {};
    if (queue->last_for(write.ticket) <= completed && !has_failed()) write = {};
  }

  /// Marks an access of the queue's own.
  [[gnu::always_inline]] void add(bool writes, std::uint64_t ticket, access_stamp by,
                                  std::source_location where) noexcept {
    access_mark& mark = writes ? write : read;
    if (!mark) [[unlikely]]
      mark.since = ticket;
    mark.ticket = ticket;
    mark.by = by;
    mark.where = where;
    if (writes) is_latest = true;
  }

  /// Whether both say the same, perhaps of runs that began at different times.
  [[nodiscard]] bool matches(const queue_marks& other) const noexcept {
    return queue == other.queue && read.ticket == other.read.ticket && write.ticket == other.write.ticket &&
           (!write || (is_latest == other.is_latest && overtaken_through == other.overtaken_through));
  }

  generation_ptr queue;
  access_mark read{};
  access_mark write{};
  bool is_latest = false;
  gate_ptr overtaken_through{};  ///< The gate of a later write, which may yet go first.
};

}  // namespace hawser::detail

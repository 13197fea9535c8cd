#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <memory>
#include <source_location>
#include <span>
#include <tuple>
#include <utility>

#include <hawser/base/detail/internals.hpp>
#include <hawser/os/nap.hpp>
#include <hawser/os/thread_role.hpp>
#include <hawser/queue/command.hpp>
#include <hawser/queue/detail/declared_access.hpp>
#include <hawser/queue/detail/dependencies.hpp>
#include <hawser/queue/detail/guard_check.hpp>
#include <hawser/queue/detail/known_waits.hpp>
#include <hawser/queue/detail/nested_gates.hpp>
#include <hawser/queue/detail/record_locks.hpp>
#include <hawser/queue/detail/ring_room.hpp>
#include <hawser/sync/detail/generation.hpp>
#include <hawser/sync/detail/hold_graph.hpp>

namespace hawser::detail {

/// Gives one queue's commands their tickets, and their place in the order of accesses. Its callers hold the queue's
/// lock.
///
/// A command is entered in its buffers' records in one step, under all their locks, so two submitters never wait for
/// each other in a cycle. The stream then gets a `wait` for each dependency, and after those the command. Others can
/// see its ticket by then, so if the stream throws, a wait for nothing takes that ticket.
class sequencer {
 public:
  /// Offers a `wait` to the stream, as `try_submit` does.
  struct stream_ref {
    void* stream;
    std::uint64_t (*try_submit)(void*, command::wait&);
  };

  [[gnu::cold]] sequencer(const std::shared_ptr<ledger>& queue, stream_ref stream, std::size_t size,
                          std::size_t capacity, bool infers)
      : queue_{queue.get()},
        current_{std::make_shared<generation>(queue, queue->points())},
        infers_{infers},
        room_{*queue, size, capacity},
        stream_{stream},
        holds_{*queue} {}

  sequencer(const sequencer&) = delete;
  sequencer& operator=(const sequencer&) = delete;
  [[gnu::cold, gnu::noinline]] ~sequencer() = default;

  /// For a caller that is noting. If the command needs no more than its marks renewed, it stops noting and returns the
  /// ticket that it must now give the command. Otherwise it returns 0. With `Names`, it keeps `ledger::note_named` up
  /// to date.
  template <bool Names, class Command>
  [[nodiscard, gnu::always_inline]] std::uint64_t admit_quickly(ledger& queue, const Command& command,
                                                                access_stamp stamp) noexcept {
    const std::uint64_t ticket = queue.submitted() + 1;
    if (queue.stopped() || !room_.admits(ticket) || !(renew<Names>(command, stamp, ticket) || !infers_)) [[unlikely]]
      return 0;
    queue.announce(ticket);
    queue.lock().stop_noting();
    return ticket;
  }

  /// Returns the ticket that the caller must now give the command; 0 if there is no room, or `refused_ticket` if the
  /// queue has stopped. `accesses` are those that are `recorded`.
  [[gnu::noinline]] std::uint64_t admit(std::span<declared_access> accesses, access_stamp stamp, const char* call) {
    needs_.clear();
    if (queue_->stopped()) return refuse(accesses, stamp), refused_ticket;
    if (!room_.fits()) return 0;
    const std::uint64_t first = queue_->submitted() + 1;
    if (!infers_) return queue_->announce(first), first;
    if (std::exchange(previous_marks_, accesses.size()) != 0) queue_->note_named(first - 1);

    std::uint64_t next = first;
    try {
      const bool fits = enter(accesses, stamp, call);
      for (dependency& each : needs_.list) {
        if (!fits && (!room_.admits_wait(next) || each.is != dependency::kind::command)) continue;
        if (!fits) queue_->announce(next);
        submit_wait(each, next, call);
        ++next;
      }
      needs_.clear();
      if (!fits) return 0;
    } catch (...) {
      needs_.clear();
      fill(next, queue_->submitted());
      throw;
    }
    waits_.trim();
    return next;
  }

  /// For a `wait` command that has been admitted.
  [[gnu::noinline]] void note_wait(const point& target, std::uint64_t ticket, std::source_location where) {
    const point_view view = view_of(target);
    if (view.timeline == nullptr) return;
    last_wait_ = ticket;
    if (infers_ && view.timeline->context().of_a_queue) {
      waits_.trim();
      waits_.add(*view.timeline, view.value);
    }
    hold_graph::add_wait(holds_, ticket, view, where);
  }

  /// For a `signal` command that has been admitted.
  [[gnu::noinline]] void note_signal(const command::signal& command, std::uint64_t ticket) {
    hold_graph::add_signal(holds_, ticket, *internals::state_of(command.target)->timeline(), command.value);
  }

  /// For when the stream has not taken the command with that ticket.
  void fill(std::uint64_t ticket) noexcept { fill(ticket, ticket); }

  [[nodiscard]] ring_room& room() noexcept { return room_; }

  /// For a queue that has stopped, and whose commands have all ended.
  [[gnu::cold]] void restart() {
    auto fresh = std::make_shared<generation>(current_->queue, timeline::make_generation(queue_->timeline()));
    hold_graph::remove(holds_);
    queue_->restart(fresh->points);
    current_ = std::move(fresh);
    waits_.clear();
    previous_marks_ = 0;
  }

  /// For when the queue's last command has ended. It takes no lock.
  void close() noexcept { hold_graph::remove(holds_); }

 private:
  /// Marks the accesses if the queue has all their bytes to itself, and otherwise returns false.
  template <bool Names, class Command>
  [[nodiscard, gnu::always_inline]] bool renew(const Command& command, access_stamp stamp,
                                               std::uint64_t ticket) noexcept {
    constexpr std::size_t count = std::tuple_size_v<decltype(command.accesses())>;
    std::array<queue_marks*, count> found{};
    std::size_t next = 0;
    bool has_all = true;
    for_each_access(command, [&](const declared_access& each) __attribute__((always_inline)) {
      if (each.memory != nullptr) [[likely]]
        found[next] = each.memory->record().at_hand(current_.get(), each.memory->span_of(each.range));
      has_all &= found[next++] != nullptr;
    });
    if (!has_all) [[unlikely]]
      return false;

    std::size_t replaced = next = 0;
    for_each_access(command, [&](const declared_access& each) __attribute__((always_inline)) {
      queue_marks& marks = *found[next++];
      replaced += (each.writes() ? marks.write : marks.read).ticket == ticket - 1 ? 1U : 0U;
      marks.add(each.writes(), ticket, stamp, each.where);
    });
    if (Names && std::exchange(previous_marks_, count) > replaced) queue_->note_named(ticket - 1);
    return true;
  }

  /// Finds the dependencies and, if there is room for them and the command, announces and marks that. Otherwise it
  /// keeps them only if there will never be room, so that they are waited for a part at a time.
  bool enter(std::span<declared_access> accesses, access_stamp stamp, const char* call) {
    const record_locks locks{accesses, current_.get()};
    // A hold makes it matter which of the queue's own earlier uses have ended.
    const bool is_held = queue_->timeline().context().held_from.load() != unreachable;
    dependencies::submitter who{.queue = current_.get(),
                                .waits = &waits_,
                                .stamp = stamp,
                                .known_completed = is_held ? queue_->completed() : room_.completed(),
                                .forgets_ended = is_held || unexamined_ == 0,
                                .is_behind_a_wait = last_wait_ > room_.completed() && last_wait_ > queue_->completed(),
                                .call = call};
    for (;; needs_.clear(), who.forgets_ended = true) {
      for (declared_access& each : accesses) needs_.add(who, each);
      if (room_.fits(needs_.list.size())) break;
      if (!who.forgets_ended) continue;
      if (needs_.list.size() < room_.capacity() / 2) needs_.clear();
      return false;
    }
    if (!who.forgets_ended) --unexamined_;
    if (who.forgets_ended) unexamined_ = needs_.list.empty() ? 0 : most_unexamined;
    needs_.make_gates();
    const std::uint64_t ticket = queue_->submitted() + needs_.list.size() + 1;
    queue_->announce(ticket);
    mark(accesses, ticket, stamp, who.forgets_ended);
    for (const declared_access& each : accesses) tidy(each);
    return true;
  }

  /// A refused command marks only what it would have written.
  [[gnu::noinline]] void mark(std::span<declared_access> accesses, std::uint64_t ticket, access_stamp stamp,
                              bool forgets_ended) {
    const bool is_refused = ticket == refused_ticket;
    bool keeps_spans = !is_refused;  // no span is split or merged, so those that were found stay
    for (const declared_access& each : accesses) keeps_spans &= each.own_span != nullptr;
    for (const declared_access& access : accesses) {
      if (is_refused && !access.writes()) continue;
      const auto mark_span = [&](marked_span& span) {
        queue_marks* own = nullptr;
        for (queue_marks& each : span.marks) {
          if (each.queue == current_) {
            own = &each;
          } else if (access.writes() && each.write) {
            needs_.supersede(each);
          }
        }
        if (own == nullptr) own = &span.marks.emplace_back(current_);
        own->add(access.writes(), ticket, stamp, access.where);
        if (forgets_ended && access.writes() && span.marks.size() > 1) span.forget_ended(!is_refused, current_.get());
      };
      mark_map& marks = access.memory->record().marks;
      keeps_spans ? marks.apply(mark_span, *access.own_span)
                  : marks.change(access.memory->span_of(access.range), mark_span);
    }
  }

  void tidy(const declared_access& access) noexcept {
    access_record& record = access.memory->record();
    record.marks.sweep();
    if (needs_.met_others) return;
    const byte_span bytes = access.memory->span_of(access.range);
    record.marks.look({.begin = bytes.begin, .end = bytes.begin + 1}, [&](marked_span& span) {
      if (span.bytes == bytes) record.keep_at_hand(current_, span);
    });
  }

  /// What a refused command would have written is no good either.
  [[gnu::cold]] void refuse(std::span<declared_access> accesses, access_stamp stamp) {
    if (!infers_) return;
    current_->last.store(queue_->submitted());
    const record_locks locks{accesses, nullptr};
    mark(accesses, refused_ticket, stamp, true);
  }

  void submit_wait(dependency& need, std::uint64_t ticket, const char* call) {
    command::wait wait{target_of(need, ticket, call), need.where};
    room_.add_wait(ticket);
    give(wait);
  }

  point target_of(dependency& need, std::uint64_t ticket, const char* call) {
    if (need.is == dependency::kind::command) [[likely]] {
      waits_.add(*need.on, need.earlier.ticket);
      return internals::make<point>(std::move(need.on), need.earlier.ticket);
    }
    return unusual_target_of(need, ticket, call);
  }

  [[gnu::cold]] point unusual_target_of(const dependency& need, std::uint64_t ticket, const char* call) {
    if (need.through) {
      if (need.is == dependency::kind::nested_command) nested_gates::add(*queue_, ticket, need.through);
      hold_graph::add_gate(holds_, ticket, need.through, need.where);
      return need.through->opening();
    }
    timeline_ptr end = need.on;
    if (need.is == dependency::kind::own_guard)
      end = guard_check::after(*queue_, ticket - 1, end, under_own_guard({call, need.where}, need.earlier.where));
    return internals::make<point>(std::move(end), std::uint64_t{1});
  }

  /// A stream may free a place a moment after it reports the completion.
  [[gnu::noinline]] void give(command::wait& wait) const {
    while (stream_.try_submit(stream_.stream, wait) == 0) yield_cpu();
  }

  /// Gives the stream something for the tickets from `first` to `last`. If it takes nothing at all, the queue fails.
  [[gnu::cold]] void fill(std::uint64_t first, std::uint64_t last) noexcept {
    waits_.clear();
    try {
      for (command::wait nothing{point{}}; first <= last; ++first) give(nothing);
    } catch (...) {
      current_->last.store(first - 1);
      queue_->announce(first - 1);
      queue_->fail(first, std::current_exception());
    }
  }

  /// Seeing whether another queue's command has ended takes a cache line from that queue's worker, and costs more than
  /// a needless wait. So after a command that found one unfinished, this many do not look.
  static constexpr unsigned most_unexamined = 15;

  ledger* queue_;
  generation_ptr current_;
  bool infers_;
  std::size_t previous_marks_ = 0;  ///< How many the latest command made.
  unsigned unexamined_ = 0;         ///< How many more commands do not look.
  ring_room room_;
  stream_ref stream_;
  std::uint64_t last_wait_ = 0;  ///< The ticket of the program's latest `wait`.
  known_waits waits_;
  dependencies needs_;
  held_steps holds_;
};

}  // namespace hawser::detail

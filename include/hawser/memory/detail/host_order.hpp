#pragma once

#include <cstdint>
#include <exception>
#include <mutex>
#include <source_location>
#include <utility>
#include <vector>

#include <hawser/base/call_site.hpp>
#include <hawser/base/error.hpp>
#include <hawser/device/concepts.hpp>
#include <hawser/memory/detail/ordered_memory.hpp>
#include <hawser/os/recycled.hpp>
#include <hawser/os/thread_role.hpp>
#include <hawser/sync/detail/blocking.hpp>
#include <hawser/sync/detail/hold_graph.hpp>

namespace hawser::detail {

/// Which writes some new contents replace.
enum class replaces : std::uint8_t {
  ended,    ///< Those that have ended.
  awaited,  ///< The same, after this thread has waited for them and for the reads.
  all,
};

/// Says that the bytes have new contents, so that readers no longer share the fate of earlier writes.
[[gnu::noinline]] inline void forget_failures(ordered_memory& memory, byte_range range, replaces which) {
  if (memory.record().is_clear() || memory.is_inherited()) return;
  const std::lock_guard lock{memory.record()};
  memory.record().marks.change(memory.span_of(range), [which](marked_span& span) {
    for (queue_marks& each : span.marks) {
      if (which != replaces::all && !each.has_let_go(each.write)) continue;
      each.is_latest = false;
      each.overtaken_through = nullptr;
    }
    span.forget_ended(which == replaces::awaited && this_threads_role.is == thread_role::kind::program);
  });
  memory.record().marks.sweep();
}

/// Puts an access that is no command in order with the commands that were submitted before it, and with loans.
class host_order {
 public:
  /// Waits for what conflicts, and throws the failure of the command that wrote last. Lists `own`, unless that is null,
  /// in the same breath as it looks for them.
  [[gnu::noinline]] static void await(ordered_memory& memory, const memory_use& request, open_access* own) {
    host_order self{memory, request, own};
    access_record& record = memory.record();
    bool meets_others = own != nullptr;
    {
      const std::lock_guard lock{record};
      record.marks.look(self.covered_, [&self](marked_span& span) { self.examine(span); });
      meets_others |= record.open != nullptr;
      if (own != nullptr) own->next = std::exchange(record.open, own);
    }
    for (const need& each : self.needs_) self.wait(each);
    for (const need& each : self.needs_) rethrow_failure(each);
    if (meets_others) self.await_open();
    if (self.writes() && (!self.needs_.empty() || request.by == accessor::device))
      forget_failures(memory, request.range, replaces::awaited);
  }

 private:
  struct need {
    generation_ptr queue;
    std::uint64_t ticket;
    bool passes_failure;
    std::source_location where;
  };

  host_order(ordered_memory& memory, const memory_use& request, open_access* own)
      : record_{&memory.record()},
        request_{&request},
        own_{own},
        exact_{memory.span_of(request.range)},
        covered_{memory.covered_by(request.range, memory.needed_syncs())} {}

  /// An access that only hands out a pointer need not be a write.
  [[nodiscard]] bool writes() const noexcept { return request_->writes() && request_->by != accessor::pointer; }

  /// Whether the thread has an access open on these bytes already. What is unfinished there then only reads, or else
  /// waits for that access, and so would never end.
  [[nodiscard, gnu::cold]] bool nests_in_own_access(byte_span bytes) const {
    for (const open_access* outer = record_->open; outer != nullptr; outer = outer->next) {
      if (outer->thread != own_->thread || !outer->has_begun || !outer->covered.overlaps(bytes)) continue;
      if (outer->end) own_->prolonged.push_back(outer->end);
      own_->prolonged.insert(own_->prolonged.end(), outer->prolonged.begin(), outer->prolonged.end());
      return true;
    }
    return false;
  }

  [[nodiscard]] bool conflicts_with(const open_access& other) const noexcept {
    if (request_->by != accessor::device)
      return other.is_loan() && (writes() || other.writes()) && other.covered.overlaps(covered_);
    if (other.is_loan()) return (writes() || other.writes()) && other.exact.overlaps(exact_);
    return writes() && other.covered.overlaps(covered_);
  }

  /// Waits for the loans that conflict and, if this is a loan, for the guards.
  [[gnu::noinline]] void await_open() const {
    const wait_site site{.from = request_->from};
    while (const timeline_ptr end = begin_unless_in_conflict()) {
      const point_view ended{end.get(), 1};
      block_until_passed(ended, never, &site);
      static_cast<void>(ended.observe());
    }
  }

  /// Whether an earlier access that has not begun may be waiting for this thread, which must then go ahead of it.
  [[nodiscard]] bool may_be_awaited() const noexcept {
    for (const open_access* each = record_->open; each != nullptr; each = each->next) {
      if (each->has_begun && each->thread == number_of_this_thread()) return true;
    }
    return this_threads_role.is != thread_role::kind::program;
  }

  /// Returns the end of the access that is in the way, if there is one.
  [[nodiscard]] timeline_ptr begin_unless_in_conflict() const {
    const std::lock_guard lock{*record_};
    bool came_first = own_ == nullptr;  // the latest are listed first
    const bool overtakes = may_be_awaited();
    for (open_access* other = record_->open; other != nullptr; other = other->next) {
      came_first |= other == own_;
      if (other == own_ || (!other->has_begun && (overtakes || !came_first))) continue;
      if (request_->by == accessor::device && !writes() && other->covered.overlaps(covered_)) other->flush();
      if (!conflicts_with(*other)) continue;
      if (other->thread != number_of_this_thread()) return other->ending();
      throw_error(errc::invalid_argument, text_of(request_->from), " conflicts with the ", text_of(other->from),
                  ", which the same thread has open on bytes that are synced with these; end that first");
    }
    if (own_ != nullptr) own_->has_begun = true;
    return nullptr;
  }

  void examine(marked_span& span) {
    span.forget_ended(false);
    if (own_ != nullptr && !span.marks.empty() && !span.bytes.overlaps(exact_) && nests_in_own_access(span.bytes))
      return;
    const bool needs_contents = request_->mode != access_mode::write && span.bytes.overlaps(exact_);
    for (const queue_marks& each : span.marks) {
      if (each.write) consider(each, each.write, needs_contents && each.wrote_last());
      if (each.read && request_->mode != access_mode::read) consider(each, each.read, false);
    }
  }

  /// Whether an unfinished command came before the one that this thread is running, if any. Only a `call` can tell.
  static bool is_earlier(const queue_marks& marks, const access_mark& mark) noexcept {
    if (marks.counter().context().runner.includes_this_thread()) return false;
    const thread_role& role = this_threads_role;
    return role.is == thread_role::kind::program ||
           (role.is == thread_role::kind::call && mark.by.is_before(role.call));
  }

  [[gnu::noinline]] void consider(const queue_marks& marks, const access_mark& mark, bool passes_failure) {
    need next{.queue = marks.queue, .ticket = mark.ticket, .passes_failure = passes_failure, .where = mark.where};
    if (!marks.has_ended(mark)) {
      if (!is_earlier(marks, mark)) return marks.observe_if_let_go(mark);
      const hold held = hold_graph::hold_of(marks.counter(), marks.queue->last_for(mark.ticket));
      if (held && goes_first(mark, &mark == &marks.read, held)) {
        if (mark.since >= held.from) return;
        next.ticket = held.from - 1;
      }
    }
    if (!needs_.empty() && needs_.back().queue == next.queue && needs_.back().ticket == next.ticket &&
        (needs_.back().passes_failure || !passes_failure))
      return;
    needs_.push_back(std::move(next));
  }

  [[nodiscard, gnu::cold]] bool goes_first(const access_mark& mark, bool only_reads, const hold& held) const {
    const thread_role& role = this_threads_role;
    const std::uint32_t thread = role.is == thread_role::kind::call ? role.call.thread() : number_of_this_thread();
    if (mark.by.thread() != thread && held.is_ours_to_end) return true;
    if (!writes()) return only_reads;
    throw_error(errc::ambiguous_order, text_of(request_->from), " writes bytes that the earlier command at ",
                line_of(mark.where), " uses, but that is held by the wait for a signal at ", line_of(held.where),
                "; to come after the command, wait for its point first; to come before it, put it on a queue made with "
                "{.ordering = hawser::ordering::manual}");
  }

  void wait(const need& next) const {
    ledger& queue = *next.queue->queue;
    const point_view end{&queue.timeline(), next.queue->last_for(next.ticket)};
    const wait_site site{.from = request_->from};
    const bool may_be_held = queue.timeline().context().held_from.load() <= end.value;
    if (!block_until_passed(end, may_be_held ? clock::now() + patience_with_holds : never, &site)) {
      if (const hold held = hold_graph::hold_of(queue.timeline(), end.value))
        queue.errors.tell(long_hold(site.from, next.where, held));
      block_until_passed(end, never, &site);
    }
    static_cast<void>(end.observe());
  }

  static void rethrow_failure(const need& ended) {
    if (const std::exception_ptr failure = ended.passes_failure ? ended.queue->points->error(ended.ticket) : nullptr) {
      unseen_failures::note_seen(failure);
      std::rethrow_exception(failure);
    }
  }

  access_record* record_;
  const memory_use* request_;
  open_access* own_;
  byte_span exact_;
  byte_span covered_;
  std::vector<need, recycling<need>> needs_;
};

}  // namespace hawser::detail

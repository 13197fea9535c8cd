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
#include <hawser/os/thread_role.hpp>
#include <hawser/sync/detail/blocking.hpp>
#include <hawser/sync/detail/hold_graph.hpp>

namespace hawser::detail {

/// An access by the CPU that is not a command's.
struct host_request {
  byte_range range;
  access_mode mode = access_mode::read;
  call_site from;
  /// It only hands out a pointer, as `sync_for_cpu` does, and so need not be a write.
  bool is_manual = false;
};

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
      if (which != replaces::all && !each.has_ended(each.write)) continue;
      each.is_latest = false;
      each.overtaken_through = nullptr;
    }
    span.forget_ended(which == replaces::awaited && this_threads_role.is == thread_role::kind::program);
  });
  memory.record().marks.sweep();
}

/// Puts one access of the host's in order with the commands that were submitted before it.
class host_order {
 public:
  /// Waits for the commands that conflict, and throws the failure of the one that wrote last. Lists `guard`, unless
  /// that is null, in the same breath as it looks for them.
  [[gnu::noinline]] static void await(ordered_memory& memory, const host_request& request, const cache_syncs* syncs,
                                      open_guard* guard) {
    host_order self{request, memory.span_of(request.range)};
    access_record& record = memory.record();
    {
      const std::lock_guard lock{record};
      record.marks.look(memory.covered_by(request.range, syncs), [&self](marked_span& span) { self.examine(span); });
      if (guard != nullptr) guard->next = std::exchange(record.guards, guard);
    }
    if (self.needs_.empty()) return;
    for (const need& each : self.needs_) self.wait(each);
    for (const need& each : self.needs_) rethrow_failure(each);
    if (request.mode != access_mode::read && !request.is_manual)
      forget_failures(memory, request.range, replaces::awaited);
  }

 private:
  struct need {
    generation_ptr queue;
    std::uint64_t ticket;
    bool passes_failure;
    std::source_location where;
  };

  host_order(const host_request& request, byte_span exact) noexcept : request_{&request}, exact_{exact} {}

  void examine(marked_span& span) {
    span.forget_ended(false);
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
      if (!is_earlier(marks, mark)) return;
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
    if (request_->mode == access_mode::read || request_->is_manual) return only_reads;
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

  const host_request* request_;
  byte_span exact_;
  std::vector<need> needs_;
};

}  // namespace hawser::detail

#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <source_location>
#include <utility>
#include <vector>

#include <hawser/base/call_site.hpp>
#include <hawser/base/error.hpp>
#include <hawser/device/concepts.hpp>
#include <hawser/memory/detail/ordered_memory.hpp>
#include <hawser/os/thread_role.hpp>
#include <hawser/queue/detail/declared_access.hpp>
#include <hawser/queue/detail/guard_check.hpp>
#include <hawser/queue/detail/known_waits.hpp>
#include <hawser/sync/detail/gate.hpp>
#include <hawser/sync/detail/hold_graph.hpp>

namespace hawser::detail {

/// One thing that a command must wait for.
struct dependency {
  enum class kind : std::uint8_t {
    command,
    held_command,    ///< Through a gate, in case a `signal` puts it second.
    nested_command,  ///< Through a gate, in case the `call` that is submitting waits for the result.
    guard,           ///< Or a loan.
    own_guard,       ///< It is not waited for, but must have ended when the command starts.
  };

  kind is = kind::command;
  const generation* queue = nullptr;  ///< Only to compare with.
  gate::cause earlier{};              ///< It names its queue only if it needs a gate. Of a guard, it has only the line.
  gate_ptr through{};
  timeline_ptr on{};           ///< Where the earlier command's point is, or a guard's end.
  std::source_location where;  ///< Of the access that needs it.
};

/// Works out what one command must wait for, while its buffers' records are locked. A queue keeps one for all its
/// commands.
class dependencies {
 public:
  /// Who is asking.
  struct submitter {
    const generation* queue = nullptr;
    const known_waits* waits = nullptr;
    access_stamp stamp;
    std::uint64_t known_completed = 0;  ///< It may be out of date.
    bool forgets_ended = true;          ///< Otherwise it may wait for what has ended.
    bool is_behind_a_wait = false;
    const char* call = nullptr;
  };

  void clear() noexcept {
    list.clear();
    overtaken_.clear();
    met_others = false;
  }

  /// Throws `errc::invalid_argument` for a write under the caller's own guard.
  void add(const submitter& who, declared_access& access) {
    const cache_syncs* const syncs = access.memory->needed_syncs();
    const byte_span exact = access.memory->span_of(access.range);
    const byte_span covered = access.memory->covered_by(access.range, syncs);
    access_record& record = access.memory->record();
    access.own_span = nullptr;
    record.marks.look(covered, [&](marked_span& span) {
      if (span.bytes == exact) access.own_span = &span;
      if (who.forgets_ended) span.forget_ended(false, who.queue, who.known_completed);
      const bool needs_contents = access.mode != access_mode::write && span.bytes.overlaps(exact);
      for (const queue_marks& each : span.marks) {
        if (each.queue.get() == who.queue) continue;
        met_others = true;
        if (each.write) add_command(who, access, each, each.write, needs_contents && each.wrote_last());
        if (each.read && access.writes()) add_command(who, access, each, each.read, false);
      }
    });
    for (open_access* each = record.open; each != nullptr; each = each->next) {
      if (each->covered.overlaps(covered)) add_open(who, access, *each);
    }
  }

  /// Gives the dependencies that need one their gate.
  void make_gates() {
    for (dependency& each : list) {
      if (each.is == dependency::kind::held_command || each.is == dependency::kind::nested_command)
        each.through = gate::make(each.earlier);
    }
  }

  /// Records that the command writes bytes that another queue has written.
  [[gnu::noinline]] void supersede(queue_marks& other) const noexcept {
    for (const generation* const each : overtaken_) {
      if (each == other.queue.get() && !other.has_ended(other.write)) return;
    }
    gate_ptr through;
    for (const dependency& each : list) {
      if (each.through && each.queue == other.queue.get() && !other.has_ended(other.write)) through = each.through;
    }
    if (other.is_latest || !through) other.overtaken_through = std::move(through);
    other.is_latest = false;
  }

  std::vector<dependency> list;
  bool met_others = false;  ///< Another queue's marks, or a guard.

 private:
  [[gnu::noinline]] void add_command(const submitter& who, const declared_access& access, const queue_marks& marks,
                                     const access_mark& mark, bool passes_failure) {
    const timeline& points = *marks.queue->points;
    std::uint64_t ticket = passes_failure ? mark.ticket : marks.queue->last_for(mark.ticket);
    dependency::kind is = dependency::kind::command;
    if (who.waits->cover(points, ticket, passes_failure)) return;
    if (marks.counter().context().runner.includes_this_thread() && !marks.has_ended(mark) && ticket != refused_ticket) {
      is = dependency::kind::nested_command;
    } else if (const hold held = hold_graph::hold_of(marks.counter(), marks.queue->last_for(ticket))) {
      if (mark.by.thread() == who.stamp.thread() || !held.is_ours_to_end) {
        is = dependency::kind::held_command;
      } else {
        if (&mark == &marks.write) overtaken_.push_back(marks.queue.get());
        ticket = held.from - 1;
        if (mark.since > ticket || who.waits->cover(points, ticket, passes_failure)) return;
      }
    }

    dependency& next = entry_for(is, *marks.queue, ticket, passes_failure, access.where);
    next.earlier.since = std::min(next.earlier.since, mark.since);
    if (next.on && covers(next.earlier.ticket, next.earlier.passes_failure, ticket, passes_failure)) return;
    next.earlier.ticket = ticket;
    next.earlier.passes_failure = passes_failure;
    next.earlier.where = mark.where;
    next.on = passes_failure ? marks.queue->points.get() : &marks.counter();
    if (is != dependency::kind::command) next.earlier.queue = marks.queue;
  }

  /// The later of two commands of one queue stands for both, unless the other alone passes its failure on.
  static bool covers(std::uint64_t ticket, bool passes_failure, std::uint64_t other, bool other_passes) noexcept {
    return ticket >= other && (passes_failure || !other_passes);
  }

  /// The dependency that covers this command or is covered by it, or else a new one that is `on` nothing yet.
  dependency& entry_for(dependency::kind is, const generation& queue, std::uint64_t ticket, bool passes_failure,
                        std::source_location where) {
    for (dependency& each : list) {
      const gate::cause& known = each.earlier;
      if (each.is != is || each.queue != &queue) continue;
      if (covers(known.ticket, known.passes_failure, ticket, passes_failure) ||
          covers(ticket, passes_failure, known.ticket, known.passes_failure))
        return each;
    }
    dependency& made = append(is, where);
    made.queue = &queue;
    made.earlier.since = unreachable;
    return made;
  }

  dependency& append(dependency::kind is, std::source_location where) {
    dependency& made = list.emplace_back();
    made.is = is;
    made.where = where;
    return made;
  }

  [[gnu::cold]] void add_open(const submitter& who, const declared_access& access, open_access& guard) {
    met_others = true;
    if (!access.writes() && !(guard.is_loan() && guard.writes())) return guard.flush();
    const bool is_own = !guard.is_loan() && guard.thread == number_of_this_thread();
    if (is_own && !who.is_behind_a_wait)
      std::rethrow_exception(under_own_guard({who.call, access.where}, guard.from.where));
    const timeline_ptr& end = guard.ending();
    dependency& made = append(is_own ? dependency::kind::own_guard : dependency::kind::guard, access.where);
    made.earlier.where = guard.from.where;
    made.on = end;
  }

  std::vector<const generation*> overtaken_;  ///< The queues whose held writes the command goes ahead of.
};

}  // namespace hawser::detail

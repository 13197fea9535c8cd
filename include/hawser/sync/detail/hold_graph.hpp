#pragma once

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <mutex>
#include <source_location>
#include <utility>

#include <hawser/base/call_site.hpp>
#include <hawser/base/error.hpp>
#include <hawser/os/per_process.hpp>
#include <hawser/sync/detail/held_steps.hpp>
#include <hawser/sync/detail/stated_order.hpp>
#include <hawser/sync/detail/timeline.hpp>

namespace hawser::detail {

/// Whether a command is *held*: behind a wait, perhaps through other queues, for a signal that no queue of the process
/// is free to advance.
struct hold {
  explicit operator bool() const noexcept { return from != unreachable; }

  std::uint64_t from = unreachable;  ///< The first command of its queue that is held.
  bool is_ours_to_end = false;       ///< This process may advance such a signal.
  std::source_location where;        ///< Of the wait for it.
};

/// How long an access waits for a held command before it says so.
inline constexpr clock::duration patience_with_holds = std::chrono::seconds{10};

[[nodiscard, gnu::cold]] inline std::exception_ptr long_hold(const call_site& waiter, std::source_location earlier,
                                                             const hold& by) {
  return make_error(errc::ambiguous_order, text_of(waiter), " has waited 10 seconds for the command at ",
                    line_of(earlier), ", which is held by the wait for a signal at ", line_of(by.where),
                    ", and goes on waiting; if it is meant to come first, put that command on a manual queue");
}

/// The held commands of all queues in the process. Thread-safe.
///
/// A queue with none is not listed, and a program that never queues ahead of a signal never takes the mutex. Nobody is
/// told when a signal moves, so the steps are brought up to date only when somebody asks.
class [[gnu::visibility("default")]] hold_graph {
 public:
  // The three that add are for the holder of the queue's lock, before any later command has a ticket.

  static void add_wait(held_steps& queue, std::uint64_t ticket, point_view target, std::source_location where) {
    if (is_released(target.timeline->base(), target.value)) return;
    per_process<hold_graph>().add(
        queue,
        {.ticket = ticket, .waits = true, .on = &target.timeline->base(), .value = target.value, .where = where});
  }

  static void add_gate(held_steps& queue, std::uint64_t ticket, const gate_ptr& through, std::source_location where) {
    timeline& other = through->earlier().queue->queue->timeline();
    per_process<hold_graph>().add(queue,
                                  {.ticket = ticket, .waits = true, .on = &other, .where = where, .through = through});
  }

  static void add_signal(held_steps& queue, std::uint64_t ticket, timeline& target, std::uint64_t value) {
    if (target.remote() != nullptr) target.plans().note_advance();
    if (queue.queue->timeline().context().held_from.load() == unreachable)
      return raise_to(target.plans().promised, value);
    auto& all = per_process<hold_graph>();
    const std::lock_guard lock{all.mutex_};
    target.plans().held = std::max(target.plans().held, value);
    all.append(queue, {.ticket = ticket, .on = &target, .value = value, .where = {}});
    if (!all.has_gates_) return;
    all.settle();
    if (!queue.steps.empty()) stated_order::enforce(all.first_, queue);
  }

  /// For a queue whose commands have all ended.
  [[gnu::cold]] static void remove(held_steps& queue) noexcept {
    if (!queue.was_listed) return;
    auto& all = per_process<hold_graph>();
    const std::lock_guard lock{all.mutex_};
    all.settle();
  }

  /// `queue` is a queue's timeline.
  [[nodiscard]] static hold hold_of(const timeline& queue, std::uint64_t ticket) noexcept {
    return queue.context().held_from.load() > ticket ? hold{} : per_process<hold_graph>().examine(queue, ticket);
  }

  /// The queue's step with that ticket, if it is the first that is held; otherwise an empty one.
  [[nodiscard, gnu::cold]] static held_step held_wait(const timeline& queue, std::uint64_t ticket) noexcept {
    auto& all = per_process<hold_graph>();
    const std::lock_guard lock{all.mutex_};
    all.settle();
    return queue.context().held_from.load() == ticket ? queue.context().holds->steps.front() : held_step{};
  }

 private:
  [[gnu::noinline]] void add(held_steps& queue, held_step step) {
    const std::lock_guard lock{mutex_};
    append(queue, std::move(step));
  }

  /// The caller holds the mutex.
  [[gnu::noinline]] void append(held_steps& queue, held_step&& step) {
    has_gates_ |= step.through != nullptr;
    queue.steps.push_back(std::move(step));
    if (held_steps*& listed = queue.queue->timeline().context().holds; listed == nullptr) {
      listed = &queue;
      queue.was_listed = true;
      queue.next = std::exchange(first_, &queue);
    }
    queue.settle();
  }

  /// Brings every queue up to date, and unlists those that are free.
  [[gnu::noinline]] void settle() noexcept {
    for (bool moved = true; moved;) {
      moved = false;
      for (held_steps** link = &first_; *link != nullptr;) {
        held_steps& each = **link;
        moved |= each.settle();
        if (each.steps.empty()) {
          each.queue->timeline().context().holds = nullptr;
          *link = each.next;
        } else {
          link = &each.next;
        }
      }
    }
    has_gates_ &= first_ != nullptr;
  }

  [[gnu::cold]] hold examine(const timeline& queue, std::uint64_t ticket) noexcept {
    const std::lock_guard lock{mutex_};
    settle();
    hold found;
    if (queue.context().held_from.load() > ticket) return found;
    for (held_steps* each = first_; each != nullptr; each = each->next) each->cursor = 0;
    found.from = queue.context().held_from.load();
    search(*queue.context().holds, ticket, found);
    return found;
  }

  /// Follows the waits up to `ticket` to the signals that they need, until it finds one that this process may advance.
  /// A signal whose releaser is itself behind the search is on a cycle, which only the host can start.
  void search(held_steps& queue, std::uint64_t ticket, hold& found) noexcept {  // NOLINT(misc-no-recursion)
    if (std::exchange(queue.is_searched, true)) return;
    while (!found.is_ours_to_end && queue.current() != nullptr && queue.current()->ticket <= ticket) {
      const held_step& step = queue.steps[queue.cursor++];
      if (!step.waits || step.is_released()) continue;
      if (step.awaits_a_queue()) {
        search(*step.on->context().holds, step.target(), found);
      } else if (const releaser other = releaser::of(step, first_, false);
                 other.step != nullptr && !other.queue->is_searched) {
        search(*other.queue, other.step->ticket, found);
      } else {
        found.is_ours_to_end = step.on->remote() == nullptr || step.on->plans().rights.load() != 0;
        if (found.is_ours_to_end || found.where.line() == 0) found.where = step.where;
      }
    }
    queue.is_searched = false;
  }

  std::mutex mutex_;
  held_steps* first_ = nullptr;
  bool has_gates_ = false;  ///< Since the list was last empty.
};

}  // namespace hawser::detail

#pragma once

#include <algorithm>
#include <cstddef>

#include <hawser/sync/detail/gate.hpp>
#include <hawser/sync/detail/held_steps.hpp>

namespace hawser::detail {

/// Withdraws the gates that contradict an order that the program has stated with a `signal` command.
///
/// It plays the held steps of all queues forward, supposing that the host advances every signal that no held step will.
/// If the queue with the new `signal` then cannot get to its end, it hangs on a cycle. A gate on that cycle is an order
/// that was only inferred, and gives way. A cycle with none is for the host to start, as when two queues take turns.
class stated_order {
 public:
  /// The caller holds the `hold_graph`'s mutex. `first` heads its list.
  [[gnu::cold]] static void enforce(held_steps* first, held_steps& signaller) noexcept {
    const stated_order all{first};
    for (all.play(); signaller.current() != nullptr; all.play()) {
      if (!all.break_cycle(signaller)) return;
    }
  }

 private:
  explicit stated_order(held_steps* first) noexcept : first_{first} {
    for (held_steps* each = first_; each != nullptr; each = each->next, ++count_) {
      each->cursor = 0;
      for (std::size_t i = 0; i < each->steps.size(); ++i) each->steps[i].on->plans().simulated = 0;
    }
  }

  static bool can_pass(const held_step& step) noexcept {
    if (!step.waits || step.is_released()) return true;
    if (!step.awaits_a_queue()) return step.on->plans().simulated >= step.value || step.on->plans().held < step.value;
    const held_step* const stuck = step.on->context().holds->current();
    return stuck == nullptr || stuck->ticket > step.target();
  }

  void play() const noexcept {
    for (bool moved = true; moved;) {
      moved = false;
      for (held_steps* each = first_; each != nullptr; each = each->next) {
        for (const held_step* step = each->current(); step != nullptr && can_pass(*step); step = each->current()) {
          if (!step->waits) step->on->plans().simulated = std::max(step->on->plans().simulated, step->value);
          ++each->cursor;
          moved = true;
        }
      }
    }
  }

  /// Null if the `signal` that it counted on has been thrown away.
  [[nodiscard]] held_steps* blocker_of(const held_steps& stuck) const noexcept {
    const held_step& wait = *stuck.current();
    return wait.awaits_a_queue() ? wait.on->context().holds : releaser::of(wait, first_, true).queue;
  }

  /// Lets the simulation go on, and returns false if there is no memory for that.
  [[nodiscard]] bool break_cycle(held_steps& signaller) const noexcept {
    held_steps* start = &signaller;
    for (std::size_t left = count_; left != 0; --left) {
      held_steps* const next = blocker_of(*start);
      if (next == nullptr) return ++start->cursor, true;
      if (start = next; start == &signaller) break;
    }
    held_steps* for_the_host = start;
    held_steps* each = start;
    do {
      held_steps* const next = blocker_of(*each);
      if (const gate_ptr& inferred = each->current()->through) return gate::withdraw(inferred, next->current()->ticket);
      if (!each->current()->awaits_a_queue()) for_the_host = each;
      each = next;
    } while (each != start);
    return ++for_the_host->cursor, true;
  }

  held_steps* first_;
  std::size_t count_ = 0;
};

}  // namespace hawser::detail

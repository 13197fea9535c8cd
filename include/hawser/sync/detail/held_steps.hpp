#pragma once

#include <cstddef>
#include <cstdint>
#include <source_location>

#include <hawser/base/detail/fifo.hpp>
#include <hawser/sync/detail/gate.hpp>
#include <hawser/sync/detail/ledger.hpp>
#include <hawser/sync/detail/signal_plans.hpp>
#include <hawser/sync/detail/timeline.hpp>

namespace hawser::detail {

/// Whether a point of a signal, or of a queue's base, is decided or is sure to be.
[[nodiscard]] inline bool is_released(timeline& on, std::uint64_t value) noexcept {
  if (on.context().of_a_queue) return on.context().held_from.load() > value;
  return on.plans().promised.load() >= value || on.passed(value) || value > on.bound();
}

/// A `wait` or a `signal` command.
struct held_step {
  [[nodiscard]] bool awaits_a_queue() const noexcept { return on->context().of_a_queue; }

  /// For a wait.
  [[nodiscard]] std::uint64_t target() const noexcept { return through ? through->target() : value; }

  /// For a wait.
  [[nodiscard]] bool is_released() const noexcept { return detail::is_released(*on, target()); }

  std::uint64_t ticket = 0;
  bool waits = false;
  timeline_ptr on;  ///< A signal's, or a queue's base.
  std::uint64_t value = 0;
  std::source_location where;
  gate_ptr through{};
};

/// One queue's waits and signals, from the first wait that is not known to be released. Guarded by the `hold_graph`.
class held_steps {
 public:
  explicit held_steps(ledger& of) noexcept : queue{&of} {}

  /// Drops the steps that are no longer held, and returns whether there were any.
  [[gnu::noinline]] bool settle() noexcept {
    const std::size_t before = steps.size();
    for (; !steps.empty(); steps.pop_front()) {
      const held_step& first = steps.front();
      if (queue->stopped() || first.ticket <= queue->completed()) continue;
      if (first.waits && !first.is_released()) break;
      if (!first.waits) raise_to(first.on->plans().promised, first.value);
    }
    queue->timeline().context().held_from.store(steps.empty() ? unreachable : steps.front().ticket);
    return steps.size() != before;
  }

  /// The step that a simulation has got to; null at the end.
  [[nodiscard]] held_step* current() const noexcept { return cursor < steps.size() ? &steps[cursor] : nullptr; }

  ledger* const queue;
  fifo<held_step> steps;
  held_steps* next = nullptr;  ///< In the graph's list.
  bool was_listed = false;     ///< Only holders of the queue's lock write it.
  bool is_searched = false;
  std::size_t cursor = 0;  ///< For a search or a simulation.
};

/// The `signal` command that would release a wait for a signal, and its queue.
struct releaser {
  /// The one with the lowest value among the queues from `first` on. With `ahead`, only steps from the cursors on
  /// count.
  [[nodiscard, gnu::cold]] static releaser of(const held_step& wait, held_steps* first, bool ahead) noexcept {
    releaser found;
    const signal_plans& plans = wait.on->plans();
    for (held_steps* each = plans.held >= wait.value ? first : nullptr; each != nullptr; each = each->next) {
      for (std::size_t i = ahead ? each->cursor : 0; i < each->steps.size(); ++i) {
        const held_step& step = each->steps[i];
        if (step.waits || &step.on->plans() != &plans || step.value < wait.value) continue;
        if (found.step == nullptr || step.value < found.step->value) found = {.queue = each, .step = &step};
        break;
      }
    }
    return found;
  }

  held_steps* queue = nullptr;
  const held_step* step = nullptr;  ///< Null if there is none.
};

}  // namespace hawser::detail

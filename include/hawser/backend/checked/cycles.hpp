#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include <hawser/backend/checked/findings.hpp>
#include <hawser/backend/checked/hazard.hpp>
#include <hawser/backend/checked/queue_record.hpp>
#include <hawser/backend/checked/world.hpp>

namespace hawser::detail::checked {

/// Plays the queued waits and signals of all queues forward, to see which can never go on. Locked.
///
/// A wait is taken to need a queued `signal` only if that has exactly its value. Any other value may be the host's to
/// give, as when it starts two queues that then take turns.
class cycle_detector {
 public:
  /// The cycle that the queue's latest command closes, if any. Only a `signal` can, since nothing can wait for a
  /// command before it is submitted.
  [[nodiscard]] static std::optional<hazard> cycle_closed_by(const queue_record& latest) {
    const order_step& closer = latest.steps().back();
    if (!may_be_behind_its_waiter(latest, closer)) return std::nullopt;
    cycle_detector all;
    all.run();
    return all.cycle_through(latest, closer);
  }

 private:
  struct cursor {
    [[nodiscard]] const order_step* step() const noexcept {
      return next < queue->steps().size() ? &queue->steps()[next] : nullptr;
    }

    const queue_record* queue;
    std::size_t next = 0;
  };

  /// Who holds up a wait, and with which `signal` command if not with its own point.
  struct cause {
    cursor* holder = nullptr;
    const order_step* signal = nullptr;
  };

  using level = std::pair<timeline_view, std::uint64_t>;

  static level level_of(const order_step& step) noexcept { return {step.timeline, step.value}; }

  cycle_detector() {
    for (const listed& each : world::get().queues) {
      const auto& queue = static_cast<const queue_record&>(each);
      if (!queue.steps().empty() && !queue.has_stopped()) cursors_.push_back({.queue = &queue});
    }
  }

  /// Follows the waits before a `signal` back to the commands that they name. It spares most signals the simulation,
  /// which takes time for every step of every queue.
  [[nodiscard]] static bool may_be_behind_its_waiter(const queue_record& latest, const order_step& signal) {
    if (step_index::find(true, signal) == nullptr) return false;
    std::unordered_map<const queue_record*, std::size_t> searched;
    std::vector<std::pair<const queue_record*, std::uint64_t>> left{{&latest, signal.ticket}};
    while (!left.empty()) {
      const auto [queue, ticket] = left.back();
      left.pop_back();
      for (std::size_t& next = searched[queue]; next != queue->steps().size() && queue->steps()[next].ticket <= ticket;
           ++next) {
        const order_step& step = queue->steps()[next];
        if (!step.waits) continue;
        if (level_of(step) == level_of(signal)) return true;
        if (const indexed_step* const releaser = step_index::find(false, step)) {
          left.emplace_back(releaser->queue, releaser->ticket);
        } else if (const queue_record* const other = queue_record::of(step.timeline)) {
          left.emplace_back(other, step.value);
        }
      }
    }
    return false;
  }

  void run() {
    for (cursor& each : cursors_) {
      for (const order_step& step : each.queue->steps()) {
        if (!step.waits) promised_.emplace_back(level_of(step), cause{.holder = &each, .signal = &step});
      }
    }
    std::ranges::sort(promised_, {}, &promise::first);
    for (bool moved = true; std::exchange(moved, false);) {
      for (cursor& each : cursors_) {
        for (; each.step() != nullptr && cause_of(*each.step()).holder == nullptr; ++each.next) {
          if (!each.step()->waits) raised_.insert(level_of(*each.step()));
          moved = true;
        }
      }
    }
  }

  [[nodiscard]] cause cause_of(const order_step& step) {
    if (!step.waits || step.timeline.failed() || step.timeline.counter() >= step.value) return {};
    const level wanted = level_of(step);
    if (const auto found = raised_.lower_bound(wanted); found != raised_.end() && found->first == wanted.first)
      return {};
    for (cursor& each : cursors_) {
      if (each.queue->timeline() != step.timeline) continue;
      return each.step() != nullptr && each.step()->ticket <= step.value ? cause{.holder = &each} : cause{};
    }
    const auto found = std::ranges::lower_bound(promised_, wanted, {}, &promise::first);
    return found != promised_.end() && found->first == wanted ? found->second : cause{};
  }

  [[nodiscard]] std::optional<hazard> cycle_through(const queue_record& latest, const order_step& closer) {
    const auto start = std::ranges::find(cursors_, &latest, &cursor::queue);
    if (start == cursors_.end() || start->step() == nullptr) return std::nullopt;
    std::string text = "these queues wait for each other";
    const cursor* waiter = &*start;
    for (std::size_t length = 0; length < cursors_.size(); ++length) {
      const cause next = cause_of(*waiter->step());
      text += concat("\n  queue ", waiter->queue->number(), " waits at ", line_of(waiter->step()->where), " for ",
                     next.signal != nullptr ? "the signal at " + line_of(next.signal->where) + " on" : "a point of",
                     " queue ", next.holder->queue->number(), ";");
      if (next.signal == &closer) {
        return hazard{.kind = hazard_kind::wait_cycle,
                      .message = text + "\n  queue one of the signals before its queue's wait",
                      .buffer = {},
                      .range = {},
                      .first = waiter->step()->where,
                      .second = waiter != &*start ? start->step()->where : closer.where};
      }
      waiter = next.holder;
    }
    return std::nullopt;
  }

  using promise = std::pair<level, cause>;

  std::vector<cursor> cursors_;
  std::vector<promise> promised_;
  std::set<level> raised_;
};

}  // namespace hawser::detail::checked

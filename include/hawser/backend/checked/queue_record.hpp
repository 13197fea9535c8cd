#pragma once

#include <algorithm>
#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <set>
#include <source_location>
#include <tuple>
#include <utility>

#include <hawser/backend/checked/findings.hpp>
#include <hawser/backend/checked/history.hpp>
#include <hawser/backend/checked/shadow.hpp>
#include <hawser/backend/checked/world.hpp>
#include <hawser/os/per_process.hpp>
#include <hawser/queue/progress.hpp>
#include <hawser/sync/timeline_view.hpp>

namespace hawser::detail::checked {

/// A `wait` or `signal` command that has not ended, and so keeps its timeline alive.
struct order_step {
  std::uint64_t ticket = 0;
  bool waits = false;
  timeline_view timeline{};
  std::uint64_t value = 0;
  std::source_location where;
};

class queue_record;

/// A step, in the index of those of all queues.
struct indexed_step {
  [[nodiscard]] auto key() const noexcept { return std::tie(waits, timeline, value, ticket); }

  friend bool operator<(const indexed_step& a, const indexed_step& b) noexcept {
    return a.key() != b.key() ? a.key() < b.key() : std::less{}(a.queue, b.queue);
  }

  bool waits = false;
  timeline_view timeline{};
  std::uint64_t value = 0;
  std::uint64_t ticket = 0;
  const queue_record* queue = nullptr;
};

/// The steps of all queues, by what they wait for or signal. Locked.
struct [[gnu::visibility("default")]] step_index {
  /// The first of the waits for that level, or of the signals of it; null if there is none.
  [[nodiscard]] static const indexed_step* find(bool waits, const order_step& level) noexcept {
    const std::set<indexed_step>& steps = per_process<step_index>().steps;
    const auto found = steps.lower_bound({.waits = waits, .timeline = level.timeline, .value = level.value});
    const bool fits = found != steps.end() && found->waits == waits && found->timeline == level.timeline &&
                      found->value == level.value;
    return fits ? &*found : nullptr;
  }

  std::set<indexed_step> steps;
};

/// What the checks know of one queue. Locked, but for its construction and destruction.
class queue_record : public listed {
 public:
  explicit queue_record(queue_progress progress) : progress_{progress} {
    const auto locked = world::lock();
    history::of(progress.timeline()).belongs_to_a_queue();
    self_ = world::get().add_queue();
    base_ = self_.now().epoch;
    world::get().queues.push_back(*this);
  }

  queue_record(const queue_record&) = delete;
  queue_record& operator=(const queue_record&) = delete;

  ~queue_record() {
    const auto locked = world::lock();
    unlink();
    world::get().remove_queue(self_);
  }

  /// Null if it is another backend's.
  [[nodiscard]] static queue_record* of(timeline_view wanted) noexcept {
    for (listed& each : world::get().queues) {
      if (static_cast<queue_record&>(each).timeline() == wanted) return &static_cast<queue_record&>(each);
    }
    return nullptr;
  }

  [[nodiscard]] timeline_view timeline() const noexcept { return progress_.timeline(); }
  [[nodiscard]] bool has_stopped() const noexcept { return progress_.has_stopped(); }
  [[nodiscard]] std::uint64_t number() const noexcept { return self_.number; }
  [[nodiscard]] const std::deque<order_step>& steps() const noexcept { return steps_; }

  void submitted(const order_step& step) {
    if (step.timeline) {
      const auto entry = per_process<step_index>().steps.insert(indexed(step)).first;
      try {
        steps_.push_back(step);
      } catch (...) {
        per_process<step_index>().steps.erase(entry);
        throw;
      }
    }
    submitted_ = step.ticket;
  }

  /// The calling thread acts for the queue from here to `retire`.
  void start(std::uint64_t ticket, const vector_clock& submitter) {
    self_.clock.learn(submitter);
    self_.clock.learn({.slot = self_.slot, .epoch = base_ + ticket});
    world::get().started.learn(self_.now());
    world::running = &self_;
  }

  /// Before the command's point is decided.
  void publish(std::uint64_t ticket) const { history::of(timeline()).command_ended(ticket, self_.clock); }

  /// For every command, whether or not it ran.
  void retire(std::uint64_t ticket) {
    retired_ = ticket;
    if (!steps_.empty() && steps_.front().ticket == ticket) {
      per_process<step_index>().steps.erase(indexed(steps_.front()));
      steps_.pop_front();
    }
    if (std::exchange(world::running, nullptr) != nullptr) publish(ticket);
    for (; !pending_buffers_.empty() && pending_buffers_.front().ticket <= ticket; pending_buffers_.pop_front())
      start_buffer(pending_buffers_.front());
  }

  /// Starts a block's life after the commands so far, which may use its bytes as another block.
  void start_buffer_in_order(const std::shared_ptr<shadow>& memory, const buffer_origin& made) {
    const pending_buffer next{.ticket = submitted_, .memory = memory, .made = made};
    if (retired_ == submitted_) return start_buffer(next);
    pending_buffers_.push_back(next);
  }

 private:
  struct pending_buffer {
    std::uint64_t ticket;
    std::weak_ptr<shadow> memory;
    buffer_origin made;
  };

  [[nodiscard]] indexed_step indexed(const order_step& step) const noexcept {
    return {.waits = step.waits, .timeline = step.timeline, .value = step.value, .ticket = step.ticket, .queue = this};
  }

  void start_buffer(const pending_buffer& due) const {
    const stamp ready{.slot = self_.slot, .epoch = std::min(base_ + due.ticket, self_.now().epoch)};
    if (const std::shared_ptr<shadow> memory = due.memory.lock()) {
      memory->start_buffer(due.made, {.event = due.made.event,
                                      .from = due.made.from,
                                      .queue = self_.number,
                                      .when = ready,
                                      .since = ready,
                                      .writes = true});
    }
  }

  queue_progress progress_;
  actor self_;
  std::uint64_t base_ = 0;  ///< The last epoch of the queue that had the slot before.
  std::uint64_t submitted_ = 0;
  std::uint64_t retired_ = 0;
  std::deque<order_step> steps_;
  std::deque<pending_buffer> pending_buffers_;
};

}  // namespace hawser::detail::checked

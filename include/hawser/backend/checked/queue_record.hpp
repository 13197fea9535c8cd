#pragma once

#include <algorithm>
#include <cstdint>
#include <deque>
#include <memory>
#include <source_location>
#include <utility>

#include <hawser/backend/checked/findings.hpp>
#include <hawser/backend/checked/history.hpp>
#include <hawser/backend/checked/shadow.hpp>
#include <hawser/backend/checked/world.hpp>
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
    if (step.timeline) steps_.push_back(step);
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
    if (!steps_.empty() && steps_.front().ticket == ticket) steps_.pop_front();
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

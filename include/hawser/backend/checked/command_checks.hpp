#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <utility>

#include <hawser/backend/checked/history.hpp>
#include <hawser/backend/checked/kernel_copies.hpp>
#include <hawser/backend/checked/queue_record.hpp>
#include <hawser/backend/checked/world.hpp>
#include <hawser/queue/command_syncs.hpp>

namespace hawser::detail::checked {

/// In place of a ticket, for a step of a graph. Its place in the order is the replay's.
inline constexpr std::uint64_t inside_a_replay = 0;

/// The checks around one command, whatever its type. It is made by the submitter, and run and destroyed by the queue.
class command_checks {
 public:
  command_checks(queue_record& queue, kernel_copies& kernels, std::unique_ptr<command_syncs> syncs) noexcept
      : queue_{&queue}, copies_{&kernels}, syncs_{std::move(syncs)} {}

  command_checks(const command_checks&) = delete;
  command_checks& operator=(const command_checks&) = delete;

  ~command_checks() {
    syncs_.reset();
    if (step_.ticket != 0) world::quietly([this] { queue_->retire(step_.ticket); });
  }

  /// Once nothing else can keep the command from being queued.
  void enlist(const order_step& step) {
    if (step.ticket == inside_a_replay) return;
    const auto locked = world::lock();
    submitter_ = world::get().release();
    if (step.timeline && !step.waits) history::of(step.timeline);
    queue_->submitted(step);
    step_ = step;
  }

  /// Runs `body` as the queue. A failure is published at once, and so its history must be.
  template <class Body>
  void run(Body body) try {
    if (step_.ticket != inside_a_replay) start();
    if (syncs_) syncs_->begin();
    body();
    if (syncs_) syncs_->end();
  } catch (...) {
    syncs_.reset();
    if (step_.ticket != inside_a_replay) world::quietly([this] { queue_->publish(step_.ticket); });
    throw;
  }

  /// Locked. Inputs come first, since a command reads before it writes.
  static void judge(std::span<operand> operands) {
    for (const access_mode mode : {access_mode::read, access_mode::read_write, access_mode::write}) {
      for (operand& each : operands) {
        if (each.memory == nullptr || each.mode != mode) continue;
        each.made = access::now(each.from, mode, false);
        each.for_each_part(
            [&each](byte_range part) { each.memory->device_access(part, each.mode, each.made, each.element); });
      }
    }
  }

  /// Runs `body` while the operands point to copies.
  template <class Body>
  void run_kernel(std::span<operand> operands, Body body) {
    auto locked = world::lock();
    judge(operands);
    copies_->set(operands);
    locked.unlock();
    try {
      body();
    } catch (...) {
      world::quietly([this] { copies_->take_back(); });
      throw;
    }
    locked.lock();
    copies_->take_back();
  }

 private:
  void start() {
    auto locked = world::lock();
    queue_->start(step_.ticket, submitter_);
    if (!step_.timeline) return;
    order_observer* const told = step_.timeline.observer();
    if (told == nullptr) return world::get().learn_from_outside(world::get().caller());
    locked.unlock();
    if (step_.waits) {
      told->seen(step_.value);
    } else {
      told->advancing(step_.value);
    }
  }

  queue_record* queue_;
  kernel_copies* copies_;
  std::unique_ptr<command_syncs> syncs_;
  order_step step_;
  vector_clock submitter_;
};

}  // namespace hawser::detail::checked

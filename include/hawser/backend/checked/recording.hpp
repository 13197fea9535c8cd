#pragma once

#include <cstdint>
#include <optional>

#include <hawser/backend/checked/command_checks.hpp>
#include <hawser/backend/checked/context.hpp>
#include <hawser/backend/checked/task.hpp>
#include <hawser/backend/host/recording.hpp>
#include <hawser/queue/replay.hpp>

namespace hawser::detail::checked {

/// A graph's commands, each of which is checked as it runs, under its own line.
template <class B>
class recording : public host::step_list<host::team, queue_checks> {
 public:
  explicit recording(context& /*device*/) noexcept {}

  template <class Command>
  void add(const Command& command) {
    add_step([command](const replay_run& replay, host::team& threads, queue_checks& queue) {
      Command once = replay.copy_of(command);
      task<B, Command>{once, inside_a_replay, queue}(threads);
    });
  }
};

/// The task for a `replay`, which is one command in the order.
template <class B>
class replay_task {
 public:
  template <class Command>
  replay_task(Command& command, std::uint64_t ticket, queue_checks& queue)
      : checks_{queue.record, queue.copies, nullptr},
        queue_{&queue},
        recording_{&command.recording()},
        run_{command.bind()} {
    if constexpr (timed_command<Command>) watch_ = command.watch;
    checks_.enlist({.ticket = ticket, .where = command.where()});
  }

  void operator()(host::team& threads) {
    const auto run = [&] { recording_->run(threads, *queue_, run_); };
    checks_.run([&] { watch_ ? watch_->time(run) : run(); });
  }

  friend const point* dependency_of(const replay_task& /*self*/) noexcept { return nullptr; }

 private:
  command_checks checks_;
  queue_checks* queue_;
  const recording<B>* recording_;
  replay_run run_;
  std::optional<stopwatch> watch_;
};

}  // namespace hawser::detail::checked

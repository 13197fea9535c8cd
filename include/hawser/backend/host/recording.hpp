#pragma once

#include <cstddef>
#include <memory>
#include <utility>
#include <vector>

#include <hawser/backend/host/context.hpp>
#include <hawser/backend/host/task.hpp>
#include <hawser/queue/command_syncs.hpp>
#include <hawser/queue/replay.hpp>

namespace hawser::detail::host {

/// A graph's commands as functions, which take `Setting` from the queue that runs them.
template <class... Setting>
class step_list {
 public:
  /// `function(replay, setting...)` runs the step. Several threads may call it at once.
  template <class Function>
  void add_step(Function function) {
    struct made final : step {
      explicit made(Function& source) : own(std::move(source)) {}
      void run(const replay_run& replay, Setting&... setting) const override { own(replay, setting...); }

      Function own;
    };
    steps_.push_back(std::make_unique<made>(function));
  }

  static void finish() noexcept {}

  void run(Setting&... setting, const replay_run& replay) const {
    if (!replay.is_timed()) [[likely]] {
      for (const std::unique_ptr<step>& each : steps_) each->run(replay, setting...);
      return;
    }
    for (std::size_t i = 0; i < steps_.size(); ++i) replay.run_step(i, [&] { steps_[i]->run(replay, setting...); });
  }

 private:
  struct step {
    step() = default;
    step(const step&) = delete;
    step& operator=(const step&) = delete;
    virtual ~step() = default;

    virtual void run(const replay_run& replay, Setting&... setting) const = 0;
  };

  std::vector<std::unique_ptr<step>> steps_;
};

/// A graph's commands, bound to their arguments.
template <class B>
class recording : public step_list<team> {
 public:
  explicit recording(context& /*device*/) noexcept {}

  template <class Command>
  void add(Command& command) {
    if constexpr (Command::kind == command_kind::call) {
      add_step([command](const replay_run& replay, team& threads) {
        Command once = replay.copy_of(command);
        between_syncs(command, make_task<B>(once), threads);
      });
    } else {
      auto task = make_task<B>(command);
      add_step([task = std::move(task), rest = std::move(command)](const replay_run& replay, team& threads) {
        replay.has_cpu_syncs() ? between_syncs(rest, task, threads) : task(threads);
      });
    }
  }

 private:
  /// Out of line, so that a step with no syncs needs no stack frame.
  template <class Command, class Task>
  [[gnu::noinline]] static void between_syncs(const Command& command, Task&& task, team& threads) {
    const std::unique_ptr<command_syncs> syncs = command_syncs::of(command);
    if (syncs) syncs->begin();
    std::forward<Task>(task)(threads);
    if (syncs) syncs->end();
  }
};

}  // namespace hawser::detail::host

#pragma once

#include <cstdint>
#include <exception>
#include <memory>
#include <optional>
#include <utility>

#include <hawser/os/thread.hpp>
#include <hawser/queue/argument.hpp>
#include <hawser/queue/command.hpp>
#include <hawser/queue/progress.hpp>
#include <hawser/sync/point.hpp>
#include <hawser/sync/stopwatch.hpp>

namespace hawser::detail {

/// A command that a GPU's queue keeps on the host, for its own thread to run.
class step {
 public:
  step() = default;
  step(const step&) = delete;
  step& operator=(const step&) = delete;
  virtual ~step() = default;

  /// Waits for the dependency, and runs unless the queue has failed. Reports a failure, but not the completion. Only
  /// the unwinding of a thread that is ending leaves it.
  void perform(queue_progress progress, std::uint64_t ticket) try {
    progress.await(ticket, dependency);
    if (!progress.start(ticket)) return;
    if (watch) return watch->time([this] { run(); });
    run();
  } catch (...) {
    progress.fail(ticket, failure_of_command());
    if (is_thread_ending()) throw;
  }

  virtual void run() = 0;

  point dependency;  ///< The step has not started while this is pending.
  std::optional<stopwatch> watch;
};

/// A step that runs the function that `make()` returns.
template <class Make>
[[nodiscard]] std::unique_ptr<step> make_step(Make make) {
  struct made final : step {
    explicit made(Make& source) : function(source()) {}
    void run() override { function(); }

    decltype(std::declval<Make&>()()) function;
  };
  return std::make_unique<made>(make);
}

/// A step for a command, which the host's clock times if the command is a timed one.
template <class Command, class Make>
[[nodiscard]] std::unique_ptr<step> make_step([[maybe_unused]] const Command& command, Make make) {
  std::unique_ptr<step> made = detail::make_step(make);
  if constexpr (timed_command<Command>) made->watch = command.watch;
  return made;
}

/// Whether a `wait` has nothing to do. A failure does not count as seen by the program.
[[nodiscard]] inline bool is_reached(const point& target) noexcept {
  const timeline_view on = target.timeline();
  return !on || (on.status(target.value()) == wait_status::reached && target.status() == wait_status::reached);
}

/// Moves what it needs out of a `call` or a `wait`, which are the same on every GPU.
template <class Command>
[[nodiscard]] std::unique_ptr<step> make_host_step(Command& command) {
  if constexpr (Command::kind == command_kind::call) {
    return detail::make_step(command, [&command] { return command.template bind<cpu_view>(); });
  } else {
    static_assert(Command::kind == command_kind::wait);
    auto pass_on_failure = [target = command.target] {
      if (const std::exception_ptr error = target.error()) std::rethrow_exception(error);
    };
    std::unique_ptr<step> made = detail::make_step(command, [&pass_on_failure] { return pass_on_failure; });
    made->dependency = std::move(command.target);
    return made;
  }
}

}  // namespace hawser::detail

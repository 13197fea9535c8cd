#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <type_traits>
#include <utility>

#include <hawser/backend/checked/context.hpp>
#include <hawser/backend/checked/cycles.hpp>
#include <hawser/backend/checked/item_checks.hpp>
#include <hawser/backend/checked/kernel_copies.hpp>
#include <hawser/backend/checked/queue_record.hpp>
#include <hawser/backend/checked/recording.hpp>
#include <hawser/backend/checked/task.hpp>
#include <hawser/backend/host/stream.hpp>
#include <hawser/queue/concepts.hpp>

namespace hawser::detail::checked {

/// The host's stream, with each command in its checks.
template <class B>
class stream {
 public:
  stream(context& device, const queue_options& options, queue_progress progress)
      : log_{&device.log()},
        progress_{progress},
        checks_{queue_record{progress}, {}, item_checks{*log_}},
        inner_{device.cpus(), options, progress} {}

  template <class Command>
  [[nodiscard]] std::uint64_t try_submit(Command& command) {
    const std::uint64_t ticket =
        inner_.try_submit_task([] { return std::unique_ptr<command_syncs>{}; },
                               [&] { return task_for<Command>{command, inner_.submitted() + 1, checks_}; });
    if (Command::kind == command_kind::signal) look_for_cycle(ticket);
    return ticket;
  }

  [[nodiscard]] auto native() const noexcept { return inner_.native(); }

 private:
  template <class Command>
  using task_for = std::conditional_t<Command::kind == command_kind::replay, replay_task<B>, task<B, Command>>;

  /// A program that hangs has no exit status, so where one is wanted the cycle is broken.
  void look_for_cycle(std::uint64_t ticket) noexcept {
    bool found = false;
    world::quietly([&] {
      if (checks_.record.steps().empty() || checks_.record.steps().back().ticket != ticket) return;
      std::optional<hazard> cycle = cycle_detector::cycle_closed_by(checks_.record);
      found = cycle.has_value();
      if (cycle) log_->add(*std::move(cycle));
    });
    if (found && log_->fails_the_program()) progress_.cancel();
  }

  hazard_log* log_;
  queue_progress progress_;
  queue_checks checks_;
  host::stream<B> inner_;
};

}  // namespace hawser::detail::checked

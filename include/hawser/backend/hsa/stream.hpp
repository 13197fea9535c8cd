#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

#include <hawser/aql/packet.hpp>
#include <hawser/backend/gpu/plan.hpp>
#include <hawser/backend/hsa/code_object.hpp>
#include <hawser/backend/hsa/context.hpp>
#include <hawser/backend/hsa/dispatch.hpp>
#include <hawser/backend/hsa/feeder.hpp>
#include <hawser/backend/hsa/functor_kernel.hpp>
#include <hawser/backend/hsa/launch_writer.hpp>
#include <hawser/backend/hsa/recording.hpp>
#include <hawser/backend/hsa/step.hpp>
#include <hawser/queue/command.hpp>
#include <hawser/queue/concepts.hpp>

namespace hawser::detail::hsa {

/// Lowers a launch or a reduction to dispatch packets, a command that does nothing to a barrier, and the others to
/// steps.
template <class B>
class stream {
 public:
  stream(context& device, const queue_options& options, queue_progress progress)
      : home_{&device.hardware()},
        copies_{&device.copies()},
        state_{new state{device.hardware(), options.size, options.priority, progress}} {}

  template <class Command>
  [[nodiscard, gnu::flatten]] std::uint64_t try_submit(Command& command) {
    if constexpr (grid_command<Command> || runs_functor<Command> || Command::kind == command_kind::call_native) {
      state_->launches.refuse_out_of_reach(command);
    }
    if constexpr (runs_functor<Command>) {
      return try_run_functor(command);
    } else if constexpr (grid_command<Command>) {
      return try_launch(command);
    } else if constexpr (Command::kind == command_kind::replay) {
      return try_replay(command);
    } else if constexpr (Command::kind == command_kind::signal || Command::kind == command_kind::marker) {
      return try_submit_blank(command);
    } else {
      if constexpr (Command::kind == command_kind::wait) {
        if (is_reached(command.target)) return try_submit_blank(command);
      }
      return state_->order.try_submit_step([&](packet_writer& ring) { return step_of<B>(command, *copies_, ring); });
    }
  }

  /// A ring that the GPU has stopped takes no more packets, so it is replaced, and `native()` changes.
  void reset() {
    if (state_->order.is_broken()) state_.reset(new state{*home_, state_->size, state_->urgency, state_->progress});
  }

  /// For its CU mask. Packets may be written to it only inside `call_native`.
  [[nodiscard]] hsa_queue_t* native() const noexcept { return state_->order.native(); }

  [[nodiscard]] hawser::priority priority() const noexcept { return state_->urgency; }

 private:
  struct state {
    state(const gpu& home, std::size_t packets, hawser::priority wanted, queue_progress reports)
        : size{packets}, progress{reports}, launches{home, reports}, order{home, packets, reports} {
      launches.queue = order.native();
      if (wanted == hawser::priority::normal) return;
      const auto level = wanted == hawser::priority::high ? HSA_AMD_QUEUE_PRIORITY_HIGH : HSA_AMD_QUEUE_PRIORITY_LOW;
      if (::hsa_amd_queue_set_priority(order.native(), level) == HSA_STATUS_SUCCESS) urgency = wanted;
    }

    std::size_t size;
    queue_progress progress;
    hawser::priority urgency = hawser::priority::normal;
    launch_writer<B> launches;
    std::shared_ptr<void> hip_stream;  ///< For functors that call the host. Only the queue's thread uses it.
    feeder order;
  };

  template <class Command>
  std::uint64_t try_launch(const Command& command) {
    return state_->launches.with_checked_launch(command, [&](const auto& kernel, const auto&... values) {
      if (command.grid.empty()) return this->try_submit_blank(command);
      const auto write = [&](std::uint64_t ticket, aql::packet& slot) {
        state_->order.code().keep(kernel, ticket);
        return state_->launches.write_launch(ticket, slot, *kernel, command.grid, values...);
      };
      return state_->order.try_submit_packet(write, watch_of(command), false);
    });
  }

  template <class Command>
  std::uint64_t try_run_functor(Command& command) {
    detail::gpu::check_limits(command, home_->limits);
    if (detail::gpu::is_blank(command)) return try_submit_blank(command);
    auto plan = state_->launches.plan_of(command);
    if (const functor_kernel* const caller = state_->launches.host_caller_in(plan)) [[unlikely]]
      return try_run_through_hip(command, plan, caller->hip_ordinal);
    if (!plan.is_surely_one_grid()) return try_submit_grids(plan, watch_of(command));
    const auto write = [&](std::uint64_t ticket, aql::packet& slot) {
      std::uint32_t head = 0;
      plan.for_each_grid([&](const auto&... each) { head = state_->launches.write_grid(ticket, slot, each...); });
      return head;
    };
    return state_->order.try_submit_packet(write, watch_of(command), false);
  }

  template <class Command>
  std::uint64_t try_replay(Command& command) {
    const recording<B>* const graph = &command.recording();
    graph->refuse_other_device(*home_);
    if (command.watches.empty() && state_->order.has_room_for(graph->packets()))
      return state_->order.try_submit_ready(graph->packets(), watch_of(command));
    return state_->order.try_submit_step([&](packet_writer& ring) {
      return make_step(command,
                       [&] { return [graph, &ring, run = command.bind()] { graph->run_in_turn(ring, run); }; });
    });
  }

  template <class Plan>
  [[gnu::noinline]] std::uint64_t try_submit_grids(Plan& plan, const stopwatch* watch) {
    const auto write = [&](std::uint64_t ticket, packet_run& packets) {
      plan.for_each_grid([&](const auto&... each) {
        if (packets.leading.size() == packet_run::longest) {
          throw_error(errc::invalid_argument, "launch: the range takes more than ", packet_run::longest, " grids of ",
                      UINT32_MAX, " indices along an axis; split it");
        }
        aql::packet& next = packets.leading.emplace_back();
        next.head = state_->launches.write_grid(ticket, next, each...);
      });
      packets.last = packets.leading.back();
      packets.leading.pop_back();
    };
    return state_->order.try_submit_packets(write, watch);
  }

  template <class Command, class Plan>
  [[gnu::noinline]] std::uint64_t try_run_through_hip(const Command& command, const Plan& plan, int hip_ordinal) {
    const auto run = [plan, hip_ordinal, kept = &state_->hip_stream] { run_through_hip(plan, hip_ordinal, *kept); };
    return state_->order.try_submit_step(
        [&](packet_writer& /*ring*/) { return make_step(command, [&run] { return run; }); });
  }

  template <class Command>
  std::uint64_t try_submit_blank(const Command& command) {
    return state_->order.try_submit_packet(
        [](std::uint64_t /*ticket*/, aql::packet& slot) {
          slot.body = {};
          return std::uint32_t{aql::barrier_and_packet{}.header};
        },
        watch_of(command), true);
  }

  template <class Command>
  static const stopwatch* watch_of([[maybe_unused]] const Command& command) noexcept {
    if constexpr (timed_command<Command>) {
      return &command.watch;
    } else {
      return nullptr;
    }
  }

  const gpu* home_;
  copier* copies_;
  std::unique_ptr<state, delete_unless_inherited<runtime>> state_;
};

}  // namespace hawser::detail::hsa

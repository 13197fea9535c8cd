#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <tuple>
#include <type_traits>

#include <hawser/aql/packet.hpp>
#include <hawser/backend/gpu/plan.hpp>
#include <hawser/backend/hsa/code_object.hpp>
#include <hawser/backend/hsa/context.hpp>
#include <hawser/backend/hsa/dispatch.hpp>
#include <hawser/backend/hsa/feeder.hpp>
#include <hawser/backend/hsa/functor_kernel.hpp>
#include <hawser/backend/hsa/kernarg_arena.hpp>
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
      for_each_buffer(command, [&](const auto& argument) { this->refuse_if_out_of_reach(argument); });
    }
    if constexpr (runs_functor<Command>) {
      return try_run_functor(command);
    } else if constexpr (grid_command<Command>) {
      return std::apply([&](const auto&... each) { return this->try_launch(command, value_of(each)...); },
                        command.arguments);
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
        : size{packets}, progress{reports}, arguments{home, reports}, order{home, packets, reports} {
      if (wanted == hawser::priority::normal) return;
      const auto level = wanted == hawser::priority::high ? HSA_AMD_QUEUE_PRIORITY_HIGH : HSA_AMD_QUEUE_PRIORITY_LOW;
      if (::hsa_amd_queue_set_priority(order.native(), level) == HSA_STATUS_SUCCESS) urgency = wanted;
    }

    std::size_t size;
    queue_progress progress;
    hawser::priority urgency = hawser::priority::normal;
    kernarg_arena arguments;
    region scratch;                    ///< For the partial results of reductions. Empty until one needs it.
    std::shared_ptr<void> hip_stream;  ///< For functors that call the host. Only the queue's thread uses it.
    feeder order;
  };

  template <class T>
  static decltype(auto) value_of(const T& argument) {
    if constexpr (is_buffer_argument<T>) {
      return argument.template value_for<B>();
    } else {
      return argument;
    }
  }

  template <class Argument>
  void refuse_if_out_of_reach(const Argument& argument) const {
    const auto* const source = argument.memory();
    if (source == nullptr || source->start().home == home_ || source->start().reach[home_->ordinal]) [[likely]]
      return;
    throw_error(errc::invalid_argument, "launch: GPU ", home_->ordinal, " cannot reach a buffer of GPU ",
                source->start().home->ordinal, "; copy it over first");
  }

  template <class Command, class... Values>
  std::uint64_t try_launch(const Command& command, const Values&... values) {
    const loaded_kernel& kernel = *command.kernel->state_;
    check_launch<Values...>(kernel, *home_, command.grid);
    if (command.grid.empty()) return try_submit_blank(command);
    const auto write = [&](std::uint64_t ticket, aql::packet& slot) {
      state_->order.code().keep(command.kernel->state_, ticket);
      return this->write_launch(ticket, slot, kernel, command.grid, values...);
    };
    return state_->order.try_submit_packet(write, watch_of(command), false);
  }

  /// Writes the arguments and the packet's body, and returns its head.
  template <class... Values>
  std::uint32_t write_launch(std::uint64_t ticket, aql::packet& slot, const loaded_kernel& kernel, const grid& shape,
                             const Values&... values) {
    std::byte* const block = state_->arguments.take(kernel.layout.block_size, kernel.layout.alignment, ticket);
    write_arguments(block, kernel.layout, shape, native(), values...);
    return write_dispatch(slot, kernel, shape, block);
  }

  template <class Command>
  std::uint64_t try_run_functor(Command& command) {
    detail::gpu::check_limits(command, home_->limits);
    if (detail::gpu::is_blank(command)) return try_submit_blank(command);
    // The parts are trivially copyable, so this leaves the command as it was.
    auto plan = detail::gpu::plan_of<B>(command, home_->limits, [this] { return scratch(); });
    const functor_kernel* calling = nullptr;
    plan.for_each_body([&]<class Body>(std::type_identity<Body> /*body*/) {
      if (const functor_kernel& kernel = kernels_of<Body>::on(*home_); kernel.layout.calls_the_host) calling = &kernel;
    });
    if (calling != nullptr) [[unlikely]]
      return try_run_through_hip(command, plan, calling->hip_ordinal);
    if (!plan.is_surely_one_grid()) return try_submit_grids(plan, watch_of(command));
    const auto write = [&](std::uint64_t ticket, aql::packet& slot) {
      std::uint32_t head = 0;
      plan.for_each_grid([&](const auto&... each) { head = this->write_grid(ticket, slot, each...); });
      return head;
    };
    return state_->order.try_submit_packet(write, watch_of(command), false);
  }

  template <class Body>
  std::uint32_t write_grid(std::uint64_t ticket, aql::packet& slot, const Body& body, const grid::sizes& blocks,
                           const grid::sizes& threads, std::uint32_t shared_bytes) {
    const grid shape{{blocks[0], blocks[1], blocks[2]}, {threads[0], threads[1], threads[2]}, shared_bytes};
    return write_launch(ticket, slot, kernels_of<Body>::on(*home_), shape, body);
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
        next.head = this->write_grid(ticket, next, each...);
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

  [[gnu::noinline]] std::uint64_t scratch() {
    region& block = state_->scratch;
    if (block.size == 0) block = allocate_region(*home_, home_->vram, {.size_bytes = detail::gpu::scratch_size});
    return block.start.address;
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

#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <tuple>

#include <hawser/aql/packet.hpp>
#include <hawser/backend/hsa/code_object.hpp>
#include <hawser/backend/hsa/context.hpp>
#include <hawser/backend/hsa/dispatch.hpp>
#include <hawser/backend/hsa/feeder.hpp>
#include <hawser/backend/hsa/kernarg_arena.hpp>
#include <hawser/backend/hsa/step.hpp>
#include <hawser/queue/command.hpp>
#include <hawser/queue/concepts.hpp>

namespace hawser::detail::hsa {

/// Lowers a launch to a dispatch packet, a command that does nothing to a barrier, and the others to steps.
template <class B>
class stream {
 public:
  stream(context& device, const queue_options& options, queue_progress progress)
      : home_{&device.hardware()},
        copies_{&device.copies()},
        state_{new state{device.hardware(), options.size, progress}} {}

  template <class Command>
  [[nodiscard, gnu::flatten]] std::uint64_t try_submit(Command& command) {
    if constexpr (Command::kind == command_kind::launch || Command::kind == command_kind::call_native) {
      for_each_buffer(command, [&](const auto& argument) { this->refuse_if_out_of_reach(argument); });
    }
    if constexpr (Command::kind == command_kind::launch) {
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
    if (state_->order.is_broken()) state_.reset(new state{*home_, state_->size, state_->progress});
  }

  /// For its priority and CU mask. Packets may be written to it only inside `call_native`.
  [[nodiscard]] hsa_queue_t* native() const noexcept { return state_->order.native(); }

 private:
  struct state {
    state(const gpu& home, std::size_t packets, queue_progress reports)
        : size{packets}, progress{reports}, arguments{home, reports}, order{home, packets, reports} {}

    std::size_t size;
    queue_progress progress;
    kernarg_arena arguments;
    feeder order;
  };

  template <class T>
  static decltype(auto) value_of(const T& argument) {
    if constexpr (is_buffer_argument<T>) {
      return argument.template pointer_for<B>();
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
      std::byte* const block = state_->arguments.take(kernel.layout.block_size, kernel.layout.alignment, ticket);
      state_->order.code().keep(command.kernel->state_, ticket);
      write_arguments(block, kernel.layout, command.grid, native(), values...);
      return write_dispatch(slot, kernel, command.grid, block);
    };
    return try_submit_packet(command, write, false);
  }

  template <class Command>
  std::uint64_t try_submit_blank(const Command& command) {
    return try_submit_packet(
        command,
        [](std::uint64_t /*ticket*/, aql::packet& slot) {
          slot.body = {};
          return std::uint32_t{aql::barrier_and_packet{}.header};
        },
        true);
  }

  template <class Command, class Write>
  std::uint64_t try_submit_packet([[maybe_unused]] const Command& command, Write write, bool is_awaited) {
    if constexpr (timed_command<Command>) {
      return state_->order.try_submit_packet(write, &command.watch, is_awaited);
    } else {
      return state_->order.try_submit_packet(write, nullptr, is_awaited);
    }
  }

  const gpu* home_;
  copier* copies_;
  std::unique_ptr<state, delete_unless_inherited<runtime>> state_;
};

}  // namespace hawser::detail::hsa

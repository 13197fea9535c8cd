#pragma once

#include <concepts>
#include <cstddef>
#include <memory>
#include <span>
#include <type_traits>

#include <hawser/backend/common/step.hpp>
#include <hawser/backend/hsa/copier.hpp>
#include <hawser/backend/hsa/packet_writer.hpp>
#include <hawser/backend/hsa/region.hpp>
#include <hawser/queue/argument.hpp>
#include <hawser/queue/command.hpp>

// The commands that no packet can express. The queue's thread runs them while the GPU's ring is empty.

namespace hawser::detail::hsa {

/// Null for a buffer with no allocation.
template <class Argument>
[[nodiscard]] place place_of(const Argument& argument) noexcept {
  const auto* const source = argument.memory();
  return source != nullptr ? source->start() + argument.access().range.offset : place{};
}

template <class B, class Command>
[[nodiscard]] auto function_of(Command& command, [[maybe_unused]] copier* copies,
                               [[maybe_unused]] packet_writer* ring) {
  if constexpr (Command::kind == command_kind::copy) {
    return [copies, to = place_of(command.to), from = place_of(command.from),
            rows = row_copy{command.to_layout(), command.from_layout()}] { copies->copy(to, from, rows); };
  } else if constexpr (Command::kind == command_kind::fill) {
    return [copies, to = place_of(command.to), value = command.value, rows = command.to.layout()] {
      copies->fill(to, std::as_bytes(std::span{&value, 1}), rows);
    };
  } else {
    static_assert(Command::kind == command_kind::call_native);
    return [ring, function = command.template bind<B>()]() mutable {
      const auto issue = [&function](hsa_queue_t* queue) {
        if constexpr (std::same_as<std::remove_cvref_t<decltype(function(queue))>, hsa_status_t>) {
          check(function(queue), "call_native");
        } else {
          static_cast<void>(function(queue));
        }
      };
      ring->lend(issue);
    };
  }
}

/// Moves what it needs out of a command for a queue of backend `B`.
template <class B, class Command>
[[nodiscard]] std::unique_ptr<step> step_of(Command& command, [[maybe_unused]] copier& copies,
                                            [[maybe_unused]] packet_writer& ring) {
  if constexpr (Command::kind == command_kind::call || Command::kind == command_kind::wait) {
    return make_host_step(command);
  } else {
    return make_step(command, [&] { return function_of<B>(command, &copies, &ring); });
  }
}

}  // namespace hawser::detail::hsa

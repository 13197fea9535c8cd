#pragma once

#include <type_traits>
#include <utility>

#include <hawser/base/detail/internals.hpp>
#include <hawser/queue/call_commands.hpp>
#include <hawser/queue/command_kind.hpp>
#include <hawser/queue/kernel_commands.hpp>
#include <hawser/queue/order_commands.hpp>
#include <hawser/queue/transfer_commands.hpp>
#include <hawser/sync/stopwatch.hpp>

/// What queues are given and interceptors see. Besides its own members, each command has `kind`, `name()`, `where()`
/// and `accesses()`.
///
/// A command borrows its compiled kernel and its label. One that a queue's member has built borrows its buffers too, so
/// it is valid only while it is being submitted. `bind<B>()` is for backends: it moves the function and its arguments
/// into a value that borrows nothing, with pointers for buffers.
namespace hawser::command {

/// Any other command, with the same kind and members, whose times go to `watch`.
template <any_command Command>
  requires(!timed_command<Command>)
struct timed : Command {
  /// The command, with its times going to the stopwatch.
  timed(Command command, const stopwatch& timer) : Command(std::move(command)), watch{timer} {}

  /// Copies it, with what it refers to.
  timed(const timed&) = default;

  /// Moves the command and its stopwatch.
  timed(timed&& other) noexcept(std::is_nothrow_move_constructible_v<Command>)
      : Command(static_cast<Command&&>(other)), watch{other.take_watch()} {}

  /// Replaces it with a copy of the other.
  timed& operator=(const timed&) = default;

  /// Replaces it with the other command and its stopwatch.
  timed& operator=(timed&&) = default;  // NOLINT(*-noexcept-move-*): it is if the command's is
  ~timed() = default;

  /// For backends: moves the stopwatch out, which unlike a copy is no atomic operation. `watch` must not be used again.
  [[nodiscard]] stopwatch take_watch() noexcept {
    return detail::internals::make<stopwatch>(std::move(detail::internals::state_of(watch)));
  }

  stopwatch watch;  ///< Gets the command's times.
};

}  // namespace hawser::command

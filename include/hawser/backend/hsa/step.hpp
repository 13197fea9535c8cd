#pragma once

#include <cstddef>
#include <exception>
#include <memory>
#include <optional>
#include <span>
#include <utility>

#include <hawser/argument.hpp>
#include <hawser/backend/hsa/copier.hpp>
#include <hawser/backend/hsa/packet_writer.hpp>
#include <hawser/backend/hsa/region.hpp>
#include <hawser/command.hpp>
#include <hawser/point.hpp>
#include <hawser/stopwatch.hpp>

namespace hawser::detail::hsa {

/// A command that no packet can express. The queue's thread runs it, while the GPU's ring is empty.
class step {
 public:
  step() = default;
  step(const step&) = delete;
  step& operator=(const step&) = delete;
  virtual ~step() = default;

  virtual void run(packet_writer& ring) = 0;

  point dependency;  ///< The step has not started while this is pending.
  std::optional<stopwatch> watch;
};

/// `make()` returns a function of a `packet_writer`.
template <class Make>
[[nodiscard]] std::unique_ptr<step> make_step_from(Make make) {
  struct made final : step {
    explicit made(Make& source) : function(source()) {}
    void run(packet_writer& ring) override { function(ring); }

    decltype(std::declval<Make&>()()) function;
  };
  return std::make_unique<made>(make);
}

/// Null for a buffer with no allocation.
template <class Argument>
[[nodiscard]] place place_of(const Argument& argument) noexcept {
  auto* const source = internals::state_of(argument);
  return source != nullptr ? source->memory().start() + argument.access().range.offset : place{};
}

/// Moves what it needs out of a command for a queue of backend `B`.
template <class B, class Command>
[[nodiscard]] auto function_of(Command& command, [[maybe_unused]] copier* copies) {
  if constexpr (Command::kind == command_kind::copy) {
    return [copies, to = place_of(command.to), from = place_of(command.from),
            size = command.to.size_bytes()](packet_writer&) { copies->copy(to, from, size); };
  } else if constexpr (Command::kind == command_kind::fill) {
    return [copies, to = place_of(command.to), value = command.value, size = command.to.size_bytes()](packet_writer&) {
      copies->fill(to, std::as_bytes(std::span{&value, 1}), size);
    };
  } else if constexpr (Command::kind == command_kind::call) {
    return [function = command.template bind<cpu_view>()](packet_writer&) mutable { function(); };
  } else if constexpr (Command::kind == command_kind::call_native) {
    return [function = command.template bind<B>()](packet_writer& ring) mutable { ring.lend(function); };
  } else {
    static_assert(Command::kind == command_kind::wait);
    return [target = command.target](packet_writer&) {
      if (const std::exception_ptr error = target.error()) std::rethrow_exception(error);
    };
  }
}

template <class B, class Command>
[[nodiscard]] std::unique_ptr<step> make_step(Command& command, copier& copies) {
  std::unique_ptr<step> made = make_step_from([&] { return function_of<B>(command, &copies); });
  if constexpr (Command::kind == command_kind::wait) made->dependency = std::move(command.target);
  if constexpr (is_timed<Command>) made->watch = command.watch;
  return made;
}

}  // namespace hawser::detail::hsa

#pragma once

#include <concepts>
#include <cstdint>
#include <source_location>
#include <span>
#include <string_view>
#include <tuple>

#include <hawser/queue/argument.hpp>

namespace hawser {

/// What a command does. More kinds may come, so give a `switch` over it a default.
enum class command_kind : std::uint8_t { launch, reduce, copy, fill, wait, signal, call, marker, call_native, replay };

namespace detail {

[[nodiscard]] constexpr const char* name_of(command_kind kind) noexcept {
  switch (kind) {
    case command_kind::launch: return "launch";
    case command_kind::reduce: return "reduce";
    case command_kind::copy: return "copy";
    case command_kind::fill: return "fill";
    case command_kind::wait: return "wait";
    case command_kind::signal: return "signal";
    case command_kind::call: return "call";
    case command_kind::marker: return "marker";
    case command_kind::call_native: return "call_native";
    case command_kind::replay: return "replay";
  }
  return "unknown";
}

}  // namespace detail

/// The enumerator's name.
[[nodiscard]] constexpr std::string_view to_string(command_kind kind) noexcept { return detail::name_of(kind); }

/// One of the types in `hawser::command`.
template <class C>
concept any_command = std::move_constructible<C> && requires(const C& command) {
  { C::kind } -> std::same_as<const command_kind&>;
  { command.name() } -> std::same_as<std::string_view>;
  { command.where() } -> std::same_as<std::source_location>;
  { command.accesses() } -> std::convertible_to<std::span<const buffer_access>>;
  command.operands();
};

/// A command whose times go to its `watch`.
template <class C>
concept timed_command = requires(const C& command) { command.watch; };

/// A `launch` of a compiled kernel on a `grid`, not of a functor on a `range`.
template <class C>
concept grid_command = requires(const C& command) { command.grid; };

/// A `launch` of a functor on `tiles`.
template <class C>
concept tile_command = requires(const C& command) { command.tile; };

/// A `call` that `call_device` has made.
template <class C>
concept device_command = C::drives_a_device;

/// A `copy` or a `fill` that has a view.
template <class C>
concept view_command = (C::kind == command_kind::copy && decltype(C::from)::rank + decltype(C::to)::rank != 2) ||
                       (C::kind == command_kind::fill && decltype(C::to)::rank != 1);

/// Calls `visit` with each buffer argument of a command, in order.
template <any_command Command, std::move_constructible Visit>
[[gnu::always_inline]] inline void for_each_buffer(const Command& command, Visit visit) {
  const auto visit_if_buffer = [&]<class Operand>([[maybe_unused]] const Operand& operand) {
    if constexpr (detail::is_buffer_argument<Operand>) visit(operand);
  };
  std::apply([&](const auto&... operands) { (visit_if_buffer(operands), ...); }, command.operands());
}

}  // namespace hawser

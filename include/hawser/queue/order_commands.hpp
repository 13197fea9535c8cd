#pragma once

#include <cstdint>
#include <source_location>
#include <string_view>
#include <utility>

#include <hawser/base/detail/internals.hpp>
#include <hawser/queue/command_kind.hpp>
#include <hawser/queue/detail/command_base.hpp>
#include <hawser/sync/point.hpp>
#include <hawser/sync/signal.hpp>

namespace hawser::command {

/// Holds later commands back until `target` is reached, and fails if it does.
struct wait : detail::command_base<wait, command_kind::wait> {
  /// Holds later commands back until the point is reached.
  explicit wait(point dependency, std::source_location where = std::source_location::current())
      : command_base{where}, target{std::move(dependency)} {
    detail::refuse_if_moved(view_of(target));
  }

  point target;  ///< The point to wait for.
};

/// Advances `target` to `value`, or fails it if the queue fails first. To a backend it is a command that does nothing.
struct signal : detail::command_base<signal, command_kind::signal> {
  /// Advances the signal to that value, once earlier commands have ended.
  signal(hawser::signal timeline, std::uint64_t level, std::source_location where = std::source_location::current())
      : command_base{where}, target{std::move(timeline)}, value{level} {
    detail::internals::admit(target, "queue::signal");
  }

  hawser::signal target;  ///< The signal to advance.
  std::uint64_t value;    ///< Its new value.
};

/// Does nothing, but has a point and a label.
struct marker : detail::command_base<marker, command_kind::marker> {
  /// A command that does nothing, with a label that it borrows.
  explicit marker(std::string_view text = {}, std::source_location where = std::source_location::current()) noexcept
      : command_base{where}, label{text} {}

  /// The label.
  [[nodiscard]] std::string_view name() const noexcept { return label; }

  std::string_view label;  ///< The label, which is borrowed from the submitter.
};

}  // namespace hawser::command

#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <ostream>
#include <string>
#include <utility>

#include <hawser/base/detail/text.hpp>
#include <hawser/queue/argument.hpp>
#include <hawser/queue/command_kind.hpp>

namespace hawser {

/// Writes a line for each command before passing it on, such as
///
///     #1 launch scale range=1024 in=4096B@0 out=4096B@0 at app.cpp:14
///
/// Each line is flushed, so the log is whole up to a crash. The stream must outlive the queue.
class logging_interceptor {
 public:
  /// Writes to the stream, which must outlive the proxy.
  explicit logging_interceptor(std::ostream& log) noexcept : log_{&log} {}

  /// Writes one line for the command, and passes it on.
  template <any_command Command, std::invocable<Command> Next>
  void operator()(Command command, Next next) {
    std::string line = detail::concat("#", ++count_, " ", to_string(Command::kind));
    if (!command.name().empty() && command.name() != to_string(Command::kind)) append_name(line, command.name());
    if constexpr (requires { command.range; }) {
      line += " range=" + product(command.range.extents());
      if constexpr (tile_command<Command>) line += " tile=" + product(command.tile.extents());
    } else if constexpr (requires { command.grid; }) {
      line += detail::concat(" blocks=", product(command.grid.blocks()), " threads=", product(command.grid.threads()));
    } else if constexpr (Command::kind == command_kind::replay) {
      line += detail::concat(" steps=", command.steps().size());
    } else if constexpr (Command::kind == command_kind::wait) {
      line += detail::concat(" for=", command.target.value());
    } else if constexpr (Command::kind == command_kind::signal) {
      line += detail::concat(" to=", command.value);
    }
    for (const buffer_access& each : command.accesses()) {
      line += detail::concat(" ", label(each.mode), "=", each.range.size, "B@", each.range.offset);
    }
    if (command.where().line() != 0) {
      line += detail::concat(" at ", command.where().file_name(), ":", command.where().line());
    }
    *log_ << line + '\n' << std::flush;
    next(std::move(command));
  }

 private:
  static std::string product(const auto& sizes) {
    std::string text;
    for (const std::size_t each : sizes) text += detail::concat(text.empty() ? "" : "x", each);
    return text;
  }

  static const char* label(access_mode mode) noexcept {
    if (mode == access_mode::read_write) return "inout";
    return mode == access_mode::read ? "in" : "out";
  }

  /// Control characters become `?`, so that a label cannot break the line.
  static void append_name(std::string& line, std::string_view name) {
    line += ' ';
    for (const char each : name) line += static_cast<unsigned char>(each) < ' ' ? '?' : each;
  }

  std::ostream* log_;
  std::uint64_t count_ = 0;
};

}  // namespace hawser

#pragma once

#include <array>
#include <cstddef>
#include <source_location>
#include <string_view>
#include <tuple>
#include <type_traits>

#include <hawser/base/call_site.hpp>
#include <hawser/base/error.hpp>
#include <hawser/queue/argument.hpp>
#include <hawser/queue/command_kind.hpp>

namespace hawser::detail {

/// A list of a command's operand types, to compute with.
template <class Command>
using operands_of = std::remove_cvref_t<decltype(std::declval<const Command&>().operands())>;

/// A forwarded command in a form that may be moved from: an rvalue itself, or a copy of an lvalue.
template <class Forwarded>
using owned = std::conditional_t<std::same_as<Forwarded, std::remove_cvref_t<Forwarded>>, Forwarded&&,
                                 std::remove_cvref_t<Forwarded>>;

[[noreturn]] inline void refuse_moved_buffer(std::source_location where) {
  throw_error(errc::invalid_argument, "queue: the buffer at ", line_of(where), " was moved from");
}

/// What all commands have in common. `Buffers` is how many of the operands are buffers.
template <class Command, command_kind Kind, std::size_t Buffers = 0>
class command_base {
 public:
  static constexpr command_kind kind = Kind;

  /// A functor's type, a marker's label, or else the kind.
  [[nodiscard]] std::string_view name() const noexcept { return to_string(Kind); }

  /// The line that issued the command.
  [[nodiscard]] std::source_location where() const noexcept { return where_; }

  /// The buffers that it touches, in the order of its arguments.
  [[nodiscard]] std::array<buffer_access, Buffers> accesses() const noexcept {
    std::array<buffer_access, Buffers> all{};
    buffer_access* next = all.data();
    for_each_buffer(static_cast<const Command&>(*this), [&next](const auto& operand) { *next++ = operand.access(); });
    return all;
  }

  /// A tuple of the arguments that are, or could be, buffers.
  [[nodiscard]] std::tuple<> operands() const noexcept { return {}; }

 private:
  friend Command;

  explicit command_base(std::source_location where) noexcept : where_{where} {}

  std::source_location where_;
};

/// A function would get a null pointer for a buffer that was moved from, and nothing to tell it that that is empty.
template <class Command>
[[gnu::always_inline]] inline void refuse_moved_buffers(const Command& command) {
  for_each_buffer(command, [](const auto& each) {
    if (internals::state_of(each) == nullptr && each.access().range.offset == offset_after_a_move) [[unlikely]]
      refuse_moved_buffer(each.access().where);
  });
}

template <class... Args>
inline constexpr std::size_t count_buffers = (std::size_t{0} + ... + (is_buffer_argument<Args> ? 1 : 0));

}  // namespace hawser::detail

#pragma once

#include <array>
#include <cstddef>
#include <source_location>
#include <span>
#include <tuple>
#include <utility>

#include <hawser/base/detail/internals.hpp>
#include <hawser/device/concepts.hpp>
#include <hawser/memory/detail/ordered_memory.hpp>
#include <hawser/queue/argument.hpp>
#include <hawser/queue/command_kind.hpp>
#include <hawser/queue/detail/command_base.hpp>

namespace hawser::detail {

/// What a command says that it does to one buffer.
struct declared_access {
  [[nodiscard]] bool writes() const noexcept { return mode != access_mode::read; }

  ordered_memory* memory = nullptr;  ///< Null if it has no allocation.
  byte_range range;
  access_mode mode = access_mode::read;
  std::source_location where;

  // Only while its record is locked.
  declared_access* next_locked = nullptr;
  marked_span* own_span = nullptr;  ///< The span of exactly these bytes, if there is one.
};

/// A `reduce` writes only the first element of its result, which is its first operand.
template <class Command, bool IsFirst, class Operand, class Visit>
[[gnu::always_inline]] inline void visit_access([[maybe_unused]] const Operand& operand, Visit& visit) noexcept {
  if constexpr (is_buffer_argument<Operand>) {
    constexpr bool is_result = IsFirst && Command::kind == command_kind::reduce;
    auto* const source = internals::state_of(operand);
    visit({.memory = source != nullptr ? &source->whole() : nullptr,
           .range = {operand.access().range.offset,
                     is_result ? sizeof(typename Operand::value_type) : operand.access().range.size},
           .mode = is_result ? access_mode::write : Operand::mode,
           .where = operand.access().where});
  }
}

template <class Command, class Visit, std::size_t... Index>
[[gnu::always_inline]] inline void visit_accesses(const Command& command, [[maybe_unused]] Visit& visit,
                                                  std::index_sequence<Index...> /*indices*/) noexcept {
  [[maybe_unused]] const auto& operands = command.operands();
  (visit_access < Command, Index == 0 > (std::get<Index>(operands), visit), ...);
}

/// Calls `visit(declared_access)` for each buffer of a command. It is on every launch's path, and so is unrolled.
template <class Command, class Visit>
[[gnu::always_inline]] inline void for_each_access(const Command& command, Visit visit) noexcept {
  visit_accesses(command, visit, std::make_index_sequence<std::tuple_size_v<operands_of<Command>>>{});
}

/// Moves the accesses that belong in a record to the front, and returns those.
[[nodiscard]] inline std::span<declared_access> recorded(std::span<declared_access> all) noexcept {
  std::size_t count = 0;
  for (const declared_access& each : all) {
    if (each.range.size == 0 || each.memory->is_inherited()) continue;
    if (&all[count++] != &each) all[count - 1] = each;
  }
  return all.first(count);
}

template <class Command>
[[nodiscard]] auto declared_accesses(const Command& command) noexcept {
  std::array<declared_access, std::tuple_size_v<decltype(command.accesses())>> all{};
  for_each_access(command, [next = all.data()](const declared_access& each) mutable { *next++ = each; });
  return all;
}

}  // namespace hawser::detail

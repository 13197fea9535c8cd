#pragma once

#include <array>
#include <concepts>
#include <cstdint>
#include <source_location>
#include <tuple>
#include <utility>

#include <hawser/base/detail/address.hpp>
#include <hawser/base/error.hpp>
#include <hawser/memory/detail/row_copy.hpp>
#include <hawser/memory/range.hpp>
#include <hawser/queue/argument.hpp>
#include <hawser/queue/command_kind.hpp>
#include <hawser/queue/detail/command_base.hpp>

namespace hawser::command {

/// Copies between buffers of equal size, or views of equal extent, that do not overlap. Beside a view, a buffer stands
/// for its rows with no gaps.
template <input_argument From, output_argument To>
  requires detail::copies_to<From, To>
struct copy : detail::command_base<copy<From, To>, command_kind::copy, 2> {
  /// A copy between equal sizes that do not overlap.
  copy(From source, To target, std::source_location where = std::source_location::current())
      : copy::command_base{where}, from{std::move(source)}, to{std::move(target)} {
    if constexpr (From::rank != 1 && To::rank != 1) refuse_other_extent();
    if (from.size() != to.size()) {
      detail::throw_error(errc::invalid_argument, "copy: the source has ", from.size(), " elements and the target ",
                          to.size(), "; slice the larger one");
    }
    if constexpr (std::same_as<typename From::backend_type, typename To::backend_type>) refuse_overlap();
  }

  /// The source and the target as a tuple, for `for_each_buffer`.
  [[nodiscard]] std::tuple<const From&, const To&> operands() const noexcept { return {from, to}; }

  /// How the source's bytes lie in rows, which are as long and as many as the target's.
  [[nodiscard]] row_layout from_layout() const noexcept {
    return From::rank == 1 ? to.layout().packed() : from.layout();
  }

  /// How the target's bytes lie in rows.
  [[nodiscard]] row_layout to_layout() const noexcept { return To::rank == 1 ? from.layout().packed() : to.layout(); }

  From from;  ///< The source.
  To to;      ///< The target.

 private:
  void refuse_other_extent() const {
    const auto extent_of = [](const row_layout& side) {
      return std::array{side.row_bytes / sizeof(typename To::value_type), side.rows, side.planes};
    };
    const std::array source = extent_of(from.layout());
    const std::array target = extent_of(to.layout());
    if (source == target) return;
    detail::throw_error(errc::invalid_argument, "copy: the source has ",
                        detail::text_of_sizes({source.data(), To::rank}), " elements and the target ",
                        detail::text_of_sizes({target.data(), To::rank}), "; crop the larger one");
  }

  /// Compares addresses, since two borrowed allocations can be the same memory.
  void refuse_overlap() const {
    const std::uint64_t a = detail::address_of(from.template pointer_for<typename From::backend_type>());
    const std::uint64_t b = detail::address_of(to.template pointer_for<typename To::backend_type>());
    const std::uint64_t apart = a < b ? b - a : a - b;
    if constexpr (From::rank == 1 && To::rank == 1) {
      if (apart >= to.size_bytes()) return;
    } else if (!detail::row_copy{to_layout(), from_layout()}.overlaps(b, a)) {
      return;
    }
    detail::throw_error(errc::invalid_argument, "copy: the source and the target overlap, being ", to.size_bytes(),
                        " bytes long and ", apart, " apart; copy through a third buffer");
  }
};

/// Sets every element to `value`.
template <output_argument To>
struct fill : detail::command_base<fill<To>, command_kind::fill, 1> {
  using value_type = typename To::value_type;  ///< The type of the elements.

  /// Sets every element of the target to the pattern.
  fill(To target, const value_type& pattern, std::source_location where = std::source_location::current()) noexcept
      : fill::command_base{where}, to{std::move(target)}, value(pattern) {}

  /// The target as a tuple, for `for_each_buffer`.
  [[nodiscard]] std::tuple<const To&> operands() const noexcept { return {to}; }

  To to;             ///< The target.
  value_type value;  ///< What each element becomes.
};

}  // namespace hawser::command

#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <type_traits>
#include <utility>

#include <hawser/base/error.hpp>

// A kernel may take an index as any type of number. Braces refuse a conversion that narrows, and deduce nothing, so
// they find what a parameter can hold without instantiating a generic kernel for another type.

namespace hawser::detail {

template <class F, class Before, class After, class... Args>
struct index_parameter;

/// One index of a kernel, which has those of `Before` and `After` around it, and then `Args`.
template <class F, std::size_t... Before, std::size_t... After, class... Args>
struct index_parameter<F, std::index_sequence<Before...>, std::index_sequence<After...>, Args...> {
  template <class Number>
  static auto holds(Number number)
      -> decltype(static_cast<void>(std::declval<const F&>()(Before..., {number}, After...,
                                                             std::declval<const Args&>()...)),
                  std::true_type{});

  template <class Number>
  static std::false_type holds(...);

  /// How many bits it has, going by the first of these types that it holds. A generic one holds none.
  template <class Number, class... Narrower>
  static constexpr int bits() noexcept {
    if constexpr (decltype(holds<Number>(Number{}))::value) {
      return std::numeric_limits<Number>::digits;
    } else if constexpr (sizeof...(Narrower) != 0) {
      return bits<Narrower...>();
    } else {
      return std::numeric_limits<std::size_t>::digits;
    }
  }
};

template <class Parameter>
constexpr void check_index(const char* call, std::size_t extent, std::size_t axis) {
  constexpr int bits = Parameter::template bits<std::size_t, std::int64_t, std::uint32_t, std::int32_t, std::uint16_t,
                                                std::int16_t, std::uint8_t, std::int8_t, double, float>();
  if constexpr (bits < std::numeric_limits<std::size_t>::digits) {
    if (extent > std::size_t{1} << bits) {
      throw_error(errc::invalid_argument, call, ": the range has ", extent, " indices along axis ", axis,
                  ", but the kernel's parameter for them holds only ", std::size_t{1} << bits,
                  "; make it a std::size_t");
    }
  }
}

/// Throws `errc::invalid_argument` if an index would not fit the kernel's parameter for it.
template <class F, class... Args, std::size_t Rank>
constexpr void check_indices(const char* call, const std::array<std::size_t, Rank>& extents) {
  using std::make_index_sequence;
  check_index<index_parameter<F, make_index_sequence<0>, make_index_sequence<Rank - 1>, Args...>>(call, extents[0], 0);
  if constexpr (Rank > 1)
    check_index<index_parameter<F, make_index_sequence<1>, make_index_sequence<Rank - 2>, Args...>>(call, extents[1],
                                                                                                    1);
  if constexpr (Rank > 2)
    check_index<index_parameter<F, make_index_sequence<2>, make_index_sequence<0>, Args...>>(call, extents[2], 2);
}

}  // namespace hawser::detail

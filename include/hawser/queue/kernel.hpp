#pragma once

#include <concepts>
#include <cstddef>
#include <functional>
#include <stop_token>
#include <string_view>
#include <type_traits>
#include <utility>

#include <hawser/kernel/tile.hpp>
#include <hawser/queue/argument.hpp>
#include <hawser/queue/detail/bound_tile.hpp>
#include <hawser/queue/detail/device_call.hpp>

namespace hawser {
namespace detail {

/// The result of calling a const `F` with `Rank` indices and then the arguments.
template <class F, class... Args, std::size_t... Axis>
auto call_kernel(std::index_sequence<Axis...>)
    -> decltype(std::declval<const F&>()(Axis..., std::declval<const lowered<Args>&>()...));

template <class F, std::size_t Rank, class... Args>
using kernel_result = decltype(detail::call_kernel<F, Args...>(std::make_index_sequence<Rank>{}));

template <class Op, template <class> class... Families>
inline constexpr bool is_one_of = false;
template <class T, template <class> class Op, template <class> class... Families>
inline constexpr bool is_one_of<Op<T>, Families...> = (std::same_as<Op<T>, Families<T>> || ...);

template <class Op>
inline constexpr bool is_standard_op =
    is_one_of<Op, std::plus, std::multiplies, std::bit_and, std::bit_or, std::bit_xor>;

}  // namespace detail

/// A functor that `launch` can call, as const, with `Rank` indices and then the arguments.
template <class F, std::size_t Rank, class... Args>
concept kernel = std::move_constructible<F> && requires { typename detail::kernel_result<F, Rank, Args...>; };

/// A functor that `launch` can call, as const, with a `tile` and then the arguments.
template <class F, std::size_t Rank, class... Args>
concept tile_kernel = std::move_constructible<F> && requires(const F& function, const tile<Rank>& which) {
  function(which, detail::in_tile<true>(std::declval<const detail::lowered<Args>&>(), nullptr)...);
};

/// A kernel that gives `reduce` a `T` for each index.
template <class F, class T, std::size_t Rank, class... Args>
concept term_kernel = kernel<F, Rank, Args...> && std::convertible_to<detail::kernel_result<F, Rank, Args...>, T>;

/// What `reduce` combines two `T` with. It must be associative.
template <class Op, class T>
concept reduction = std::move_constructible<Op> && requires(const Op& op, const T& value) {
  { op(value, value) } -> std::convertible_to<T>;
};

/// An operation whose operands, if they are numbers, `reduce` may swap for speed: a standard one, or one that declares
/// `static constexpr bool commutative = true`.
template <class Op>
concept commutative = detail::is_standard_op<Op> || Op::commutative;

/// What a `grid` launch runs: a `__global__` function, or a backend's object for a kernel that it has loaded.
template <class K>
concept compiled_kernel = std::is_function_v<K> || requires(const K& loaded) {
  { loaded.name() } noexcept -> std::same_as<std::string_view>;
};

namespace detail {

template <class F, class... Args>
concept takes_a_stop_token =
    !std::invocable<F, lowered<Args>...> && std::invocable<F, std::stop_token, lowered<Args>...>;

}  // namespace detail

/// A function that `call` can run once with the arguments, which it gets as rvalues. It may take a `std::stop_token`
/// first.
template <class F, class... Args>
concept host_function = std::move_constructible<F> &&
                        (std::invocable<F, detail::lowered<Args>...> || detail::takes_a_stop_token<F, Args...>);

/// A function that `call_device` can run once with a `device_range` for each buffer, and the other arguments as
/// rvalues. It may take a `std::stop_token` first, and returns a `point` or nothing.
template <class F, class... Args>
concept device_function =
    std::move_constructible<F> && (detail::starts_a_device<F, detail::for_device<Args>...> ||
                                   detail::starts_a_device<F, std::stop_token, detail::for_device<Args>...>);

}  // namespace hawser

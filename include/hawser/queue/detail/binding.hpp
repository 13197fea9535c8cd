#pragma once

#include <concepts>
#include <functional>
#include <tuple>
#include <utility>

#include <hawser/os/signal_mask.hpp>
#include <hawser/os/thread_role.hpp>
#include <hawser/queue/argument.hpp>
#include <hawser/queue/detail/bound_kernel.hpp>

// Moves a command's function and arguments into a value that borrows nothing.

namespace hawser::detail {

template <class Viewer, class F, class... Args>
[[nodiscard]] bound_kernel<F, lowered<Args>...> bind_kernel(F& function, std::tuple<Args...>& arguments) {
  return std::apply(
      [&function](Args&... each) {
        return bound_kernel<F, lowered<Args>...>{{{detail::lower<Viewer>(each)}..., std::move(function)}};
      },
      arguments);
}

/// A function and its arguments, to call once.
template <class F, class... Values>
struct bound_function {
  template <class... Leading>
  decltype(auto) invoke(Leading... leading) {
    return std::apply(
        [&](Values&... each) -> decltype(auto) {
          return std::invoke(std::move(function), leading..., std::move(each)...);
        },
        values);
  }

  F function;
  [[no_unique_address]] std::tuple<Values...> values;
};

template <class Viewer, class F, class... Args>
[[nodiscard]] bound_function<F, lowered<Args>...> bind_function(F& function, std::tuple<Args...>& arguments) {
  return std::apply(
      [&function](Args&... each) {
        return bound_function<F, lowered<Args>...>{std::move(function),
                                                   std::tuple<lowered<Args>...>(detail::lower<Viewer>(each)...)};
      },
      arguments);
}

struct no_stop_token {};

/// What a `call` becomes. Its guards wait only for what was submitted before it. It has its submitter's signal mask,
/// which a process that it starts inherits.
template <class Bound, class Token>
struct bound_call {
  void operator()() {
    const role_scope role{{.is = thread_role::kind::call, .call = stamp}};
    const signal_mask::scope mask{blocked};
    if constexpr (std::same_as<Token, no_stop_token>) {
      static_cast<void>(bound.invoke());
    } else {
      static_cast<void>(bound.invoke(token));
    }
  }

  Bound bound;
  access_stamp stamp;
  signal_mask blocked;
  [[no_unique_address]] Token token;
};

/// What a `call_native` becomes. It returns the function's result, and its guards wait for nothing.
template <class Bound>
struct bound_native_call {
  template <class Stream>
  decltype(auto) operator()(Stream stream) {
    const role_scope role{{.is = thread_role::kind::backend}};
    return bound.invoke(stream);
  }

  Bound bound;
};

}  // namespace hawser::detail

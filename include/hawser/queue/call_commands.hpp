#pragma once

#include <concepts>
#include <source_location>
#include <stop_token>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>

#include <hawser/base/detail/internals.hpp>
#include <hawser/base/detail/text.hpp>
#include <hawser/os/signal_mask.hpp>
#include <hawser/queue/argument.hpp>
#include <hawser/queue/command_kind.hpp>
#include <hawser/queue/detail/binding.hpp>
#include <hawser/queue/detail/command_base.hpp>
#include <hawser/queue/detail/device_call.hpp>
#include <hawser/queue/kernel.hpp>
#include <hawser/sync/detail/ledger.hpp>

namespace hawser::command {

/// Runs `function(arguments...)` on one of the library's threads, and destroys both there. A function that takes a
/// `std::stop_token` first is asked to stop when the queue is cancelled. A `call_device` is one too.
template <std::move_constructible F, std::move_constructible... Args>
  requires host_function<F, Args...> || detail::is_device_driver<F>
struct call : detail::command_base<call<F, Args...>, command_kind::call, detail::count_buffers<Args...>> {
  /// Whether it is a `call_device`, so that its accesses are not the CPU's.
  static constexpr bool drives_a_device = detail::is_device_driver<F>;

  /// A call of a function that takes no buffer.
  explicit call(std::type_identity_t<F> host_function, std::source_location where = std::source_location::current())
    requires(sizeof...(Args) == 0)
      : call::command_base{where}, function(std::move(host_function)) {}

  /// A call with arguments. Its `where()` is that of the first buffer, and empty if there is none.
  explicit call(std::type_identity_t<F> host_function, Args... args)
    requires(sizeof...(Args) != 0)
      : call::command_base{std::source_location{}}, function(std::move(host_function)), arguments{std::move(args)...} {
    detail::refuse_moved_buffers(*this);
    if constexpr (detail::count_buffers<Args...> != 0) this->where_ = this->accesses().front().where;
  }

  /// The function's type.
  [[nodiscard]] std::string_view name() const noexcept {
    if constexpr (drives_a_device) {
      return detail::type_name<decltype(function.function)>();
    } else {
      return detail::type_name<F>();
    }
  }

  /// The arguments as a tuple, which `for_each_buffer` searches for buffers.
  [[nodiscard]] const std::tuple<Args...>& operands() const noexcept { return arguments; }

  /// For backends: moves the function and its arguments into one object, which borrows nothing.
  template <viewer Viewer>
  [[nodiscard]] std::invocable auto bind() {
    if constexpr (drives_a_device) {
      using bound = detail::bound_device_call<decltype(function.function), Args...>;
      return detail::bound_call<bound, token>{bound{function.function, arguments, *queue_, this->where()}, stamp_,
                                              blocked_, std::move(token_)};
    } else {
      return detail::bound_call<detail::bound_function<F, detail::lowered<Args>...>, token>{
          detail::bind_function<Viewer>(function, arguments), stamp_, blocked_, std::move(token_)};
    }
  }

  F function;                     ///< What is called on the host.
  std::tuple<Args...> arguments;  ///< The arguments, as they were submitted.

 private:
  friend detail::internals;

  using token = std::conditional_t<drives_a_device || detail::takes_a_stop_token<F, Args...>, std::stop_token,
                                   detail::no_stop_token>;

  void prepare(detail::access_stamp stamp, detail::ledger& queue) {
    stamp_ = stamp;
    queue_ = &queue;
    if constexpr (std::same_as<token, std::stop_token>) token_ = queue.stop_token();
  }

  detail::access_stamp stamp_;
  detail::ledger* queue_ = nullptr;
  detail::signal_mask blocked_ = detail::signal_mask::of_this_thread();
  [[no_unique_address]] token token_;
};

/// Deduces a call with no arguments.
template <class F>
call(F, std::source_location) -> call<F>;

/// Deduces a call with arguments.
template <class F, class... Args>
call(F, Args...) -> call<F, Args...>;

/// Runs `function(stream, arguments...)` in the queue's order, to issue work through the backend's own API.
template <std::move_constructible F, kernel_argument... Args>
struct call_native
    : detail::command_base<call_native<F, Args...>, command_kind::call_native, detail::count_buffers<Args...>> {
  /// A native call with arguments. Its `where()` is that of the first buffer, and empty if there is none.
  explicit call_native(F issuer, Args... args)
      : call_native::command_base{std::source_location{}}, function(std::move(issuer)), arguments{std::move(args)...} {
    detail::refuse_moved_buffers(*this);
    if constexpr (detail::count_buffers<Args...> != 0) this->where_ = this->accesses().front().where;
  }

  /// The function's type.
  [[nodiscard]] std::string_view name() const noexcept { return detail::type_name<F>(); }

  /// The arguments as a tuple, which `for_each_buffer` searches for buffers.
  [[nodiscard]] const std::tuple<Args...>& operands() const noexcept { return arguments; }

  /// For backends: moves the function and its arguments into one object, which takes the stream.
  template <device_backend B>
  [[nodiscard]] std::invocable<typename B::native_stream> auto bind() {
    return detail::bound_native_call<detail::bound_function<F, detail::lowered<Args>...>>{
        detail::bind_function<B>(function, arguments)};
  }

  F function;                     ///< What is called with the stream.
  std::tuple<Args...> arguments;  ///< The arguments, as they were submitted.
};

}  // namespace hawser::command

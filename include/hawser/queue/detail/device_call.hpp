#pragma once

#include <array>
#include <concepts>
#include <cstddef>
#include <exception>
#include <source_location>
#include <stop_token>
#include <tuple>
#include <type_traits>
#include <utility>

#include <hawser/base/detail/cpu.hpp>
#include <hawser/memory/detail/cache_syncs.hpp>
#include <hawser/memory/device_range.hpp>
#include <hawser/queue/argument.hpp>
#include <hawser/queue/detail/binding.hpp>
#include <hawser/sync/detail/blocking.hpp>
#include <hawser/sync/detail/ledger.hpp>
#include <hawser/sync/point.hpp>

// A `call_device` is a `call` with another binding, so that every backend's stream takes it.

namespace hawser::detail {

/// Marks the function of a `call` as one that drives a device.
template <class F>
struct drives_device {
  F function;
};

template <class F>
inline constexpr bool is_device_driver = false;
template <class F>
inline constexpr bool is_device_driver<drives_device<F>> = true;

/// What such a function receives for an argument of type `T`.
template <class T>
using for_device = std::conditional_t<is_buffer_argument<T>, device_range, T>;

template <class F, class... Values>
concept starts_a_device = std::invocable<F, Values...> && (std::is_void_v<std::invoke_result_t<F, Values...>> ||
                                                           std::same_as<std::invoke_result_t<F, Values...>, point>);

/// Blocks until the point is reached, and throws if it fails or the queue stops first.
[[gnu::noinline]] inline void await_device(ledger& queue, const point& finished, std::source_location where) {
  const point_view target = view_of(finished);
  refuse_if_moved(target);
  if (target.needs_this_thread()) refuse_self_wait();
  const wait_site site{.from = {"call_device", where}};
  block_until(
      std::array{target, point_view{&queue.timeline(), unreachable}},
      [&] { return !target.pending() || queue.stopped(); }, never, &site);
  const role_scope passing_on{{.is = thread_role::kind::backend}};  // the program has not seen a failure yet
  if (const std::exception_ptr failure = finished.error()) std::rethrow_exception(failure);
  if (finished.status() == wait_status::reached) return;
  throw_error(errc::cancelled, "the queue was cancelled while the ", text_of(site.from), " waited for its device");
}

/// A function that drives a device and its arguments, to call once between the device's syncs.
template <class F, class... Args>
class bound_device_call {
 public:
  bound_device_call(F& function, std::tuple<Args...>& arguments, ledger& queue, std::source_location where)
      : bound_{std::apply(
            [&](Args&... each) {
              return bound_function<F, for_device<Args>...>{std::move(function),
                                                            std::tuple<for_device<Args>...>(value_of(each)...)};
            },
            arguments)},
        operands_{std::apply([](const Args&... each) { return operands{operand_of(each)...}; }, arguments)},
        queue_{&queue},
        where_{where} {}

  void invoke(const std::stop_token& token) {
    std::array<synced_use, sizeof...(Args)> uses{};
    for (std::size_t i = 0; i != uses.size(); ++i) uses[i].begin(operands_[i].syncs, operands_[i].use);
    device_barrier();
    if constexpr (starts_a_device<F, for_device<Args>...>) {
      drive();
    } else {
      drive(token);
    }
    device_barrier();
    for (synced_use& each : uses) each.end();
  }

 private:
  struct operand {
    cache_syncs* syncs = nullptr;
    memory_use use;
  };

  using operands = std::array<operand, sizeof...(Args)>;

  template <class T>
  [[nodiscard]] static for_device<T> value_of(T& argument) {
    if constexpr (is_buffer_argument<T>) {
      return device_range_of(internals::state_of(argument), argument.access().range, argument.layout());
    } else {
      return std::move(argument);
    }
  }

  template <class T>
  [[nodiscard]] static operand operand_of([[maybe_unused]] const T& argument) noexcept {
    if constexpr (is_buffer_argument<T>) {
      auto* const source = internals::state_of(argument);
      const call_site from{"call_device", argument.access().where, argument.layout().has_gaps()};
      return {source != nullptr ? source->syncs() : nullptr,
              {argument.access().range, T::mode, from, accessor::device}};
    } else {
      return {};
    }
  }

  template <class... Token>
  void drive(const Token&... token) {
    if constexpr (std::is_void_v<decltype(bound_.invoke(token...))>) {
      bound_.invoke(token...);
    } else {
      await_device(*queue_, bound_.invoke(token...), where_);
    }
  }

  bound_function<F, for_device<Args>...> bound_;
  operands operands_;
  ledger* queue_;
  std::source_location where_;
};

}  // namespace hawser::detail

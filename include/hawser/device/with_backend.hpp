#pragma once

#include <concepts>
#include <exception>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>

#include <hawser/base/error.hpp>
#include <hawser/device/device.hpp>

namespace hawser {

/// A function that takes a device of each listed backend, with results of a common type.
template <class F, class... Backends>
concept device_visitor = (std::invocable<F&, device<Backends>&> && ...) &&
                         requires { typename std::common_type_t<std::invoke_result_t<F&, device<Backends>&>...>; };

namespace detail {

template <class F, class... Backends>
using visit_result = std::common_type_t<std::invoke_result_t<F&, device<Backends>&>...>;

/// Opens `B`'s first device, or adds the reason why not to `refusals`.
template <class B>
std::optional<device<B>> try_open(std::optional<std::string_view> wanted, std::string& refusals) {
  std::string reason = "not asked for";
  try {
    if (!wanted || *wanted == B::name) return device<B>{};
  } catch (const std::exception& refusal) {
    reason = refusal.what();
  }
  refusals += concat(refusals.empty() ? "" : "; ", B::name, " [", reason, "]");
  return std::nullopt;
}

template <class Result, class B, class... Rest, class F>
Result visit_first(std::optional<std::string_view> wanted, F& visitor, std::string refusals = {}) {
  if (std::optional<device<B>> opened = try_open<B>(wanted, refusals)) return visitor(*opened);
  if constexpr (sizeof...(Rest) != 0) {
    return visit_first<Result, Rest...>(wanted, visitor, std::move(refusals));
  } else {
    throw_error(errc::no_device, "with_backend: no usable backend", wanted ? concat(" is named \"", *wanted, "\"") : "",
                ": ", refusals);
  }
}

}  // namespace detail

/// Calls `visitor` with a device of the first listed backend that can open one, and returns its result.
///
/// Throws `errc::no_device`, with each backend's reason, if none can. What `visitor` throws passes through.
template <device_backend First, device_backend... Rest, device_visitor<First, Rest...> F>
detail::visit_result<F, First, Rest...> with_backend(F&& visitor) {
  return detail::visit_first<detail::visit_result<F, First, Rest...>, First, Rest...>(std::nullopt, visitor);
}

/// Calls `visitor` with a device of the listed backend whose `name` this is, and returns its result.
template <device_backend First, device_backend... Rest, device_visitor<First, Rest...> F>
detail::visit_result<F, First, Rest...> with_backend(std::string_view name, F&& visitor) {
  return detail::visit_first<detail::visit_result<F, First, Rest...>, First, Rest...>(name, visitor);
}

}  // namespace hawser

#pragma once

#include <cstddef>
#include <utility>

#include <hawser/config.hpp>

namespace hawser::detail {

template <std::size_t Index, class T>
struct bound_value {
  T value;
};

template <class F, class Sequence, class... Args>
struct bound_kernel_of;

/// A functor and its arguments, which needs only the indices.
///
/// Unlike a tuple or a lambda it is trivially copyable whenever its parts are, and device code can call it.
template <class F, std::size_t... Index, class... Args>
struct bound_kernel_of<F, std::index_sequence<Index...>, Args...> : bound_value<Index, Args>... {
  [[no_unique_address]] F function;

  /// The functor may be for the host alone.
#ifdef __NVCC__
#pragma nv_exec_check_disable
#endif
  template <class... Indices>
  HAWSER_FN decltype(auto) operator()(Indices... indices) const {
    return function(indices..., static_cast<const bound_value<Index, Args>&>(*this).value...);
  }

  /// Calls the functor on a GPU. It does not compile unless the functor can run there.
  template <class... Indices>
  HAWSER_DEVICE_FN decltype(auto) on_device(Indices... indices) const {  // NOLINT(modernize-use-nodiscard)
    return function(indices..., static_cast<const bound_value<Index, Args>&>(*this).value...);
  }
};

template <class F, class... Args>
struct bound_kernel : bound_kernel_of<F, std::index_sequence_for<Args...>, Args...> {};

}  // namespace hawser::detail

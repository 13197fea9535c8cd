#pragma once

#include <concepts>

#include <hawser/config.hpp>

namespace hawser::detail {

template <class Signature>
class function_ref;

/// Borrows a const function object, so that a slow path is compiled once for all of its callers.
template <class Result, class... Args>
class function_ref<Result(Args...)> {
 public:
  template <std::invocable<Args...> F>
    requires(!std::same_as<F, function_ref>)
  function_ref(const F& function) noexcept : function_{&function} {
    call_ = [](const void* erased, Args... args) -> Result { return (*static_cast<const F*>(erased))(args...); };
  }

  Result operator()(Args... args) const { return call_(function_, args...); }

 private:
  const void* function_;
  Result (*call_)(const void*, Args...) = nullptr;
};

}  // namespace hawser::detail

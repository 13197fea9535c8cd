#pragma once

#include <concepts>

#include <hawser/config.hpp>

namespace hawser::detail {

/// Calls a function, which must not throw, however its scope ends.
template <std::invocable Action>
class at_exit {
 public:
  explicit at_exit(Action action) noexcept : action_{action} {}
  at_exit(const at_exit&) = delete;
  at_exit& operator=(const at_exit&) = delete;
  [[gnu::always_inline]] ~at_exit() { action_(); }

 private:
  Action action_;
};

}  // namespace hawser::detail

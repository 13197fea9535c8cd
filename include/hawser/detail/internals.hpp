#pragma once

#include <utility>

#include <hawser/config.hpp>

namespace hawser::detail {

/// The one friend of the public classes, through which the library reaches what users must not.
struct internals {
  /// Calls a private constructor.
  template <class T, class... Args>
  [[nodiscard]] static T make(Args&&... args) {
    return T{std::forward<Args>(args)...};
  }

  template <class T>
  [[nodiscard]] static auto& state_of(T& object) noexcept {
    return object.state_;
  }

  /// Throws what a submission from this thread would throw, before anything is locked.
  template <class Queue>
  static void admit(const Queue& queue, const char* call) {
    queue.admit(call);
  }
};

}  // namespace hawser::detail

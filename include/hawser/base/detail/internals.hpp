#pragma once

#include <utility>

#include <hawser/config.hpp>

namespace hawser::detail {

/// The one friend of the public classes, through which the library reaches what users must not. Backends do not use it.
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

  /// The state of a queue, of the queue behind a proxy, or of a ring. Throws if that was moved from.
  template <class T>
  [[nodiscard]] static auto& live_state_of(const T& object, const char* call) {
    return object.live(call);
  }

  /// Shows an interceptor the queue that it stands before, if it is one of the library's that needs to know.
  template <class Interceptor, class Queue>
  static void introduce([[maybe_unused]] Interceptor& interceptor, [[maybe_unused]] const Queue& queue) {
    if constexpr (requires { requires Interceptor::follows_its_queue; }) interceptor.follow(queue);
  }

  /// Returns `read(records, now)` for a monitor's records.
  template <class Monitor, class Read>
  [[nodiscard]] static auto read_records(const Monitor& source, Read read) {
    return source.with_latest(read);
  }

  /// Gives a `call` command what it needs of the queue that is taking it.
  template <class Command, class... Args>
  static void prepare(Command& command, Args&... args) {
    command.prepare(args...);
  }

  /// Throws what submitting to a queue, or advancing a signal, would throw on this thread. Does nothing else.
  template <class T>
  static void admit(const T& object, const char* call) {
    object.admit(call);
  }
};

}  // namespace hawser::detail

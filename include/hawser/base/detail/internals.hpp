#pragma once

#include <concepts>
#include <utility>

#include <hawser/config.hpp>

namespace hawser {
class monitor_interceptor;
}  // namespace hawser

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

  template <class Device>
  [[nodiscard]] static auto& attachments_of(const Device& dev) noexcept {
    return *dev.attachments_;
  }

  template <class Device>
  [[nodiscard]] static auto& calls_of(const Device& dev) noexcept {
    return dev.calls_;
  }

  /// The backend's side of an AQL ring. Throws if that was moved from.
  template <class Ring>
  [[nodiscard]] static auto& queue_of(const Ring& ring) {
    return ring.queue();
  }

  /// That of a queue, or of the queue behind a proxy. Throws if that was moved from.
  template <class Queue>
  [[nodiscard]] static auto& engine_of(const Queue& queue, const char* call) {
    return queue.live(call);
  }

  /// Shows a monitor's interceptor the queue that it stands before.
  template <class Interceptor, class Queue>
  static void introduce([[maybe_unused]] Interceptor& interceptor, [[maybe_unused]] const Queue& queue) {
    if constexpr (std::same_as<Interceptor, monitor_interceptor>) interceptor.follow(queue);
  }

  /// Returns `read(records, now)` for a monitor's records.
  template <class Monitor, class Read>
  [[nodiscard]] static auto read_records(const Monitor& source, Read read) {
    return source.with_latest(read);
  }

  /// Throws what submitting to a queue, or advancing a signal, would throw on this thread. Does nothing else.
  template <class T>
  static void admit(const T& object, const char* call) {
    object.admit(call);
  }
};

}  // namespace hawser::detail

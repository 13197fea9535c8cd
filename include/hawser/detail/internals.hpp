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

  template <class Device>
  [[nodiscard]] static auto& attachments_of(const Device& dev) noexcept {
    return *dev.attachments_;
  }

  /// The backend's side of an AQL ring. Throws if that was moved from.
  template <class Ring>
  [[nodiscard]] static auto& queue_of(const Ring& ring) {
    return ring.queue();
  }

  /// That of a queue, or of the queue behind a proxy. Throws if that was moved from.
  template <class Queue>
  [[nodiscard]] static auto& ledger_of(const Queue& queue, const char* call) {
    return queue.ledger(call);
  }

  /// Throws what submitting to a queue, or advancing a signal, would throw on this thread. Does nothing else.
  template <class T>
  static void admit(const T& object, const char* call) {
    object.admit(call);
  }
};

}  // namespace hawser::detail

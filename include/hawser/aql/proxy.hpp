#pragma once

#include <cstdint>
#include <exception>
#include <memory>
#include <utility>

#include <hawser/aql/backend.hpp>
#include <hawser/aql/detail/proxy_front.hpp>
#include <hawser/aql/handler.hpp>
#include <hawser/aql/ring.hpp>
#include <hawser/aql/ring_members.hpp>

namespace hawser::aql {

/// A ring whose packets pass through handlers, the first added first, on their way to the ring that it owns. Move-only.
///
/// Producers see a ring of the same size with indices of its own. Handlers run one at a time inside `ring_doorbell` or
/// `submit`, which may so handle other producers' packets too, and which wait while the owned ring is full. Using the
/// proxy from a handler throws `errc::would_deadlock`. If a handler throws, nothing of that packet is passed on, its
/// completion signal is set to -1, later packets go on, and the call throws the first such error. A packet
/// that no doorbell has followed when the proxy is destroyed does not run.
///
/// `reserve`, `publish`, `ring_doorbell`, `submit` and the indices are in `aql/ring_members.hpp`.
template <packet_backend B>
class proxy : public detail::ring_members<proxy<B>> {
 public:
  /// Takes over the ring. Packets pass straight through until a handler is added.
  explicit proxy(ring<B> target) : state_{std::make_unique<detail::proxy_front<B>>(std::move(target))} {}

  /// Adds a handler after the others. Safe while packets flow: each packet meets one whole list of handlers.
  handler_id add_handler(handler function) {
    if (!function) detail::throw_error(errc::invalid_argument, "aql::proxy::add_handler: the handler is empty");
    const auto turn = this->live().take_turn();
    return state_->handlers.add(std::move(function));
  }

  /// Removes a handler. When this returns, the handler is not running and has been destroyed.
  void remove_handler(handler_id id) {
    const auto turn = this->live().take_turn();
    if (!state_->handlers.remove(id)) {
      detail::throw_error(errc::invalid_argument, "aql::proxy::remove_handler: there is no handler ",
                          static_cast<std::uint64_t>(id));
    }
  }

  /// Stops the owned ring.
  void inactivate() const { this->live().target.inactivate(); }

  /// Why the owned ring has stopped; or else what a handler first threw for a packet that came through `native()`.
  [[nodiscard]] std::exception_ptr error() const { return this->live().error(); }

  /// The backend's handle for the ring that producers see. On HSA it is a queue with a doorbell of its own, for which
  /// handlers run on one of the library's threads.
  [[nodiscard]] decltype(auto) native() const { return this->live().inlet.native(); }

 private:
  friend detail::internals;

  std::unique_ptr<detail::proxy_front<B>> state_;
};

}  // namespace hawser::aql

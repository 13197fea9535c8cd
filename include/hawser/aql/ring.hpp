#pragma once

#include <exception>
#include <memory>
#include <new>

#include <hawser/aql/backend.hpp>
#include <hawser/aql/ring_members.hpp>
#include <hawser/base/detail/internals.hpp>
#include <hawser/device/device.hpp>
#include <hawser/queue/detail/ring_size.hpp>

namespace hawser::aql {

/// A ring of packets and the device that consumes them. Move-only.
///
/// A malformed or failing packet stops the ring: `on_error` is called, and the completion signals of that packet and
/// of all later ones are set to -1. Other rings go on. The destructor waits for the published packets, and inactivates
/// the ring first if an exception is unwinding.
///
/// `reserve`, `publish`, `ring_doorbell`, `submit` and the indices are in `aql/ring_members.hpp`.
template <packet_backend B>
class ring : public detail::ring_members<ring<B>> {
 public:
  /// Makes an empty ring on the device.
  explicit ring(const device<B>& dev, const ring_options& options = {}) : state_{open(dev, options)} {}

  /// Stops the ring as a failure would, with `errc::cancelled` and without calling `on_error`. Does not wait.
  void inactivate() const { this->live().inactivate(); }

  /// Why the ring has stopped; null if it has not.
  [[nodiscard]] std::exception_ptr error() const { return this->live().error(); }

  /// The backend's own handle.
  [[nodiscard]] decltype(auto) native() const { return this->live().native(); }

 private:
  friend detail::internals;

  static std::unique_ptr<typename B::packet_queue> open(const device<B>& dev, const ring_options& options) try {
    detail::checked_ring_size("aql::ring", options.size);
    return std::make_unique<typename B::packet_queue>(dev.context(), options);
  } catch (const std::bad_alloc&) {
    detail::refuse_ring("aql::ring", options.size);
  }

  std::unique_ptr<typename B::packet_queue> state_;
};

}  // namespace hawser::aql

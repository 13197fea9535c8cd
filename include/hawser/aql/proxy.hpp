#pragma once

#include <cstddef>
#include <cstdint>
#include <exception>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <utility>

#include <hawser/aql/backend.hpp>
#include <hawser/aql/handler.hpp>
#include <hawser/aql/ring.hpp>
#include <hawser/detail/block.hpp>
#include <hawser/detail/handler_chain.hpp>
#include <hawser/detail/owned_mutex.hpp>
#include <hawser/detail/packet_ring.hpp>
#include <hawser/detail/ring_interface.hpp>

namespace hawser::aql {

/// A ring whose packets pass through handlers, the first added first, on their way to the ring that it owns. Move-only.
///
/// Producers see a ring of the same size with indices of its own. Handlers run one at a time inside `ring_doorbell` or
/// `submit`, which may so handle other producers' packets too, and which wait while the owned ring is full. Using the
/// proxy from a handler throws `errc::would_deadlock`. If a handler throws, nothing of that packet is passed on, its
/// completion signal is set to -1, later packets go on, and the call throws the first such error. A packet
/// that no doorbell has followed when the proxy is destroyed does not run.
///
/// `reserve`, `publish`, `ring_doorbell`, `submit` and the indices are in `detail/ring_interface.hpp`.
template <packet_backend B>
class proxy : public detail::ring_interface<proxy<B>> {
 public:
  explicit proxy(ring<B> target) : state_{std::make_unique<front>(std::move(target))} {}

  /// Adds a handler after the others. Safe while packets flow: each packet meets one whole list of handlers.
  handler_id add_handler(handler function) {
    if (!function) detail::throw_error(errc::invalid_argument, "aql::proxy::add_handler: the handler is empty");
    const auto turn = this->queue().take_turn();
    return state_->handlers.add(std::move(function));
  }

  /// When this returns, the handler is not running and has been destroyed.
  void remove_handler(handler_id id) {
    const auto turn = this->queue().take_turn();
    if (!state_->handlers.remove(id)) {
      detail::throw_error(errc::invalid_argument, "aql::proxy::remove_handler: there is no handler ",
                          static_cast<std::uint64_t>(id));
    }
  }

  // These are the owned ring's.
  void inactivate() const { this->queue().target.inactivate(); }
  [[nodiscard]] std::exception_ptr error() const { return this->queue().target.error(); }

  /// The handle of the ring that producers see.
  [[nodiscard]] packet* native() const { return this->slots().data(); }

 private:
  friend detail::internals;

  /// The ring that producers see, which the doorbell consumes.
  struct front {
    explicit front(ring<B> owned) : packets{owned.size()}, target{std::move(owned)} {}

    [[nodiscard]] std::span<packet> slots() const noexcept { return packets.slots(); }
    [[nodiscard]] std::uint64_t write_index() const noexcept { return packets.write_index(); }
    [[nodiscard]] std::uint64_t read_index() const noexcept { return consumed->counter().load(); }
    void wait_for_read_index(std::uint64_t index) const { detail::block_until_passed({consumed.get(), index}); }

    [[nodiscard]] std::optional<std::uint64_t> try_reserve(std::size_t count) noexcept {
      return packets.try_reserve(count, [this] { return read_index(); });
    }

    void admit() const {
      detail::internals::state_of(target)->admit();
      if (mutex.held_by_this_thread()) {
        detail::throw_error(errc::would_deadlock, "aql::proxy: called from one of its own handlers; use the writer");
      }
    }

    [[nodiscard]] std::unique_lock<detail::owned_mutex> take_turn() {
      admit();
      return std::unique_lock{mutex};
    }

    /// The id means nothing, since producers ring in any order.
    void ring_doorbell(std::uint64_t /*id*/) {
      const auto turn = take_turn();
      std::exception_ptr first_error;
      for (std::uint64_t id = read_index(); detail::is_published(packets.slot(id)); ++id) {
        const packet input = packets.slot(id);
        detail::invalidate(packets.slot(id));
        consumed->publish(id + 1);
        try {
          target.submit(handlers.rewrite(input, id));
        } catch (...) {
          if (input.completion_signal) B::counter::fail(input.completion_signal);
          if (!first_error) first_error = std::current_exception();
        }
      }
      if (first_error) std::rethrow_exception(first_error);
    }

    detail::packet_ring packets;
    detail::timeline_ptr consumed = detail::timeline::make();
    detail::owned_mutex mutex;
    detail::handler_chain handlers;
    ring<B> target;  ///< Last, so that it drains while the handlers are still alive.
  };

  std::unique_ptr<front> state_;
};

}  // namespace hawser::aql

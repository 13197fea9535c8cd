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
#include <hawser/detail/handler_chain.hpp>
#include <hawser/detail/owned_mutex.hpp>
#include <hawser/detail/packet_ring.hpp>
#include <hawser/detail/ring_interface.hpp>
#include <hawser/detail/spin_lock.hpp>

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

  /// Stops the owned ring.
  void inactivate() const { this->queue().target.inactivate(); }

  /// Why the owned ring has stopped; or else what a handler first threw for a packet that came through `native()`.
  [[nodiscard]] std::exception_ptr error() const { return this->queue().error(); }

  /// The backend's handle for the ring that producers see. On HSA it is a queue with a doorbell of its own, for which
  /// handlers run on one of the library's threads.
  [[nodiscard]] decltype(auto) native() const { return this->queue().inlet.native(); }

 private:
  friend detail::internals;

  /// The ring that producers see, which the doorbell consumes.
  struct front {
    explicit front(ring<B> owned)
        : target{std::move(owned)}, inlet{detail::internals::queue_of(target), [this] { answer_native_doorbell(); }} {}

    [[nodiscard]] std::span<packet> slots() const noexcept { return inlet.slots(); }
    [[nodiscard]] std::uint64_t write_index() const noexcept { return inlet.write_index(); }
    [[nodiscard]] std::uint64_t read_index() const noexcept { return inlet.read_index(); }
    void wait_for_read_index(std::uint64_t index) const { inlet.wait_for_read_index(index); }
    [[nodiscard]] std::optional<std::uint64_t> try_reserve(std::size_t count) noexcept {
      return inlet.try_reserve(count);
    }

    void admit() const {
      detail::internals::queue_of(target).admit();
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
      pass_on_published(nullptr);
    }

    /// Publishes and rings. A packet that is next in line need not go through its slot.
    void deliver(std::uint64_t id, const packet& input) {
      const std::lock_guard turn{mutex};
      std::exception_ptr first_error;
      if (id == next) {
        pass_on(input, first_error);
        if (!first_error && !stopped_at_gap) [[likely]]
          return;
      } else {
        detail::write_packet(slot(id), input);
      }
      pass_on_published(std::move(first_error));
    }

    [[nodiscard]] packet& slot(std::uint64_t id) const noexcept { return slots()[id & (slots().size() - 1)]; }

    [[gnu::noinline]] void pass_on_published(std::exception_ptr first_error) {
      while (detail::is_published(slot(next))) {
        const packet input = slot(next);
        detail::invalidate(slot(next));
        pass_on(input, first_error);
      }
      stopped_at_gap = write_index() > next;
      if (first_error) std::rethrow_exception(first_error);
    }

    /// For the packet at the read index.
    void pass_on(const packet& input, std::exception_ptr& first_error) noexcept {
      inlet.set_read_index(++next);
      try {
        const std::span<const packet> output = handlers.rewrite(input, next - 1);
        if (output.size() == 1) {
          target.submit(output.front());
        } else {
          target.submit(output);
        }
      } catch (...) {
        if (input.completion_signal) B::counter::fail(input.completion_signal);
        if (!first_error) first_error = std::current_exception();
      }
    }

    void answer_native_doorbell() noexcept try { ring_doorbell(0); } catch (...) {
      const std::lock_guard lock{unclaimed_lock};
      if (!unclaimed_error) unclaimed_error = std::current_exception();
    }

    [[nodiscard]] std::exception_ptr error() {
      if (std::exception_ptr stopped = target.error()) return stopped;
      const std::lock_guard lock{unclaimed_lock};
      return unclaimed_error;
    }

    detail::owned_mutex mutex;
    detail::handler_chain handlers;
    std::uint64_t next = 0;       ///< The read index, under the mutex.
    bool stopped_at_gap = false;  ///< Whether packets that were rung for may lie beyond it; under the mutex too.
    detail::spin_lock unclaimed_lock;
    std::exception_ptr unclaimed_error;

    // In this order, so that each drains while what it feeds is still alive.
    ring<B> target;
    typename B::packet_inlet inlet;
  };

  std::unique_ptr<front> state_;
};

}  // namespace hawser::aql

#pragma once

#include <cstddef>
#include <cstdint>
#include <exception>
#include <mutex>
#include <optional>
#include <span>
#include <utility>

#include <hawser/aql/backend.hpp>
#include <hawser/aql/detail/handler_chain.hpp>
#include <hawser/aql/detail/packet_ring.hpp>
#include <hawser/aql/ring.hpp>
#include <hawser/os/owned_mutex.hpp>
#include <hawser/os/spin_lock.hpp>

namespace hawser::detail {

/// The ring that the producers of an `aql::proxy` see, which the doorbell consumes.
template <aql::packet_backend B>
struct proxy_front {
  explicit proxy_front(aql::ring<B> owned)
      : target{std::move(owned)},
        inlet{internals::live_state_of(target, "aql::proxy"), [this] { answer_native_doorbell(); }} {}

  [[nodiscard]] std::span<aql::packet> packets() const noexcept { return inlet.packets(); }
  [[nodiscard]] std::uint64_t write_index() const noexcept { return inlet.write_index(); }
  [[nodiscard]] std::uint64_t read_index() const noexcept { return inlet.read_index(); }
  void wait_for_read_index(std::uint64_t index) const { inlet.wait_for_read_index(index); }
  [[nodiscard]] std::optional<std::uint64_t> try_reserve(std::size_t count) noexcept {
    return inlet.try_reserve(count);
  }

  void admit() const {
    internals::live_state_of(target, "aql::proxy").admit();
    if (mutex.held_by_this_thread()) {
      throw_error(errc::would_deadlock, "aql::proxy: called from one of its own handlers; use the writer");
    }
  }

  [[nodiscard]] std::unique_lock<owned_mutex> take_turn() {
    admit();
    return std::unique_lock{mutex};
  }

  /// The id means nothing, since producers ring in any order.
  void ring_doorbell(std::uint64_t /*id*/) {
    const auto turn = take_turn();
    pass_on_published(nullptr);
  }

  /// A packet that is next in line need not go through its slot.
  friend void deliver(proxy_front& self, aql::packet& slot, std::uint64_t id, const aql::packet& input) {
    const std::lock_guard turn{self.mutex};
    std::exception_ptr first_error;
    if (id == self.next) {
      self.pass_on(input, first_error);
      if (!first_error && !self.stopped_at_gap) [[likely]]
        return;
    } else {
      write_packet(slot, input);
    }
    self.pass_on_published(std::move(first_error));
  }

  [[nodiscard]] aql::packet& slot(std::uint64_t id) const noexcept { return slot_of(packets(), id); }

  [[gnu::noinline]] void pass_on_published(std::exception_ptr first_error) {
    while (is_published(slot(next))) {
      const aql::packet input = slot(next);
      invalidate(slot(next));
      pass_on(input, first_error);
    }
    stopped_at_gap = write_index() > next;
    if (first_error) std::rethrow_exception(first_error);
  }

  /// For the packet at the read index.
  void pass_on(const aql::packet& input, std::exception_ptr& first_error) noexcept {
    inlet.set_read_index(++next);
    try {
      const std::span<const aql::packet> output = handlers.rewrite(input, next - 1);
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

  owned_mutex mutex;
  handler_chain handlers;
  std::uint64_t next = 0;       ///< The read index, under the mutex.
  bool stopped_at_gap = false;  ///< Whether packets that were rung for may lie beyond it; under the mutex too.
  spin_lock unclaimed_lock;
  std::exception_ptr unclaimed_error;

  // In this order, so that each drains while what it feeds is still alive.
  aql::ring<B> target;
  typename B::packet_inlet inlet;
};

}  // namespace hawser::detail

#pragma once

#include <cstdint>
#include <exception>
#include <utility>

#include <hawser/aql/backend.hpp>
#include <hawser/aql/detail/packet_ring.hpp>
#include <hawser/aql/packet.hpp>
#include <hawser/backend/host/barrier.hpp>
#include <hawser/backend/host/counter.hpp>
#include <hawser/backend/host/dispatch.hpp>
#include <hawser/backend/host/processor.hpp>
#include <hawser/base/detail/at_exit.hpp>
#include <hawser/base/error.hpp>
#include <hawser/os/thread.hpp>

namespace hawser::detail::host {

/// The packets that users write themselves, for a `processor` to run.
///
/// Each ends before the next starts and memory is coherent, so every barrier bit and fence scope is honoured.
class packet_executor {
 public:
  static constexpr bool publishes_under_lock = false;  ///< A producer may keep a reservation for as long as it likes.

  explicit packet_executor(aql::ring_options options) : ring_{options.size}, options_{std::move(options)} {}

  [[nodiscard]] packet_ring& ring() noexcept { return ring_; }
  [[nodiscard]] std::uint64_t write_index() const noexcept { return ring_.write_index(); }
  [[nodiscard]] bool is_published(std::uint64_t id) const noexcept { return detail::is_published(ring_.slot(id)); }
  void prefetch(std::uint64_t id) const noexcept { prefetch_for_write(&ring_.slot(id)); }

  /// The completion signal falls once the slot is free.
  void run(std::uint64_t id, run_context& context) const {
    aql::packet& slot = ring_.slot(id);
    const aql::signal_handle completion = slot.completion_signal;
    bool succeeded = false;
    const at_exit complete{[&] {
      invalidate(slot);
      context.progress.complete(id + 1);
      if (completion && succeeded) counter::from(completion).subtract(1);
      if (completion && !succeeded) counter::fail(completion);
    }};
    succeeded = try_to_run(slot, id + 1, context);
  }

 private:
  [[nodiscard]] bool try_to_run(const aql::packet& packet, std::uint64_t ticket, run_context& context) const try {
    if (!context.progress.has_stopped()) prepare(packet, ticket - 1, context.progress);
    if (!context.progress.start(ticket)) return false;
    if (packet.type() == aql::packet_type::kernel_dispatch) {
      run_dispatch(packet.as<aql::kernel_dispatch_packet>(), context.threads);
    }
    return true;
  } catch (...) {
    const std::exception_ptr failure = failure_of_command();
    context.progress.fail(ticket, failure);
    if (is_thread_ending()) throw;
    report(options_.on_error, failure);
    return false;
  }

  /// What comes before a packet counts as started: its checks, and a barrier's wait.
  void prepare(const aql::packet& packet, std::uint64_t id, queue_progress ring) const {
    switch (packet.type()) {
      case aql::packet_type::kernel_dispatch: return check_dispatch(packet.as<aql::kernel_dispatch_packet>(), options_);
      case aql::packet_type::barrier_and: return await_barrier(packet.as<aql::barrier_and_packet>(), ring);
      case aql::packet_type::barrier_or: return await_barrier(packet.as<aql::barrier_or_packet>(), ring);
      case aql::packet_type::vendor_specific: return await_barrier(packet.as<aql::barrier_value_packet>(), ring);
      default:
        throw_error(errc::bad_packet, "aql: bad packet format: the ring does not take packets of type ",
                    static_cast<unsigned>(packet.type()), ", found at id ", id);
    }
  }

  packet_ring ring_;
  aql::ring_options options_;
};

}  // namespace hawser::detail::host

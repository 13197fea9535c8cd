#pragma once

#include <cstdint>
#include <exception>
#include <utility>

#include <hawser/aql/backend.hpp>
#include <hawser/aql/packet.hpp>
#include <hawser/backend/host/barrier.hpp>
#include <hawser/backend/host/counter.hpp>
#include <hawser/backend/host/dispatch.hpp>
#include <hawser/backend/host/processor.hpp>
#include <hawser/base/error.hpp>

namespace hawser::detail::host {

/// Runs the packets that users write themselves, for a `processor`.
///
/// Each ends before the next starts and memory is coherent, so every barrier bit and fence scope is honoured.
class packet_executor {
 public:
  static constexpr bool publishes_at_once = false;  ///< A producer may keep a reservation for as long as it likes.

  explicit packet_executor(aql::ring_options options) noexcept : options_{std::move(options)} {}

  void run(const aql::packet& packet, std::uint64_t ticket, run_context& context) noexcept {
    const queue_progress progress = context.progress;
    const mark own{&internals::state_of(progress)->line(), ticket};
    completion_ = packet.completion_signal;
    succeeded_ = false;
    try {
      if (own.pending()) prepare(packet, own);
      if (!progress.start(ticket)) return;
      if (packet.type() == aql::packet_type::kernel_dispatch) {
        run_dispatch(packet.as<aql::kernel_dispatch_packet>(), context.threads);
      }
      succeeded_ = true;
    } catch (...) {
      progress.fail(ticket, std::current_exception());
      report(options_.on_error, std::current_exception());
    }
  }

  void completed() const noexcept {
    if (!completion_) return;
    if (succeeded_) {
      counter::from(completion_).subtract(1);
    } else {
      counter::fail(completion_);
    }
  }

 private:
  /// What comes before a packet counts as started: its checks, and a barrier's wait.
  void prepare(const aql::packet& packet, mark own) const {
    switch (packet.type()) {
      case aql::packet_type::kernel_dispatch: return check_dispatch(packet.as<aql::kernel_dispatch_packet>(), options_);
      case aql::packet_type::barrier_and: return await_barrier(packet.as<aql::barrier_and_packet>(), own);
      case aql::packet_type::barrier_or: return await_barrier(packet.as<aql::barrier_or_packet>(), own);
      case aql::packet_type::vendor_specific: return await_barrier(packet.as<aql::barrier_value_packet>(), own);
      default:
        throw_error(errc::bad_packet, "aql: bad packet format: the ring does not take packets of type ",
                    static_cast<unsigned>(packet.type()), ", found at id ", own.value - 1);
    }
  }

  aql::ring_options options_;
  aql::signal_handle completion_;
  bool succeeded_ = false;
};

}  // namespace hawser::detail::host

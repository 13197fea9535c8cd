#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include <hawser/aql/detail/packet_ring.hpp>
#include <hawser/aql/packet.hpp>
#include <hawser/base/detail/internals.hpp>
#include <hawser/base/error.hpp>

namespace hawser::aql {

/// Takes a handler's output. Valid only during the call to the handler.
class writer {
 public:
  /// Passes one packet on.
  void operator()(const packet& output) const {
    if (output.type() == packet_type::invalid) {
      detail::throw_error(errc::bad_packet, "aql::proxy: a handler wrote a packet of type invalid (1)");
    }
    detail::append_packet(*packets_, output, output.completion_signal);
  }

  /// Passes these packets on, in order.
  void operator()(std::span<const packet> outputs) const {
    for (const packet& each : outputs) (*this)(each);
  }

 private:
  friend detail::internals;

  explicit writer(std::vector<packet>& packets) noexcept : packets_{&packets} {}

  std::vector<packet>* packets_;
};

/// Is given each packet, the id of the producer's packet that it came from, and a writer to call any number of times.
///
/// The producer's completion signal has been taken off, so a handler may drop the packet, repeat it, or give it a
/// signal of its own.
using handler = std::function<void(const packet&, std::uint64_t, writer)>;

/// Names a handler that was added to a proxy.
enum class handler_id : std::uint64_t {};  // NOLINT(performance-enum-size): a counter

}  // namespace hawser::aql

#pragma once

#include <chrono>

#include <hawser/aql.hpp>

#include "conformance/suite.hpp"

// The one part of the packet tests that depends on the backend, from its own folder of tests.
#include "dispatches.hpp"

/// Gives a barrier time to pass wrongly. No gate can be put inside one.
inline bool stays_blocked(const aql::counting_signal<backend>& completion) {
  return !completion.wait_for(aql::condition::less, 1, std::chrono::milliseconds{2});
}

struct with_packets : with_device {
  /// A dispatch that appends `value` to `order`.
  aql::kernel_dispatch_packet note(int value, aql::signal_handle completion = {}) {
    return dispatch.of([this, value] { order.push_back(value); }, completion);
  }

  /// Waits for all that is in a ring or a proxy.
  void drain(auto& ring) const {
    const aql::counting_signal drained{dev, 1};
    ring.submit(aql::barrier_and_packet{.completion_signal = drained.native()});
    drained.wait();
  }

  ints order;
  dispatches dispatch{dev};
  aql::counting_signal<backend> done{dev, 1};
};

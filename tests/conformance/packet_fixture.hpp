#pragma once

#include <atomic>
#include <cstdint>
#include <deque>
#include <functional>
#include <mutex>
#include <utility>

#include <hawser/aql.hpp>

#include "conformance/suite.hpp"

namespace aql = hawser::aql;

/// Makes dispatch packets that run C++ functions. This is the one part of the packet tests that depends on the backend.
class dispatches {
 public:
  /// Thread-safe. The packet may be used any number of times while this object lives.
  aql::kernel_dispatch_packet of(std::function<void()> function, aql::signal_handle completion = {}) {
    const aql::host_kernel kernel = [](const aql::workgroup& group) {
      (*static_cast<std::function<void()>*>(group.kernarg))();
    };
    const std::lock_guard lock{mutex_};
    return {.kernel_object = backend::kernel_object(kernel),
            .kernarg_address = &functions_.emplace_back(std::move(function)),
            .completion_signal = completion};
  }

 private:
  std::mutex mutex_;
  std::deque<std::function<void()>> functions_;
};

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
  dispatches dispatch;
  aql::counting_signal<backend> done{dev, 1};
};

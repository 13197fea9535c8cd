#pragma once

#include <cstddef>
#include <deque>
#include <functional>
#include <mutex>
#include <utility>

#include <hawser/aql.hpp>

#include "conformance/suite.hpp"

namespace aql = hawser::aql;

inline constexpr std::size_t smallest_ring = 1;

/// Makes dispatch packets that run C++ functions.
class dispatches {
 public:
  explicit dispatches(const hawser::device<backend>& /*dev*/) {}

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

#pragma once

#include <cstddef>

#include <hawser/hawser.hpp>

#include "conformance/queue_fixture.hpp"

struct with_two_queues : with_queue {
  static constexpr std::size_t count = 64;  ///< Each half has cache lines of its own.

  /// Whether the syncs of one slice cover the others.
  [[nodiscard]] bool syncs_whole() const {
    return hawser::detail::syncs_whole<backend, hawser::cached_t>(*dev.context());
  }

  static constexpr bool needs_syncs = backend::coherence != hawser::coherence::coherent;

  decltype(queue_for(dev)) other = queue_for(dev);
  hawser::buffer<int, backend, hawser::cached_t> x = holding(dev, ints(count, 1));
  hawser::buffer<int, backend, hawser::cached_t> y = holding(dev, ints(count, 0));
};

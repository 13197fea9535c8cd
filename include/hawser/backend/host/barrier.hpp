#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include <hawser/aql/packet.hpp>
#include <hawser/backend/host/counter.hpp>
#include <hawser/base/error.hpp>
#include <hawser/queue/progress.hpp>
#include <hawser/sync/detail/blocking.hpp>

// Each function blocks until its barrier is met, or the ring has stopped.

namespace hawser::detail::host {

/// Blocks until one of `points` is no longer pending, or the ring has stopped. The last must be free for that, and
/// other default points are left out.
inline void block_for_change(std::span<point_view> points, queue_progress ring) {
  points.back() = {ring.timeline(), unreachable};
  block_until(points, [points, ring] {
    return ring.has_stopped() || std::any_of(points.begin(), points.end(), [](point_view each) {
             return each.timeline != nullptr && !each.pending();
           });
  });
}

template <aql::packet_type Type>
void await_barrier(aql::barrier_packet<Type> barrier, queue_progress ring) {
  constexpr bool needs_all = Type == aql::packet_type::barrier_and;
  while (!ring.has_stopped()) {
    std::array<point_view, barrier.dependencies.size() + 1> points{};
    std::size_t unmet = 0;
    for (aql::signal_handle& dependency : barrier.dependencies) {
      if (!dependency) continue;
      const point_view change = counter::from(dependency).next_change();
      const std::int64_t value = counter::from(dependency).load();
      if (value < 0) throw_error(errc::packet_failed, "aql: a barrier's dependency has the value ", value);
      if (value != 0) {
        points[unmet++] = change;
      } else if constexpr (needs_all) {
        dependency = {};  // having been seen at 0, it may be set again
      } else {
        return;
      }
    }
    if (unmet == 0 && needs_all) return;
    if (unmet == 0) throw_error(errc::bad_packet, "aql: a barrier-OR with no dependency would never end");
    block_for_change(points, ring);
  }
}

inline void await_barrier(const aql::barrier_value_packet& barrier, queue_progress ring) {
  if (barrier.format != aql::barrier_value_packet::amd_format) {
    throw_error(errc::bad_packet, "aql: bad packet format: unknown vendor format ", barrier.format);
  }
  if (barrier.condition > aql::condition::greater_equal) {
    throw_error(errc::bad_packet, "aql: unknown condition ", static_cast<std::uint32_t>(barrier.condition));
  }
  while (barrier.signal && !ring.has_stopped()) {
    const counter& signal = counter::from(barrier.signal);
    std::array points{signal.next_change(), point_view{}};
    if (meets(signal.load() & barrier.mask, barrier.condition, barrier.value)) return;
    block_for_change(points, ring);
  }
}

}  // namespace hawser::detail::host

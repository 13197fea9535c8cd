#pragma once

#include <deque>
#include <span>
#include <string>
#include <vector>

#include "access.hpp"
#include "common.hpp"

namespace standin {

/// Finds dispatches of one queue that a GPU could run together, where one writes what the other touches.
///
/// Two could overlap if the second was published before the first completed, and nothing between them waits.
class barrier_check {
 public:
  /// For every packet. `waits` is whether it has the barrier bit or a dependency.
  void begin(u64 id, bool waits) {
    std::erase_if(running_, [id, waits](const dispatch& each) { return waits || id >= each.published_below; });
  }

  /// For a dispatch that is about to complete, when the packets below `published_below` are in the ring.
  void end(u64 id, const std::string& kernel, std::span<const access> accesses, u64 published_below) {
    for (const dispatch& earlier : running_) {
      for (const access& own : accesses) {
        for (const access& other : earlier.accesses) {
          if (!own.overlaps(other) || (!own.writes && !other.writes)) continue;
          violation("barrier", "packet ", id, " (", kernel, ") has no barrier bit, so it can overlap packet ",
                    earlier.id, ", and both use ", hex{own.address});
        }
      }
    }
    if (running_.size() == window) running_.pop_front();
    running_.push_back({id, {accesses.begin(), accesses.end()}, published_below});
  }

 private:
  struct dispatch {
    u64 id;
    std::vector<access> accesses;
    u64 published_below;
  };

  static constexpr std::size_t window = 64;

  std::deque<dispatch> running_;
};

}  // namespace standin

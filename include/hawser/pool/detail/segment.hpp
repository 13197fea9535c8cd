#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <list>
#include <memory>

#include <hawser/base/detail/cpu.hpp>
#include <hawser/base/detail/intrusive.hpp>
#include <hawser/os/recycled.hpp>
#include <hawser/sync/detail/tracked.hpp>
#include <hawser/sync/detail/uses.hpp>

// The records of a pool, none of which lies in the memory that it manages.

namespace hawser::detail::pooling {

class core;
struct pending_list;
struct slab;

using unchecked = boost::intrusive::link_mode<boost::intrusive::normal_link>;
using list_hook = boost::intrusive::list_member_hook<unchecked>;
using set_hook = boost::intrusive::set_member_hook<unchecked, boost::intrusive::optimize_size<true>>;

template <class T, list_hook T::* Hook>
using list = boost::intrusive::list<T, boost::intrusive::member_hook<T, list_hook, Hook>,
                                    boost::intrusive::constant_time_size<false>>;

enum class standing : std::uint8_t {
  live,       ///< A buffer has it.
  free,       ///< Anybody may have it.
  pending,    ///< Dropped, but one queue may still use it. That queue may have it again.
  contested,  ///< Dropped, but several queues may still use it.
};

/// A range of a slab. A search, or a merge with its neighbour, as a rule reads only its first cache line, and a block
/// that no queue holds up only two more.
struct alignas(cache_line) segment {  // NOLINT(*-member-init): `room` is raw storage
  /// The best fit comes first, and among equals the lowest.
  friend bool operator<(const segment& a, const segment& b) noexcept {
    return a.size != b.size ? a.size < b.size : a.place < b.place;
  }

  list_hook by_place;
  list_hook by_age;  ///< Unless it is live.
  std::size_t size = 0;
  std::uint64_t place = 0;  ///< Counted through all slabs, in the order that they came.
  slab* home = nullptr;
  standing state = standing::live;
  bool is_busy = false;       ///< Whether `busy` has anything.
  bool is_leased = false;     ///< Guarded by the pool's `leases`.
  bool leads_others = false;  ///< For `fit_index`, as is the next.
  std::uint16_t bin = 0;

  /// While live: the block and its reference count, which therefore cost no allocation.
  std::array<std::uint64_t, (sizeof(tracked) / sizeof(std::uint64_t)) + 6> room;
  std::size_t asked = 0;  ///< While live: how many of its bytes were asked for.

  set_hook by_size;
  uses busy;                      ///< From the drop on, until it is free or pending; and on its way to a new block.
  pending_list* owner = nullptr;  ///< While pending.
  std::uint64_t ticket = 0;       ///< While pending: the last command that uses it.
};

using size_order =
    boost::intrusive::multiset<segment, boost::intrusive::member_hook<segment, set_hook, &segment::by_size>,
                               boost::intrusive::constant_time_size<false>>;
using place_order = list<segment, &segment::by_place>;
using age_order = list<segment, &segment::by_age>;

/// The smallest that has `size` bytes; null if there is none.
[[nodiscard]] inline segment* best_fit(size_order& segments, std::size_t size) noexcept {
  const auto found = segments.lower_bound(size, [](const segment& each, std::size_t key) { return each.size < key; });
  return found != segments.end() ? &*found : nullptr;
}

/// One allocation of the backend's.
struct slab {
  [[nodiscard]] bool idle() const noexcept {
    return segments.front().state == standing::free && segments.front().size == size;
  }

  core* pool = nullptr;
  std::list<slab>::iterator position;  ///< In the arena's list.
  std::shared_ptr<tracked> memory;     ///< An `allocation`.
  std::size_t size = 0;
  std::size_t cost = 0;  ///< See `extent`.
  std::uint64_t place = 0;
  std::size_t live_blocks = 0;
  place_order segments;
};

/// What is pending on one queue.
struct pending_list : recycled {
  std::shared_ptr<ledger> queue;  ///< Held, so that no later queue can have its address.
  size_order by_size;
  age_order by_age;
  list_hook hook;
};

}  // namespace hawser::detail::pooling

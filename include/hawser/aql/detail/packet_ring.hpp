#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory>
#include <new>
#include <optional>
#include <span>
#include <vector>

#include <hawser/aql/packet.hpp>
#include <hawser/base/detail/cpu.hpp>
#include <hawser/queue/detail/slot_limit.hpp>

namespace hawser::detail {

/// The slot of a packet's id, in a ring whose size is a power of two.
[[nodiscard]] inline aql::packet& slot_of(std::span<aql::packet> ring, std::uint64_t id) noexcept {
  return ring[static_cast<std::size_t>(id) & (ring.size() - 1)];
}

[[nodiscard]] inline std::uint32_t load_head(aql::packet& slot) noexcept {
  return std::atomic_ref{slot.head}.load(std::memory_order_acquire);
}

/// Whether a slot has been handed to the consumer. If so, this acquires the packet.
[[nodiscard]] inline bool is_published(aql::packet& slot) noexcept {
  return aql::header::from_bits(load_head(slot)).type != aql::packet_type::invalid;
}

/// Hands a slot over, in either direction, releasing what was written to it.
inline void store_head(aql::packet& slot, std::uint32_t head) noexcept {
  std::atomic_ref{slot.head}.store(head, std::memory_order_release);
}

inline void invalidate(aql::packet& slot) noexcept { store_head(slot, aql::packet{}.head); }

/// Copies a packet's body, and sets the completion signal.
///
/// No piece crosses a multiple of 16 bytes or runs into the signal. A load that spans two recent stores would stall.
inline void copy_after_head(aql::packet& to, const aql::packet& from, aql::signal_handle completion) noexcept {
  const auto copy = [&](std::size_t begin, std::size_t end) {
    const std::size_t index = begin - offsetof(aql::packet, body);
    std::memcpy(&to.body[index], &from.body[index], end - begin);
  };
  copy(4, 8);
  copy(8, 16);
  copy(16, 48);
  copy(48, 56);
  to.completion_signal = completion;
}

/// Adds a packet to a list. The signal is not read, since it is the field that a caller has most often just stored.
inline void append_packet(std::vector<aql::packet>& list, const aql::packet& from, aql::signal_handle completion) {
  constexpr std::size_t before_signal = offsetof(aql::packet, completion_signal);
  aql::packet& to = list.emplace_back();
  std::memcpy(static_cast<void*>(&to), &from, before_signal);
  to.completion_signal = completion;
}

/// Writes a slot that the caller has reserved, with the head last.
inline void write_packet(aql::packet& slot, const aql::packet& packet) noexcept {
  copy_after_head(slot, packet, packet.completion_signal);
  store_head(slot, packet.head);
}

/// Writes a reserved slot of `queue`, and rings. A queue with a shorter way has an overload of its own.
template <class Queue>
void deliver(Queue& queue, aql::packet& slot, std::uint64_t id, const aql::packet& packet) {
  write_packet(slot, packet);
  queue.ring_doorbell(id);
}

/// The slots and the write index of an AQL ring in ordinary memory. The read index is the consumer's.
///
/// A producer reserves ids, writes each packet, and stores its head last. The consumer takes slots in order, stopping
/// at the first that is not published, and invalidates each before it advances the read index past it.
class packet_ring {
 public:
  /// `size` is a power of two.
  explicit packet_ring(std::size_t size)
      : slots_{static_cast<aql::packet*>(::operator new(size * sizeof(aql::packet), alignment))}, size_{size} {
    std::uninitialized_default_construct_n(slots_.get(), size);
  }

  [[nodiscard]] std::span<aql::packet> packets() const noexcept { return {slots_.get(), size_}; }
  [[nodiscard]] std::size_t index_of(std::uint64_t id) const noexcept {
    return static_cast<std::size_t>(id) & (size_ - 1);
  }
  [[nodiscard]] aql::packet& slot(std::uint64_t id) const noexcept { return slots_.get()[index_of(id)]; }
  [[nodiscard]] std::uint64_t write_index() const noexcept { return write_index_.load(); }

  /// Reserves `count` free slots and returns the first id, or reserves nothing. `read_index()` must acquire.
  ///
  /// Slots are never reserved ahead of being free, so a producer that gives up leaves no gap. The write index is
  /// sequentially consistent, so that a consumer that is leaving can count on it.
  template <class ReadIndex>
  [[nodiscard]] std::optional<std::uint64_t> try_reserve(std::size_t count, ReadIndex read_index) noexcept {
    std::uint64_t id = write_index();
    do {
      if (!limit_.admits(id + count, size_, read_index)) return std::nullopt;
    } while (!write_index_.compare_exchange_weak(id, id + count));
    return id;
  }

 private:
  static constexpr std::align_val_t alignment{sharing_distance};

  struct free_slots {
    void operator()(aql::packet* first) const noexcept { ::operator delete(first, alignment); }
  };

  // Read by both sides.
  alignas(sharing_distance) std::unique_ptr<aql::packet, free_slots> slots_;
  std::size_t size_;

  // The producers'.
  alignas(sharing_distance) std::atomic<std::uint64_t> write_index_{0};
  slot_limit limit_;
};

}  // namespace hawser::detail

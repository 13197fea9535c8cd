#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

#include <hawser/aql/detail/packet_ring.hpp>
#include <hawser/aql/packet.hpp>
#include <hawser/base/detail/internals.hpp>
#include <hawser/base/error.hpp>

namespace hawser::detail {

/// The producer's side of a ring, which `aql::ring` and `aql::proxy` share. Thread-safe with `producers::many`.
///
/// To write packets: `reserve` ids, `publish` each, and `ring_doorbell`. A reservation cannot be given back, and later
/// packets wait for it, so fill it, if need be with an empty barrier-AND. `submit` does all three steps.
template <class Ring>
class ring_members {
 public:
#pragma push_macro("slots")  // one of Qt's keywords
#undef slots
  /// The ring's slots, for code that writes packets in place. The packet with a given id lies at `id % size()`.
  [[nodiscard]] std::span<aql::packet> slots() const { return live().packets(); }
#pragma pop_macro("slots")
  [[nodiscard]] std::size_t size() const { return live().packets().size(); }

  /// The next id to be reserved.
  [[nodiscard]] std::uint64_t write_index() const { return live().write_index(); }

  /// The id of the next packet that the consumer will take. The slots of lower ids are free again. Their packets need
  /// not have completed.
  [[nodiscard]] std::uint64_t read_index() const { return live().read_index(); }

  /// Reserves `count` consecutive slots and returns the first id, or nothing if there is no room.
  [[nodiscard]] std::optional<std::uint64_t> try_reserve(std::size_t count = 1) {
    admit(count);
    return live().try_reserve(count);
  }

  /// Reserves `count` consecutive slots, after waiting for room, and returns the first id.
  [[nodiscard]] std::uint64_t reserve(std::size_t count = 1) {
    admit(count);
    for (;;) {
      if (const std::optional<std::uint64_t> id = live().try_reserve(count)) return *id;
      wait_for_room(count);
    }
  }

  /// Writes a reserved slot, with the head last. The packet may run at once, before any doorbell.
  void publish(std::uint64_t id, const aql::packet& packet) {
    refuse_invalid(packet);
    if (id < read_index() || id >= write_index() || is_published(slot(id))) {
      throw_error(errc::out_of_range, "aql: id ", id, " is not an unpublished reservation; the read index is ",
                  read_index(), " and the write index ", write_index());
    }
    write_packet(slot(id), packet);
  }

  /// Makes sure that the consumer looks at the ring. `id` is that of the last packet published.
  void ring_doorbell(std::uint64_t id) {
    if (id >= write_index()) {
      throw_error(errc::out_of_range, "aql: the doorbell takes the id of the last packet published, and ", id,
                  " is not below the write index ", write_index());
    }
    live().ring_doorbell(id);
  }

  /// Reserves a slot, publishes the packet and rings the doorbell. Returns the packet's id.
  [[gnu::flatten]] std::uint64_t submit(const aql::packet& packet) {
    refuse_invalid(packet);
    auto& target = live();
    const std::span<aql::packet> all = target.packets();  // read before the reservation, which later loads wait for
    const std::uint64_t id = reserve();
    deliver(target, slot_of(all, id), id, packet);
    return id;
  }

  /// Submits packets in order. Their ids are consecutive unless there are more than the ring holds.
  void submit(std::span<const aql::packet> packets) {
    std::ranges::for_each(packets, refuse_invalid);
    while (!packets.empty()) {
      const std::size_t count = std::min(packets.size(), size());
      submit_piece(packets.first(count));
      packets = packets.subspan(count);
    }
  }

 private:
  friend Ring;
  friend internals;

  ring_members() = default;

  [[nodiscard]] auto& live(const char* call = "aql") const {
    const auto& state = internals::state_of(static_cast<const Ring&>(*this));
    if (!state) throw_error(errc::invalid_argument, call, ": the ring was moved from");
    return *state;
  }

  [[nodiscard]] aql::packet& slot(std::uint64_t id) const { return slot_of(live().packets(), id); }

  void admit(std::size_t count) const {
    if (count > 1 && count > size()) {
      throw_error(errc::invalid_argument, "aql: cannot reserve ", count, " slots of a ring of ", size());
    }
    live().admit();
  }

  [[gnu::noinline]] void wait_for_room(std::size_t count) const {
    live().wait_for_read_index(write_index() + count - size());
  }

  static void refuse_invalid(const aql::packet& packet) {
    if (packet.type() == aql::packet_type::invalid) {
      throw_error(errc::bad_packet, "aql: a packet of type invalid (1) would stall the ring for ever");
    }
  }

  void submit_piece(std::span<const aql::packet> packets) {
    const std::uint64_t first = reserve(packets.size());
    // Last to first, so that the consumer finds them all at once.
    for (std::size_t i = packets.size(); i-- != 0;) write_packet(slot(first + i), packets[i]);
    live().ring_doorbell(first + packets.size() - 1);
  }
};

}  // namespace hawser::detail

#pragma once

#include <array>
#include <bit>
#include <concepts>
#include <cstddef>
#include <cstdint>

#include <hawser/config.hpp>

/// The Architected Queuing Language of HSA: 64-byte packets in a ring. The layouts are those of `hsa.h`.
namespace hawser::aql {

// On 32-bit Arm, padding stands for the reserved word that AQL puts after each pointer.
static_assert(std::endian::native == std::endian::little && alignof(std::uint64_t) == 8,
              "AQL needs a little-endian CPU that aligns 64-bit words");

/// What a packet asks for. Zero is not `invalid`, so zeroed memory is not an empty ring.
enum class packet_type : std::uint8_t {
  vendor_specific = 0,
  invalid = 1,
  kernel_dispatch = 2,
  barrier_and = 3,
  agent_dispatch = 4,
  barrier_or = 5,
};

/// How far a packet's memory fence reaches: nowhere, over its own device, or over the whole system.
enum class fence_scope : std::uint8_t { none = 0, agent = 1, system = 2 };

/// How a signal's value is compared with an operand, as signed numbers.
enum class condition : std::uint32_t {  // NOLINT(performance-enum-size): a packet's field
  equal = 0,
  not_equal = 1,
  less = 2,
  greater_equal = 3,
};

/// A packet's first 16 bits, unpacked. The defaults order it after all earlier packets and for all agents.
struct header {
  packet_type type = packet_type::invalid;    ///< What the rest of the packet means.
  bool barrier = true;                        ///< Whether the packet waits for all earlier ones to end.
  fence_scope acquire = fence_scope::system;  ///< The fence before the packet runs.
  fence_scope release = fence_scope::system;  ///< The fence after it has run.

  /// The header as it is stored in a packet.
  [[nodiscard]] constexpr std::uint16_t bits() const noexcept {
    return static_cast<std::uint16_t>(static_cast<unsigned>(type) | (barrier ? 1U << 8U : 0U) |
                                      (static_cast<unsigned>(acquire) << 9U) | (static_cast<unsigned>(release) << 11U));
  }

  /// Reads the header from the low 16 bits.
  [[nodiscard]] static constexpr header from_bits(std::uint32_t bits) noexcept {
    return {.type = static_cast<packet_type>(bits & 0xFFU),
            .barrier = (bits & (1U << 8U)) != 0,
            .acquire = static_cast<fence_scope>((bits >> 9U) & 3U),
            .release = static_cast<fence_scope>((bits >> 11U) & 3U)};
  }

  friend constexpr bool operator==(const header&, const header&) = default;
};

/// How a packet names a `counting_signal`. It does not own the signal. A default one names none.
struct signal_handle {
  std::uint64_t handle = 0;  ///< The runtime's number for the signal; 0 for none.

  /// Whether there is a signal.
  explicit constexpr operator bool() const noexcept { return handle != 0; }
  friend constexpr bool operator==(const signal_handle&, const signal_handle&) = default;
};

/// Runs a kernel. The grid counts work-items, so the last workgroup of a dimension may be partial.
struct kernel_dispatch_packet {
  std::uint16_t header = aql::header{.type = packet_type::kernel_dispatch}.bits();  ///< The bits of an `aql::header`.
  std::uint16_t dimensions = 1;                                                     ///< How many axes the grid has.
  std::array<std::uint16_t, 3> workgroup_size{1, 1, 1};  ///< Work-items in a workgroup, along each axis.
  std::uint16_t reserved0 = 0;                           ///< Must be 0.
  std::array<std::uint32_t, 3> grid_size{1, 1, 1};       ///< Work-items in the whole grid, along each axis.
  std::uint32_t private_segment_size = 0;                ///< Bytes of private memory for each work-item.
  std::uint32_t group_segment_size = 0;                  ///< Bytes of local memory for each workgroup.
  std::uint64_t kernel_object = 0;                       ///< The kernel, as its `native()` gives it.
  void* kernarg_address = nullptr;    ///< The arguments, which must not change until the packet completes.
  std::uint64_t reserved1 = 0;        ///< Must be 0.
  signal_handle completion_signal{};  ///< Is counted down when the packet has ended.
};

/// Asks the agent for one of its built-in functions.
struct agent_dispatch_packet {
  std::uint16_t header = aql::header{.type = packet_type::agent_dispatch}.bits();  ///< The bits of an `aql::header`.
  std::uint16_t function = 0;                ///< Which function the agent is to run.
  std::uint32_t reserved0 = 0;               ///< Must be 0.
  void* return_address = nullptr;            ///< Where the function's result goes.
  std::array<std::uint64_t, 4> arguments{};  ///< The function's arguments.
  std::uint64_t reserved1 = 0;               ///< Must be 0.
  signal_handle completion_signal{};         ///< Is counted down when the packet has ended.
};

/// Holds back later packets until signals have been seen at 0.
template <packet_type Type>
  requires(Type == packet_type::barrier_and || Type == packet_type::barrier_or)
struct barrier_packet {
  std::uint16_t header = aql::header{.type = Type}.bits();  ///< The bits of an `aql::header`.
  std::uint16_t reserved0 = 0;                              ///< Must be 0.
  std::uint32_t reserved1 = 0;                              ///< Must be 0.
  std::array<signal_handle, 5> dependencies{};              ///< The signals to wait for; unused ones are null.
  std::uint64_t reserved2 = 0;                              ///< Must be 0.
  signal_handle completion_signal{};                        ///< Is counted down when the packet has ended.
};

/// Waits for each dependency. A null one is met.
using barrier_and_packet = barrier_packet<packet_type::barrier_and>;

/// Waits for any dependency. A null one is never met.
using barrier_or_packet = barrier_packet<packet_type::barrier_or>;

/// AMD's packet that holds back later ones until `signal & mask` compares with `value`.
struct barrier_value_packet {
  static constexpr std::uint8_t amd_format = 2;  ///< AMD's number for this sort of vendor packet.

  std::uint16_t header = aql::header{.type = packet_type::vendor_specific}.bits();  ///< The bits of an `aql::header`.
  std::uint8_t format = amd_format;                  ///< Which sort of vendor packet this is.
  std::uint8_t reserved0 = 0;                        ///< Must be 0.
  std::uint32_t reserved1 = 0;                       ///< Must be 0.
  signal_handle signal{};                            ///< The signal to watch.
  std::int64_t value = 0;                            ///< What the masked signal is compared with.
  std::int64_t mask = -1;                            ///< The bits of the signal that count.
  aql::condition condition = aql::condition::equal;  ///< The comparison that ends the wait.
  std::uint32_t reserved2 = 0;                       ///< Must be 0.
  std::array<std::uint64_t, 2> reserved3{};          ///< Must be 0.
  signal_handle completion_signal{};                 ///< Is counted down when the packet has ended.
};

/// The struct of one type of packet, such as `kernel_dispatch_packet` or a vendor's own.
template <class P>
concept packet_layout = sizeof(P) == 64 && std::is_trivially_copyable_v<P> && requires(P layout) {
  layout.header;
  layout.completion_signal;
};

/// A packet of any type, as it lies in a ring. A default one is an empty slot.
struct packet {
  packet() = default;

  /// Takes the bytes of a packet of any layout.
  template <packet_layout P>
  packet(const P& layout) noexcept : packet{std::bit_cast<packet>(layout)} {}

  /// The packet's bytes in another layout. Check `type()` first.
  template <packet_layout P>
  [[nodiscard]] P as() const noexcept {
    return std::bit_cast<P>(*this);
  }

  /// The type in the packet's header.
  [[nodiscard]] constexpr packet_type type() const noexcept { return header::from_bits(head).type; }

  /// The header and the 16 bits after it. Storing them, with release, hands a slot to the consumer.
  std::uint32_t head = static_cast<std::uint32_t>(packet_type::invalid);
  std::array<std::byte, 52> body{};   ///< The bytes that depend on the type.
  signal_handle completion_signal{};  ///< Falls by 1 when the packet completes.
};

static_assert(sizeof(packet) == 64);
static_assert(packet_layout<kernel_dispatch_packet> && packet_layout<agent_dispatch_packet> &&
              packet_layout<barrier_and_packet> && packet_layout<barrier_value_packet>);

}  // namespace hawser::aql

namespace hawser::detail {

[[nodiscard]] constexpr bool meets(std::int64_t value, aql::condition test, std::int64_t operand) noexcept {
  switch (test) {
    case aql::condition::equal: return value == operand;
    case aql::condition::not_equal: return value != operand;
    case aql::condition::less: return value < operand;
    case aql::condition::greater_equal: return value >= operand;
  }
  return false;
}

}  // namespace hawser::detail

#pragma once

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <source_location>
#include <span>
#include <string_view>
#include <vector>

#include <hawser/backend/checked/context.hpp>
#include <hawser/backend/checked/hazard.hpp>
#include <hawser/backend/checked/memory.hpp>
#include <hawser/backend/checked/options.hpp>
#include <hawser/backend/checked/stream.hpp>
#include <hawser/backend/host.hpp>
#include <hawser/device/device.hpp>
#include <hawser/device/shareable.hpp>
#include <hawser/queue/concepts.hpp>

namespace hawser {

/// The host's CPUs, behaving as a device that is not coherent, and reporting the program's mistakes; see
/// `device::hazards`.
struct checked_backend {
  static constexpr std::string_view name = "checked";  ///< Its name, for `with_backend`, messages and handles.

  /// Which syncs `cached` memory needs.
  static constexpr hawser::coherence coherence = hawser::coherence::range_sync;
  static constexpr bool launches_functors = true;  ///< Queues take `launch` and `reduce`.
  static constexpr bool launches_tiles = true;     ///< Queues take launches on tiles.
  static constexpr bool copies_views = true;       ///< Copies and fills take views.
  static constexpr bool runs_on_cpu = true;        ///< Queues take other backends' CPU-visible buffers.
  static constexpr bool times_commands = true;     ///< Queues take timed commands.

  using options = checked_options;                                ///< What a `device` may be opened with.
  using context = detail::checked::context;                       ///< An open device.
  using memory = detail::checked::memory;                         ///< One allocation.
  using stream = detail::checked::stream<checked_backend>;        ///< Runs a queue's commands.
  using recording = detail::checked::recording<checked_backend>;  ///< Holds a graph's commands.

  /// What a `device` of this backend has beyond any other.
  template <detail::class_type Device>
  struct device_members {  // NOLINT(bugprone-crtp-constructor-accessibility): `Device` derives from it indirectly
    /// What the device has found so far, in that order.
    [[nodiscard]] std::vector<hazard> hazards() const { return static_cast<const Device&>(*this).context()->hazards(); }
  };

  /// How many devices there are.
  [[nodiscard]] static int count() noexcept { return 1; }
};

static_assert(tile_backend<checked_backend> && view_backend<checked_backend> && range_sync_backend<checked_backend> &&
              physical_address_backend<checked_backend> && shares<checked_backend, cached_t> &&
              exports_dma_buf<checked_backend, cached_t> && imports_dma_buf<checked_backend, cached_t>);

/// Reads as an accelerator would, from a `physical_address`, and is checked as that. It is ordered as the caller is.
/// Throws `errc::out_of_range` unless the bytes lie in one allocation of the device. Thread-safe.
template <std::derived_from<checked_backend> B>
void read_physical(const device<B>& dev, std::uint64_t address, std::span<std::byte> to,
                   std::source_location where = std::source_location::current()) {
  dev.context()->access_physical(address, to.size(), access_mode::read, {"read_physical", where},
                                 [to](std::span<std::byte> from) { std::ranges::copy(from, to.begin()); });
}

/// Writes as an accelerator would, to a `physical_address`, and is checked as that. It is ordered as the caller is.
/// Throws `errc::out_of_range` unless the bytes lie in one allocation of the device. Thread-safe.
template <std::derived_from<checked_backend> B>
void write_physical(const device<B>& dev, std::uint64_t address, std::span<const std::byte> from,
                    std::source_location where = std::source_location::current()) {
  dev.context()->access_physical(address, from.size(), access_mode::write, {"write_physical", where},
                                 [from](std::span<std::byte> to) { std::ranges::copy(from, to.begin()); });
}

}  // namespace hawser

#pragma once

#include <cstdint>
#include <string_view>

#include <hawser/backend/host/context.hpp>
#include <hawser/backend/host/memory.hpp>
#include <hawser/backend/host/recording.hpp>
#include <hawser/backend/host/stream.hpp>
#include <hawser/backend/host/workgroup.hpp>
#include <hawser/base/detail/address.hpp>
#include <hawser/device/shareable.hpp>
#include <hawser/memory/dma_buf.hpp>
#include <hawser/queue/concepts.hpp>

namespace hawser {
namespace detail::host {
// The AQL rings, which `<hawser/backend/host.hpp>` defines and `<hawser/core.hpp>` leaves out.
class counter;
class packet_inlet;
class packet_queue;
}  // namespace detail::host

/// The machine's own CPUs, as one device: ordinary memory, and AQL rings served by threads.
///
/// `uncached` and `device_local` buffers are ordinary cached memory too, under the rules of their kinds.
struct host_backend {
  static constexpr std::string_view name = "host";  ///< Its name, for `with_backend`, messages and handles.
  static constexpr hawser::coherence coherence = hawser::coherence::coherent;  ///< Which syncs `cached` memory needs.
  static constexpr bool launches_functors = true;                              ///< Queues take `launch` and `reduce`.
  static constexpr bool launches_tiles = true;                                 ///< Queues take launches on tiles.
  static constexpr bool copies_views = true;                                   ///< Copies and fills take views.
  static constexpr bool runs_on_cpu = true;     ///< Queues take other backends' CPU-visible buffers.
  static constexpr bool times_commands = true;  ///< Queues take timed commands.

  using context = detail::host::context;                    ///< An open device.
  using memory = detail::host::memory;                      ///< One allocation.
  using stream = detail::host::stream<host_backend>;        ///< Runs a queue's commands.
  using recording = detail::host::recording<host_backend>;  ///< Holds a graph's commands.
  using packet_queue = detail::host::packet_queue;          ///< Runs the packets of an `aql::ring`.
  using packet_inlet = detail::host::packet_inlet;          ///< The native queue of an `aql::proxy`.
  using counter = detail::host::counter;                    ///< The value of an `aql::counting_signal`.

  /// How many devices there are.
  [[nodiscard]] static int count() noexcept { return 1; }

  /// A function as the `kernel_object` of a kernel-dispatch packet.
  [[nodiscard]] static std::uint64_t kernel_object(aql::host_kernel kernel) noexcept {
    return detail::address_of(kernel);
  }
};

static_assert(tile_backend<host_backend> && view_backend<host_backend> && cpu_backend<host_backend> &&
              graph_backend<host_backend> && shares<host_backend, cached_t> &&
              exports_dma_buf<host_backend, cached_t> && imports_dma_buf<host_backend, cached_t>);

}  // namespace hawser

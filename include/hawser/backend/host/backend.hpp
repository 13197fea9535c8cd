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
  static constexpr std::string_view name = "host";
  static constexpr hawser::coherence coherence = hawser::coherence::coherent;
  static constexpr bool launches_functors = true;
  static constexpr bool launches_tiles = true;
  static constexpr bool copies_views = true;
  static constexpr bool runs_on_cpu = true;
  static constexpr bool times_commands = true;

  using context = detail::host::context;
  using memory = detail::host::memory;
  using stream = detail::host::stream<host_backend>;
  using recording = detail::host::recording<host_backend>;
  using packet_queue = detail::host::packet_queue;
  using packet_inlet = detail::host::packet_inlet;
  using counter = detail::host::counter;

  [[nodiscard]] static int count() noexcept { return 1; }

  /// For a kernel-dispatch packet.
  [[nodiscard]] static std::uint64_t kernel_object(aql::host_kernel kernel) noexcept {
    return detail::address_of(kernel);
  }
};

static_assert(tile_backend<host_backend> && view_backend<host_backend> && cpu_backend<host_backend> &&
              graph_backend<host_backend> && shares<host_backend, cached_t> &&
              exports_dma_buf<host_backend, cached_t> && imports_dma_buf<host_backend, cached_t>);

}  // namespace hawser

#pragma once

#include <exception>
#include <string>
#include <string_view>
#include <vector>

#include <hawser/backend/u_dma_buf/context.hpp>
#include <hawser/backend/u_dma_buf/memory.hpp>
#include <hawser/backend/u_dma_buf/node.hpp>
#include <hawser/device/concepts.hpp>
#include <hawser/device/shareable.hpp>
#include <hawser/memory/dma_buf.hpp>

namespace hawser {

/// The contiguous memory of the u-dma-buf module, with its physical addresses. Each of the module's nodes is a device,
/// and an allocation is whole pages of it. `device{name}` opens any of `nodes()`, and ordinals count through those.
///
/// Buffers are `cached`, and then synced by range, or `uncached`. There are no queues: use a host queue.
struct u_dma_buf_backend {
  static constexpr std::string_view name = "u_dma_buf";  ///< Its name, for `with_backend`, messages and handles.

  /// Which syncs `cached` memory needs.
  static constexpr hawser::coherence coherence = hawser::coherence::range_sync;

  using context = detail::u_dma_buf::context;  ///< An open device.
  using memory = detail::u_dma_buf::memory;    ///< One allocation.

  /// How many devices there are.
  [[nodiscard]] static int count() noexcept try {
    return static_cast<int>(nodes().size());
  } catch (const std::exception&) {
    return 0;
  }

  /// Why there is no device, for a message.
  [[nodiscard]] static std::string why_unavailable() { return detail::u_dma_buf::describe_nodes(); }

  /// The names in `/sys/class/u-dma-buf`, such as "udmabuf0", in alphabetical order.
  [[nodiscard]] static std::vector<std::string> nodes() { return detail::u_dma_buf::list_nodes(); }
};

static_assert(named_device_backend<u_dma_buf_backend> && physical_address_backend<u_dma_buf_backend> &&
              range_sync_backend<u_dma_buf_backend> && shares<u_dma_buf_backend, cached_t> &&
              shares<u_dma_buf_backend, uncached_t> && exports_dma_buf<u_dma_buf_backend, cached_t>);

}  // namespace hawser

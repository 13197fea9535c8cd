#pragma once

#include <exception>
#include <string>
#include <string_view>
#include <vector>

#include <hawser/backend/dma_heap/context.hpp>
#include <hawser/backend/dma_heap/heaps.hpp>
#include <hawser/backend/dma_heap/memory.hpp>
#include <hawser/device/concepts.hpp>
#include <hawser/device/shareable.hpp>
#include <hawser/memory/dma_buf.hpp>

namespace hawser {

/// Linux's dma-buf heaps. `device{}` is the CMA heap, and `device{name}` any of `heaps()`.
///
/// Buffers are `cached`, and each sync covers a whole allocation. There are no queues: use a host queue. A device
/// gets the memory as a dma-buf, from `lend`, `call_device` or `export_dma_buf`, and never by an address.
struct dma_heap_backend {
  static constexpr std::string_view name = "dma_heap";  ///< Its name, for `with_backend`, messages and handles.

  /// Which syncs `cached` memory needs.
  static constexpr hawser::coherence coherence = hawser::coherence::whole_sync;
  static constexpr bool has_device_addresses = false;  ///< A device gets the memory as a dma-buf.

  using context = detail::dma_heap::context;  ///< An open device.
  using memory = detail::dma_heap::memory;    ///< One allocation.

  /// 1 if there is a CMA heap. The other heaps have no ordinal, so that none is ever taken in its place.
  [[nodiscard]] static int count() noexcept try {
    return detail::dma_heap::find_cma_heap().empty() ? 0 : 1;
  } catch (const std::exception&) {
    return 0;
  }

  /// Why there is no device, for a message.
  [[nodiscard]] static std::string why_unavailable() {
    return "there is no CMA heap; " + detail::dma_heap::describe_heaps();
  }

  /// The names in `/dev/dma_heap`, such as "system", and "udmabuf" if the kernel has that.
  [[nodiscard]] static std::vector<std::string> heaps() { return detail::dma_heap::list_heaps(); }
};

static_assert(named_device_backend<dma_heap_backend> && whole_sync_backend<dma_heap_backend> &&
              shares<dma_heap_backend, cached_t> && exports_dma_buf<dma_heap_backend, cached_t> &&
              imports_dma_buf<dma_heap_backend, cached_t>);

}  // namespace hawser

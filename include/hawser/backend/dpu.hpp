#pragma once

#include <string>
#include <string_view>

#include <hawser/backend/dpu/context.hpp>
#include <hawser/backend/dpu/driver.hpp>
#include <hawser/backend/dpu/memory.hpp>
#include <hawser/device/concepts.hpp>
#include <hawser/device/shareable.hpp>
#include <hawser/os/device_node.hpp>

namespace hawser {

/// The contiguous memory of AMD's DPU, from `/dev/dpu` or `/dev/dpcma`, with its physical addresses.
///
/// Buffers are `cached`, and then synced by range, or `uncached`. One of the two needs `/dev/mem`, and is refused
/// without it. There are no queues: use a host queue.
struct dpu_backend {
  static constexpr std::string_view name = "dpu";  ///< Its name, for `with_backend`, messages and handles.

  /// Which syncs `cached` memory needs.
  static constexpr hawser::coherence coherence = hawser::coherence::range_sync;

  using context = detail::dpu::context;  ///< An open device.
  using memory = detail::dpu::memory;    ///< One allocation.

  /// How many devices there are.
  [[nodiscard]] static int count() noexcept { return detail::device_number(detail::dpu::choose_node()) != 0 ? 1 : 0; }

  /// Why there is no device, for a message.
  [[nodiscard]] static std::string why_unavailable() { return "there is neither a /dev/dpu nor a /dev/dpcma"; }
};

static_assert(physical_address_backend<dpu_backend> && range_sync_backend<dpu_backend> &&
              shares<dpu_backend, cached_t> && shares<dpu_backend, uncached_t> &&
              borrows_physical<dpu_backend, cached_t>);

}  // namespace hawser

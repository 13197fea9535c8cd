#pragma once

#include <string>
#include <type_traits>

#include <hawser/backend/gpu/api.hpp>
#include <hawser/backend/gpu/context.hpp>
#include <hawser/backend/gpu/memory.hpp>
#include <hawser/backend/gpu/pinner.hpp>
#include <hawser/backend/gpu/runtime.hpp>
#include <hawser/backend/gpu/stream.hpp>
#include <hawser/device/shareable.hpp>
#include <hawser/memory/dma_buf.hpp>
#include <hawser/queue/concepts.hpp>

namespace hawser::detail::gpu {

/// All of backend `B` but its name.
template <class B, vendor_api Api>
struct backend {  // NOLINT(bugprone-crtp-constructor-accessibility): a policy stays an aggregate
  static constexpr hawser::coherence coherence = hawser::coherence::coherent;
  static constexpr bool launches_functors = true;
  static constexpr bool launches_tiles = true;
  static constexpr bool copies_views = true;
  static constexpr bool times_commands = true;

  template <compiled_kernel Kernel>
  static constexpr bool launches_kernel = std::is_function_v<Kernel>;

  using context = gpu::context<Api>;
  using memory = gpu::memory<Api>;
  using stream = gpu::stream<B, Api>;
  using recording = gpu::recording<B, Api>;
  using native_stream = typename Api::stream;

  /// Starts the runtime, for the rest of the process.
  [[nodiscard]] static int count() noexcept { return runtime<Api>::count(); }

  [[nodiscard]] static std::string why_unavailable() { return runtime<Api>::why_unavailable(); }
};

template <class B>
concept complete_backend =
    tile_backend<B> && view_backend<B> && launches<B, void()> && borrows_streams<B> && timing_backend<B> &&
    graph_backend<B> && allocates<B, managed_t> && shares<B, cached_t> && shares<B, device_local_t> &&
    exports_dma_buf<B, device_local_t> && imports_dma_buf<B, device_local_t>;

}  // namespace hawser::detail::gpu

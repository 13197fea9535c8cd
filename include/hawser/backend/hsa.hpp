#pragma once

#include <concepts>
#include <exception>
#include <string>
#include <string_view>

#include <hawser/aql/backend.hpp>
#include <hawser/backend/hsa/code_object.hpp>
#include <hawser/backend/hsa/context.hpp>
#include <hawser/backend/hsa/counter.hpp>
#include <hawser/backend/hsa/memory.hpp>
#include <hawser/backend/hsa/packet_queue.hpp>
#include <hawser/backend/hsa/pinner.hpp>
#include <hawser/backend/hsa/runtime.hpp>
#include <hawser/backend/hsa/soft_queue.hpp>
#include <hawser/backend/hsa/stream.hpp>
#include <hawser/device/shareable.hpp>
#include <hawser/memory/dma_buf.hpp>
#include <hawser/queue/concepts.hpp>

namespace hawser {

/// AMD's GPUs through hsa-runtime64, from ROCm 5.2 on. Link with `-lhsa-runtime64`.
///
/// A file that launches functors or reduces needs hipcc or `clang++ -x hip`, and its program links HIP too, which loads
/// their code. Any other builds with any compiler, and may launch the kernels of an `hsa::code_object`.
struct hsa_backend {
  static constexpr std::string_view name = "hsa";  ///< Its name, for `with_backend`, messages and handles.
  static constexpr hawser::coherence coherence = hawser::coherence::coherent;  ///< Which syncs `cached` memory needs.
  static constexpr bool launches_functors = true;                              ///< Queues take `launch` and `reduce`.
  static constexpr bool launches_tiles = true;                                 ///< Queues take launches on tiles.
  static constexpr bool copies_views = true;                                   ///< Copies and fills take views.
  static constexpr bool times_commands = true;                                 ///< Queues take timed commands.

  /// A `grid` launch takes the kernel of a code object.
  template <compiled_kernel Kernel>
  static constexpr bool launches_kernel = std::same_as<Kernel, hsa::kernel>;

  using context = detail::hsa::context;                   ///< An open device.
  using memory = detail::hsa::memory;                     ///< One allocation.
  using stream = detail::hsa::stream<hsa_backend>;        ///< Runs a queue's commands.
  using recording = detail::hsa::recording<hsa_backend>;  ///< Holds a graph's commands.
  using native_stream = hsa_queue_t*;                     ///< What `call_native` hands its function.
  using packet_queue = detail::hsa::packet_queue;         ///< Runs the packets of an `aql::ring`.
  using packet_inlet = detail::hsa::soft_queue;           ///< The native queue of an `aql::proxy`.
  using counter = detail::hsa::counter;                   ///< The value of an `aql::counting_signal`.

  /// How many GPUs there are. It starts the runtime, for the rest of the process.
  [[nodiscard]] static int count() noexcept try {
    const detail::hsa::runtime& started = detail::hsa::runtime::get();
    return detail::hsa::runtime::inherited() ? 0 : static_cast<int>(started.gpus().size());
  } catch (const std::exception&) {
    return 0;
  }

  /// Why there is no device, for a message.
  [[nodiscard]] static std::string why_unavailable() { return detail::hsa::runtime::get().why_unavailable(); }
};

static_assert(tile_backend<hsa_backend> && view_backend<hsa_backend> && launches<hsa_backend, hsa::kernel> &&
              native_call_backend<hsa_backend> && timing_backend<hsa_backend> && aql::shares_counters<hsa_backend> &&
              shares<hsa_backend, device_local_t> && exports_dma_buf<hsa_backend, device_local_t> &&
              imports_dma_buf<hsa_backend, device_local_t>);

}  // namespace hawser

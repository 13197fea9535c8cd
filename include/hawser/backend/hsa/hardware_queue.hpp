#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <functional>
#include <mutex>
#include <utility>

#include <hawser/aql/backend.hpp>
#include <hawser/aql/detail/packet_ring.hpp>
#include <hawser/backend/hsa/api.hpp>
#include <hawser/backend/hsa/gpu.hpp>
#include <hawser/backend/hsa/owned_queue.hpp>
#include <hawser/backend/hsa/runtime.hpp>
#include <hawser/base/error.hpp>

namespace hawser::detail::hsa {

/// A queue that a GPU consumes, with timestamps switched on. Its size is rounded into the GPU's limits.
///
/// When it fails, or the GPUs are lost, nothing completes its packets. `on_failure` is then called on the runtime's
/// thread, perhaps more than once, and must not block.
class hardware_queue : loss_listener, public owned_queue {
 public:
  hardware_queue(const gpu& home, const aql::ring_options& options, std::function<void(std::exception_ptr)> on_failure)
      : loss_listener{{}, std::move(on_failure)}, owned_queue{create(home, options, this), options.producers} {
    check(::hsa_amd_profiling_set_profiler_enabled(native(), 1), "queue: switching timestamps on");
    runtime::get().listen(*this);
  }

  hardware_queue(const hardware_queue&) = delete;
  hardware_queue& operator=(const hardware_queue&) = delete;

  ~hardware_queue() {
    if (!runtime::inherited()) runtime::get().forget(*this);
  }

  /// Aborts what is running. When this returns, the queue touches no memory.
  void inactivate() const noexcept {
    std::call_once(inactivated_, [this] { ::hsa_queue_inactivate(native()); });
  }

 private:
  static hsa_queue_t* create(const gpu& home, const aql::ring_options& options, loss_listener* listener) {
    const auto size = std::clamp(static_cast<std::uint32_t>(options.size), home.smallest_queue, home.largest_queue);
    const hsa_queue_type32_t type =
        options.producers == aql::producers::one ? HSA_QUEUE_TYPE_SINGLE : HSA_QUEUE_TYPE_MULTI;
    hsa_queue_t* made = nullptr;
    runtime::get().refuse_if_lost();
    check(::hsa_queue_create(home.agent, size, type, on_error, listener, options.private_segment_size,
                             options.group_segment_size, &made),
          "queue: making one of ", size, " packets on GPU ", home.ordinal);
    return made;
  }

  static void on_error(hsa_status_t status, hsa_queue_t* queue, void* listener) noexcept {
    try {
      refuse(status, *queue);
    } catch (...) {
      runtime::get().tell(static_cast<const loss_listener*>(listener), std::current_exception());
    }
  }

  /// The GPU leaves a packet that it refuses at the read index.
  [[noreturn]] static void refuse(hsa_status_t status, const hsa_queue_t& queue) {
    switch (status) {
      case HSA_STATUS_ERROR_INVALID_PACKET_FORMAT:
      case HSA_STATUS_ERROR_INCOMPATIBLE_ARGUMENTS:
      case HSA_STATUS_ERROR_INVALID_ARGUMENT:
      case HSA_STATUS_ERROR_INVALID_ALLOCATION: {
        const std::uint64_t id = ::hsa_queue_load_read_index_scacquire(&queue);
        const std::uint32_t head = load_head(static_cast<aql::packet*>(queue.base_address)[id % queue.size]);
        throw_error(errc::bad_packet, "the GPU refused the packet of type ", head & 0xFFU, " at id ", id, ": ",
                    text_of(status));
      }
      default: throw_error(errc::device_failed, "the GPU stopped the queue: ", text_of(status));
    }
  }

  mutable std::once_flag inactivated_;
};

}  // namespace hawser::detail::hsa

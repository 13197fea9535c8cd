// Code that calls the runtime itself.

#define AMD_INTERNAL_BUILD  // or the header includes files by their paths in AMD's source tree
#include <dlfcn.h>
#include <hsa/hsa_api_trace.h>

#include <cstdint>
#include <memory>
#include <stdexcept>

#include "batches.hpp"
#include "materials.hpp"

namespace {

using queue_ptr = std::unique_ptr<hsa_queue_t, decltype(&hsa_queue_destroy)>;

queue_ptr make_queue(const materials& made, hsa_queue_type32_t type,
                     decltype(&hsa_queue_create) create = hsa_queue_create) {
  hsa_queue_t* queue = nullptr;
  if (create(made.dev.native(), ring_size, type, nullptr, nullptr, UINT32_MAX, UINT32_MAX, &queue) !=
      HSA_STATUS_SUCCESS) {
    throw std::runtime_error{"the runtime made no queue"};
  }
  return {queue, hsa_queue_destroy};
}

/// Writes a launch's arguments and packet in place. The arguments lie in a ring beside the packets', which is safe here
/// only because each batch is drained.
class launcher {
 public:
  launcher(const materials& made, const hsa_queue_t* queue)
      : slots_{static_cast<hsa_kernel_dispatch_packet_t*>(queue->base_address)},
        blocks_{made.arguments.data()},
        values_{made.values.native()},
        kernel_object_{made.kernel_object},
        completion_{made.completion.handle} {}

  void write(std::uint64_t id, std::uint32_t count) const {
    scale_arguments& block = blocks_[id % ring_size];
    block = {.values = values_, .factor = 1.0F, .count = count};
    hsa_kernel_dispatch_packet_t& slot = slots_[id % ring_size];
    slot.workgroup_size_x = 64;
    slot.workgroup_size_y = slot.workgroup_size_z = 1;
    slot.reserved0 = 0;
    slot.grid_size_x = 64;
    slot.grid_size_y = slot.grid_size_z = 1;
    slot.private_segment_size = slot.group_segment_size = 0;
    slot.kernel_object = kernel_object_;
    slot.kernarg_address = &block;
    slot.reserved2 = 0;
    slot.completion_signal = completion_;
    __atomic_store_n(reinterpret_cast<std::uint32_t*>(&slot),
                     hawser::aql::kernel_dispatch_packet{}.header | (1U << 16U), __ATOMIC_RELEASE);
  }

 private:
  hsa_kernel_dispatch_packet_t* slots_;
  scale_arguments* blocks_;
  float* values_;
  std::uint64_t kernel_object_;
  hsa_signal_t completion_;
};

void launches_by_hand(benchmark::State& state, gpu_is pace) {
  const materials made;
  const queue_ptr queue = make_queue(made, HSA_QUEUE_TYPE_MULTI);
  const launcher packets{made, queue.get()};
  const auto launch = [&](std::uint32_t i) {
    const std::uint64_t id = reserve_by_hand(queue.get());
    packets.write(id, i);
    ring_by_hand(queue.get(), id);
  };
  time_batches(state, pace, launch, [&] { made.drain_by_hand(queue.get()); });
}

/// With no atomic operation, and no look at the read index.
void launches_from_one_thread(benchmark::State& state, gpu_is pace) {
  const materials made;
  const queue_ptr queue = make_queue(made, HSA_QUEUE_TYPE_SINGLE);
  const launcher packets{made, queue.get()};
  std::uint64_t id = 0;
  const auto launch = [&](std::uint32_t i) {
    packets.write(id, i);
    hsa_queue_store_write_index_screlease(queue.get(), id + 1);
    ring_by_hand(queue.get(), id++);
  };
  time_batches(state, pace, launch, [&] { made.drain_by_hand(queue.get()), ++id; });
}

void time_packets(benchmark::State& state, gpu_is pace, const materials& made, hsa_queue_t* queue) {
  const hawser::aql::packet packet = made.dispatch(made.arguments.data());
  time_batches(state, pace, [&](std::uint32_t) { submit_by_hand(queue, packet); }, [&] { made.drain_by_hand(queue); });
}

void bare_packets(benchmark::State& state, gpu_is pace) {
  const materials made;
  time_packets(state, pace, made, make_queue(made, HSA_QUEUE_TYPE_MULTI).get());
}

const AmdExtTable& amd_table() {
  void* const tool = ::dlopen("libtable_tool.so", RTLD_NOW | RTLD_NOLOAD);
  const HsaApiTable* const table =
      tool != nullptr ? *static_cast<HsaApiTable**>(::dlsym(tool, "hsa_api_table")) : nullptr;
  if (table == nullptr || table->amd_ext_->version.minor_id != sizeof(AmdExtTable)) {
    throw std::runtime_error{"HSA_TOOLS_LIB must name libtable_tool.so, and the runtime must be that of the headers"};
  }
  return *table->amd_ext_;
}

void intercepted_packets(benchmark::State& state, gpu_is pace) {
  const materials made;
  const queue_ptr queue = make_queue(made, HSA_QUEUE_TYPE_MULTI, amd_table().hsa_amd_queue_intercept_create_fn);
  const auto pass_on = [](const void* packets, std::uint64_t count, std::uint64_t, void*,
                          hsa_amd_queue_intercept_packet_writer write) { write(packets, count); };
  amd_table().hsa_amd_queue_intercept_register_fn(queue.get(), pass_on, nullptr);
  time_packets(state, pace, made, queue.get());
}

}  // namespace

void register_hsa_peers() {
  gpu_contender("hsa launch", "by hand", launches_by_hand);
  gpu_contender("hsa launch", "by hand, for one thread only", launches_from_one_thread);
  gpu_contender("hsa replay", "by hand", launches_by_hand);
  gpu_contender("hsa proxy", "the runtime's intercept queue", intercepted_packets);
  gpu_contender("hsa proxy", "a bare packet, by hand", bare_packets);
}

// The AQL packet processor. It runs one packet of a queue at a time.

#include <hsa/amd_hsa_signal.h>
#include <hsa/hsa.h>

#include <algorithm>
#include <array>
#include <functional>
#include <string>
#include <vector>

#include "barrier_check.hpp"
#include "engine.hpp"
#include "kernel_runner.hpp"
#include "kernels.hpp"
#include "ring_reader.hpp"
#include "sanitizer.hpp"

namespace standin {
namespace {

struct barrier_value_packet {
  u64 header;
  hsa_signal_t signal;
  std::int64_t value;
  std::int64_t mask;
  u32 condition;
  std::array<u32, 5> reserved;
  hsa_signal_t completion;
};

enum vendor_format : std::uint8_t { cache_flush = 1, barrier_value = 2 };

class processor {
 public:
  explicit processor(const engine& hardware) : hardware_{hardware}, ring_{hardware}, kernels_{hardware, ring_} {}

  void run() try {
    for (;; ++id_) {
      const packet next = ring_.front();
      hardware_.stop_if_asked();
      tell_sanitizer(__tsan_acquire, ring_.address_of(id_));
      trace("queue ", hardware_.queue.queue_id, " packet ", id_, " header ", hex{next.header});
      refuse_malformed(next);
      tell_sanitizer(__tsan_release, ring_.address());
      ring_.free_slot();
      const u64 started = gpu_clock();
      execute(next);
      ring_.pop();
      complete(next, started);
    }
  } catch (const queue_error& error) {
    add_and_wake(ring_.queue().queue_inactive_signal, error.code);
  }

 private:
  static void refuse_malformed(const packet& next) {
    switch (next.type()) {
      case HSA_PACKET_TYPE_BARRIER_AND:
      case HSA_PACKET_TYPE_BARRIER_OR: return;
      case HSA_PACKET_TYPE_KERNEL_DISPATCH: return refuse_malformed(next.as<hsa_kernel_dispatch_packet_t>());
      case HSA_PACKET_TYPE_VENDOR_SPECIFIC:
        if (next.vendor_format == cache_flush || next.vendor_format == barrier_value) return;
        [[fallthrough]];
      default: throw queue_error{queue_error::bad_format};
    }
  }

  static void refuse_malformed(const hsa_kernel_dispatch_packet_t& next) {
    const u64 items = u64{next.workgroup_size_x} * next.workgroup_size_y * next.workgroup_size_z;
    if ((next.setup & 3U) == 0) throw queue_error{queue_error::bad_dimensions};
    if (items == 0 || items > 1024) throw queue_error{queue_error::bad_workgroup};
    if (next.group_segment_size > 64 << 10) throw queue_error{queue_error::bad_group_segment};
    if (next.kernel_object == 0) throw queue_error{queue_error::bad_code};
  }

  void execute(const packet& next) {
    const bool is_dispatch = next.type() == HSA_PACKET_TYPE_KERNEL_DISPATCH;
    const bool is_vendors = next.type() == HSA_PACKET_TYPE_VENDOR_SPECIFIC;
    bool waits = next.has_barrier_bit();
    if (is_vendors && next.vendor_format == barrier_value) {
      waits |= await(next.as<barrier_value_packet>());
    } else if (!is_vendors && !is_dispatch) {
      waits |= await(next.as<hsa_barrier_and_packet_t>(), next.type() == HSA_PACKET_TYPE_BARRIER_OR);
    }
    barriers_.begin(id_, waits);
    if (next.is_system_wide(HSA_PACKET_HEADER_SCACQUIRE_FENCE_SCOPE)) hardware_.shared.fences.acquire(hardware_.gpu);
    if (is_dispatch) dispatch(next.as<hsa_kernel_dispatch_packet_t>());
    if (next.is_system_wide(HSA_PACKET_HEADER_SCRELEASE_FENCE_SCOPE)) hardware_.shared.fences.release(hardware_.gpu);
  }

  /// Returns whether there was a dependency. One counts once it has been seen at 0, and a null one never meets an OR.
  bool await(const hsa_barrier_and_packet_t& barrier, bool any) {
    std::array<bool, 5> met{};
    poll_until([&] {
      for (std::size_t i = 0; i < met.size(); ++i) {
        const hsa_signal_t signal = barrier.dep_signal[i];
        met[i] = met[i] || (signal.handle != 0 ? load(signal) == 0 : !any);
      }
      return any ? std::ranges::any_of(met, std::identity{}) : std::ranges::all_of(met, std::identity{});
    });
    return std::ranges::any_of(barrier.dep_signal, [](hsa_signal_t signal) { return signal.handle != 0; });
  }

  bool await(const barrier_value_packet& barrier) {
    if (barrier.signal.handle == 0) return false;
    poll_until([&] {
      const std::int64_t value = load(barrier.signal) & barrier.mask;
      switch (barrier.condition) {
        case HSA_SIGNAL_CONDITION_EQ: return value == barrier.value;
        case HSA_SIGNAL_CONDITION_NE: return value != barrier.value;
        case HSA_SIGNAL_CONDITION_LT: return value < barrier.value;
        default: return value >= barrier.value;
      }
    });
    return true;
  }

  void dispatch(const hsa_kernel_dispatch_packet_t& next) {
    const std::string name = kernel_name(hardware_, next.kernel_object);
    trace("  kernel ", name, ", ", next.grid_size_x, " work-items along x");
    const std::vector<access>& accesses = kernels_.run(next, id_, name);
    ring_.look_ahead();
    barriers_.end(id_, name, accesses, ring_.published_below());
  }

  void complete(const packet& done, u64 started) const {
    if (done.completion.handle == 0) return;
    // HIP 6 keeps count of a graph's launches with a barrier that has no fence, and tells the program nothing by it.
    const bool is_bare_barrier =
        done.type() != HSA_PACKET_TYPE_KERNEL_DISPATCH && (done.header >> HSA_PACKET_HEADER_SCACQUIRE_FENCE_SCOPE) == 0;
    if (!is_bare_barrier) hardware_.shared.fences.completes(hardware_.queue.queue_id, id_);
    if ((ring_.queue().queue_properties & AMD_QUEUE_PROPERTIES_ENABLE_PROFILING) != 0) {
      auto& signal = hardware_.at<amd_signal_t>(done.completion.handle);
      signal.start_ts = started;
      signal.end_ts = gpu_clock();
    }
    add_and_wake(done.completion, -1);
  }

  template <class Condition>
  void poll_until(Condition condition) {
    hardware_.poll_until([&] { return condition() || (ring_.look_ahead(), false); });
  }

  [[nodiscard]] std::atomic_ref<std::int64_t> value_of(hsa_signal_t signal) const {
    return std::atomic_ref{hardware_.at<std::int64_t>(signal.handle + offsetof(amd_signal_t, value))};
  }

  [[nodiscard]] std::int64_t load(hsa_signal_t signal) const {
    const std::int64_t value = value_of(signal);
    tell_sanitizer(__tsan_acquire, signal.handle);
    return value;
  }

  /// A signal with no mailbox has no interrupt. The owner may destroy it once it changes, so it is read first.
  void add_and_wake(hsa_signal_t handle, std::int64_t operand) const {
    const auto& signal = hardware_.at<amd_signal_t>(handle.handle);
    const bool interrupts = signal.event_mailbox_ptr != 0;
    const u32 event = signal.event_id;
    tell_sanitizer(__tsan_release, handle.handle);
    value_of(handle) += operand;
    if (interrupts) hardware_.shared.events.set(event);
  }

  const engine& hardware_;
  ring_reader ring_;
  kernel_runner kernels_;
  barrier_check barriers_;
  u64 id_ = 0;
};

}  // namespace

void run_aql(const engine& hardware) { processor{hardware}.run(); }

}  // namespace standin

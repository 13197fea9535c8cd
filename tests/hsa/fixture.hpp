#pragma once

#include <atomic>
#include <cstdint>
#include <thread>

#include <hawser/backend/host.hpp>

#include "conformance/packet_fixture.hpp"
#include "hsa/code.hpp"

// In a namespace, or GCC warns of each parameter in the library that has the name.
inline namespace on_hsa {
using device = hawser::device<backend>;
}  // namespace on_hsa

using hawser::grid;

/// For `doctest::skip`.
inline bool lacks_second_gpu() noexcept { return device::count() < 2; }

struct with_gpu : with_packets {
  /// Has a kernel append `value` to the list.
  hawser::point append(auto&& target, int value) const {
    return target.launch(grid{1, 1}, appender, inout(list), value);
  }

  [[nodiscard]] ints appended() const { return items_of(contents(list)); }
  [[nodiscard]] ints appended_before_failure() const { return items_of(left_in(dev, list)); }

  static ints items_of(const ints& all) { return {all.begin() + 1, all.begin() + 1 + all[0]}; }

  hawser::hsa::code_object code{dev, code_path()};
  hawser::hsa::kernel appender = code.kernel("append");
  hawser::buffer<int, backend, hawser::device_local_t> list = holding(dev, ints(150'000), hawser::device_local);
  hawser::queue<backend> q{dev};
};

/// Submits a packet as code does that knows only the runtime.
inline void submit_by_hand(hsa_queue_t* queue, const aql::packet& packet) {
  const std::uint64_t id = hsa_queue_add_write_index_scacq_screl(queue, 1);
  while (id - hsa_queue_load_read_index_scacquire(queue) >= queue->size) std::this_thread::yield();
  hawser::detail::note_acquire(queue);
  aql::packet& slot = static_cast<aql::packet*>(queue->base_address)[id % queue->size];
  slot.body = packet.body;
  slot.completion_signal = packet.completion_signal;
  std::atomic_ref{slot.head}.store(packet.head, std::memory_order_release);
  hsa_signal_store_screlease(queue->doorbell_signal, static_cast<hsa_signal_value_t>(id));
}

inline void refused(const outcome& result, errc code, const char* reason) {
  CHECK_MESSAGE(result == code, reason);
  CHECK_MESSAGE(result.mentions(reason), result.message);
}

#pragma once

#include <hsa/amd_hsa_queue.h>
#include <hsa/hsa.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <cstddef>
#include <deque>
#include <vector>

#include "common.hpp"
#include "engine.hpp"
#include "kernels.hpp"
#include "queue_types.hpp"

namespace standin {

struct packet {
  template <class Layout>
  [[nodiscard]] Layout as() const {
    return std::bit_cast<Layout>(*this);
  }

  [[nodiscard]] u32 type() const { return header & 0xFFU; }
  [[nodiscard]] bool has_barrier_bit() const { return ((header >> HSA_PACKET_HEADER_BARRIER) & 1U) != 0; }
  [[nodiscard]] bool is_system_wide(hsa_packet_header_t fence) const {
    return ((header >> fence) & 3U) == HSA_FENCE_SCOPE_SYSTEM;
  }

  u16 header;
  std::uint8_t vendor_format;
  std::array<std::byte, 53> body;
  hsa_signal_t completion;
};

/// Reads an AQL ring as far ahead as its doorbell allows, and checks the doorbell's values and the kernels' arguments.
class ring_reader {
 public:
  explicit ring_reader(const engine& hardware)
      : hardware_{hardware},
        queue_{hardware.at<amd_queue_t>(address())},
        size_{hardware.queue.ring_size / sizeof(packet)} {}

  /// Of the queue, as the program knows it.
  [[nodiscard]] u64 address() const {
    return hardware_.queue.read_pointer_address - offsetof(amd_queue_t, read_dispatch_id);
  }

  [[nodiscard]] const amd_queue_t& queue() const { return queue_; }
  [[nodiscard]] u64 published_below() const { return next_ + ahead_.size(); }
  [[nodiscard]] u64 address_of(u64 id) const {
    return hardware_.queue.ring_base_address + (id % size_ * sizeof(packet));
  }

  /// Call it whenever the engine waits, so that arguments are seen as they were when their packet was handed over.
  void look_ahead() {
    if (const std::optional<u64> rung = hardware_.take_doorbell()) answer(*rung);
    for (u64 id = published_below(); id < std::min(limit_, read_index_ + size_); ++id) {
      auto& slot = hardware_.at<packet>(address_of(id));
      if ((std::atomic_ref{slot.header}.load() & 0xFFU) == HSA_PACKET_TYPE_INVALID) return;
      ahead_.push_back({.contents = slot, .arguments = arguments_of(slot)});
    }
  }

  /// Waits for the next packet.
  [[nodiscard]] packet front() {
    hardware_.poll_until([this] { return look_ahead(), !ahead_.empty(); });
    return ahead_.front().contents;
  }

  /// Gives its slot back. That comes before the packet runs, so the read index says nothing of completion.
  void free_slot() {
    std::atomic_ref{hardware_.at<packet>(address_of(next_)).header}.store(HSA_PACKET_TYPE_INVALID);
    hardware_.set_read_pointer(read_index_ = next_ + 1);
  }

  /// For when it has run.
  void pop() {
    if (arguments_of(ahead_.front().contents) != ahead_.front().arguments) {
      violation("kernarg", "the arguments of packet ", next_, " changed before it completed");
    }
    ahead_.pop_front();
    ++next_;
  }

 private:
  struct seen {
    packet contents;
    std::vector<std::byte> arguments;
  };

  /// With many producers a lower value can overwrite a higher one between two looks, so there the write index counts.
  void answer(u64 rung) {
    const u64 written = hardware_.write_pointer();
    const bool single = single_queues::get().contains(pointer_at<void>(address()));
    if (rung >= written) {
      violation("doorbell", "it was rung with ", rung, " at write index ", written, "; it takes the last packet's id");
    }
    if (single && rung + 1 < limit_) {
      violation("doorbell", "it was rung with ", rung, " after ", limit_ - 1, ", and the queue has a single producer");
    }
    limit_ = std::max(limit_, single ? rung + 1 : written);
  }

  /// Empty if they cannot be read. The dispatch itself then faults.
  [[nodiscard]] std::vector<std::byte> arguments_of(const packet& source) const try {
    if (source.type() != HSA_PACKET_TYPE_KERNEL_DISPATCH) return {};
    const auto dispatch = source.as<hsa_kernel_dispatch_packet_t>();
    const u32 size = kernarg_size(hardware_, dispatch.kernel_object);
    if (size == 0) return {};
    const std::byte* const data = hardware_.reach(reinterpret_cast<u64>(dispatch.kernarg_address), size, false).data;
    return {data, data + size};
  } catch (const page_fault&) {
    return {};
  }

  const engine& hardware_;
  const amd_queue_t& queue_;
  u64 size_;
  u64 next_ = 0;
  u64 read_index_ = 0;
  u64 limit_ = 0;  ///< The packets below it have been rung for.
  std::deque<seen> ahead_;
};

}  // namespace standin

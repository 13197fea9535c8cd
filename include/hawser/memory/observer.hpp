#pragma once

#include <cstdint>

#include <hawser/base/call_site.hpp>
#include <hawser/device/concepts.hpp>
#include <hawser/sync/timeline_view.hpp>

// For authors of backends that check programs: what the library tells their memory.

namespace hawser {

/// What the CPU does.
enum class cpu_step : std::uint8_t {
  begin,  ///< It opens a guard, or starts a host copy.
  end,
  flush,  ///< It shows the device what an open guard has written so far, since a command is about to read that.
  sync_for_cpu,
  sync_for_device,
  pointer,  ///< It takes `data()`.
  lend,     ///< It hands the bytes to a device that the program drives, by `lend` or `call_device`.
  take_back,
};

/// Something that the CPU does to a range that is not empty. It comes before the sync that goes with it.
struct cpu_event {
  cpu_step step = cpu_step::begin;             ///< What the CPU has done.
  byte_range range;                            ///< The bytes that it concerns.
  access_mode mode = access_mode::read_write;  ///< Whether they are read, written or both.
  call_site from;                              ///< The program's call.
};

/// A range has become a new buffer: a whole allocation, or a pool's block.
struct allocation_event {
  byte_range range;       ///< The new buffer's bytes.
  call_site from;         ///< The program's call.
  timeline_view queue{};  ///< If there is one, the buffer may be used only in this queue's order.
};

/// A backend whose memory, of every kind, is told of each `allocation_event` and `cpu_event`.
template <class B>
concept observes_memory = memory_backend<B> && requires(typename B::memory& memory) {
  memory.on_cpu_event(cpu_event{});
  memory.on_allocation(allocation_event{});
};

}  // namespace hawser

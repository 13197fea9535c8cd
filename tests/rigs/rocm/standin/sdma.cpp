// The copy engine of gfx9, as far as the runtimes use it. Its ring's pointers count bytes.

#include <atomic>
#include <cstring>

#include "engine.hpp"

namespace standin {
namespace {

enum class opcode : std::uint8_t { nop = 0, copy = 1, fence = 5, trap = 6, poll = 8, add = 10, timestamp = 13 };

u64 wide(const u32* words) { return words[0] | (u64{words[1]} << 32U); }

void copy_linear(const engine& hardware, const u32* word) {
  const u64 size = (word[1] & 0x3FFF'FFFFU) + 1;
  trace("queue ", hardware.queue.queue_id, " copies ", size, " bytes");
  const access from = hardware.reach(wide(word + 3), size, false);
  const access to = hardware.reach(wide(word + 5), size, true);
  hardware.shared.fences.copy_uses(from);
  hardware.shared.fences.copy_uses(to);
  std::memmove(to.data, from.data, size);
}

/// Returns the command's length in words, or 0 for one that is not modelled.
u32 execute(const engine& hardware, const u32* word) {
  const auto narrow_target = [&] { return std::atomic_ref{hardware.at<u32>(wide(word + 1))}; };
  const auto wide_target = [&] { return std::atomic_ref{hardware.at<u64>(wide(word + 1))}; };
  switch (static_cast<opcode>(word[0] & 0xFFU)) {
    case opcode::nop: return 1 + ((word[0] >> 16U) & 0x3FFFU);
    case opcode::copy:
      if (((word[0] >> 8U) & 0xFFU) != 0) return 0;
      copy_linear(hardware, word);
      return 7;
    case opcode::fence: narrow_target() = word[3]; return 4;
    case opcode::trap: hardware.shared.events.set(word[1] & 0xFFF'FFFFU); return 2;
    case opcode::poll:
      // The form that polls a register is a cache flush.
      if ((word[0] >> 31U) != 0) hardware.poll_until([&] { return (narrow_target() & word[4]) == word[3]; });
      return 6;
    case opcode::add: wide_target() += wide(word + 3); return 8;
    case opcode::timestamp: wide_target() = gpu_clock(); return 3;
    default: return 0;
  }
}

}  // namespace

void run_sdma(const engine& hardware) {
  const std::byte* const ring = hardware.reach(hardware.queue.ring_base_address, hardware.queue.ring_size, false).data;
  for (u64 position = 0, end = 0;;) {
    while (position >= end) {
      hardware.poll_until([&] { return hardware.take_doorbell().has_value(); });
      end = hardware.write_pointer();
    }
    hardware.stop_if_asked();
    const auto* const command = reinterpret_cast<const u32*>(ring + (position % hardware.queue.ring_size));
    const u32 words = execute(hardware, command);
    if (words == 0) {
      warn("the copy engine's command ", hex{command[0]}, " is not modelled");
      std::abort();
    }
    position += words * sizeof(u32);
    hardware.set_read_pointer(position);
  }
}

}  // namespace standin

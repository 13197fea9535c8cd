// The copy engine of gfx9, as far as the runtimes use it. Its ring's pointers count bytes.

#include <atomic>
#include <cstring>

#include "engine.hpp"

namespace standin {
namespace {

enum class opcode : std::uint8_t { nop = 0, copy = 1, fence = 5, trap = 6, poll = 8, add = 10, timestamp = 13 };

u64 wide(const u32* words) { return words[0] | (u64{words[1]} << 32U); }

enum copy_shape : std::uint8_t { linear = 0, box = 4 };

void copy_bytes(const engine& hardware, u64 target, u64 source, u64 size) {
  const access from = hardware.reach(source, size, false);
  const access to = hardware.reach(target, size, true);
  hardware.shared.fences.copy_uses(from);
  hardware.shared.fences.copy_uses(to);
  std::memmove(to.data, from.data, size);
}

void copy_linear(const engine& hardware, const u32* word) {
  const u64 size = (word[1] & 0x3FFF'FFFFU) + 1;
  trace("queue ", hardware.queue.queue_id, " copies ", size, " bytes");
  copy_bytes(hardware, wide(word + 5), wide(word + 3), size);
}

/// One side of a copy of a box: 5 words with an address, a corner, and the pitches less 1, all in elements.
u64 row_of(const u32* side, u64 element, u64 y, u64 z) {
  const u64 pitch = (side[3] >> 13U) + 1;
  const u64 slice_pitch = (side[4] & 0xFFF'FFFFU) + 1;
  y += (side[2] >> 16U) & 0x3FFFU;
  z += side[3] & 0x7FFU;
  return wide(side) + (element * ((side[2] & 0x3FFFU) + (y * pitch) + (z * slice_pitch)));
}

void copy_box(const engine& hardware, const u32* word) {
  const u64 element = u64{1} << (word[0] >> 29U);
  const u64 row_size = element * ((word[11] & 0x3FFFU) + 1);
  const u64 height = ((word[11] >> 16U) & 0x3FFFU) + 1;
  const u64 depth = (word[12] & 0x7FFU) + 1;
  trace("queue ", hardware.queue.queue_id, " copies ", depth, " x ", height, " rows of ", row_size, " bytes");
  for (u64 z = 0; z < depth; ++z) {
    for (u64 y = 0; y < height; ++y)
      copy_bytes(hardware, row_of(word + 6, element, y, z), row_of(word + 1, element, y, z), row_size);
  }
}

/// Returns the command's length in words, or 0 for one that is not modelled.
u32 execute(const engine& hardware, const u32* word) {
  const auto narrow_target = [&] { return std::atomic_ref{hardware.at<u32>(wide(word + 1))}; };
  const auto wide_target = [&] { return std::atomic_ref{hardware.at<u64>(wide(word + 1))}; };
  switch (static_cast<opcode>(word[0] & 0xFFU)) {
    case opcode::nop: return 1 + ((word[0] >> 16U) & 0x3FFFU);
    case opcode::copy:
      switch ((word[0] >> 8U) & 0xFFU) {
        case linear: copy_linear(hardware, word); return 7;
        case box: copy_box(hardware, word); return 13;
        default: return 0;
      }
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

#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <vector>

#include "global_memory.hpp"
#include "numbers.hpp"
#include "platform.hpp"

namespace gfx90a {

struct wave;

/// The scalar registers that have names, by their numbers in the encoding.
enum named_register : u8 { flat_scratch = 102, vcc = 106, m0 = 124, exec = 126 };

/// The upper halves of the flat addresses that lead to shared and to private memory, as the driver announces them.
inline constexpr u32 shared_aperture = 0x1'0000;
inline constexpr u32 private_aperture = 0x2'0000;

/// What the waves of one workgroup share.
struct workgroup {
  /// Throws `trap` beyond the end, where a GPU would lose the access in silence.
  [[nodiscard]] std::byte* reach(u32 address, u32 size) {
    if (u64{address} + size > shared.size()) {
      throw trap{"an access to byte " + std::to_string(address) + " is beyond the workgroup's " +
                 std::to_string(shared.size()) + " bytes of shared memory"};
    }
    return &shared[address];
  }

  std::vector<std::byte> shared;
  std::vector<wave*> at_barrier;
  u32 live = 0;  ///< How many of its waves have not ended.
};

/// 64 work-items that share a program counter.
struct wave {  // NOLINT(cppcoreguidelines-pro-type-member-init): registers start with what was left in them
  enum class phase : u8 { running, napping, at_barrier, ended };

  static constexpr u32 first_accumulator = 256;
  static constexpr u32 spare = 512;  ///< With the next, two vector registers that no kernel can name.

  [[nodiscard]] u64 pair(u32 index) const { return scalars[index] | (u64{scalars[index + 1]} << 32U); }

  void set_pair(u32 index, u64 value) {
    scalars[index] = static_cast<u32>(value);
    scalars[index + 1] = static_cast<u32>(value >> 32U);
  }

  [[nodiscard]] u64 active() const { return pair(exec); }

  template <class Visit>
  void for_each_active(Visit visit) const {
    for (u64 left = active(); left != 0; left &= left - 1) visit(static_cast<u32>(std::countr_zero(left)));
  }

  /// A byte of a lane's stack. The lanes' words alternate, and `base` counts the bytes of all of them.
  [[nodiscard]] std::byte* private_at(u64 base, u32 offset, u32 lane) {
    const u64 place = base + (((u64{offset / 4} * wave_size) + lane) * 4) + (offset % 4);
    if (place >= scratch.size())
      throw trap{"the stack of " + std::to_string(scratch.size() / wave_size) + " bytes overflows"};
    return &scratch[place];
  }

  /// Throws `refusal` for a mode that is not modelled.
  void set_mode(u32 value) {
    if (field(value, 0, 4) != 0) throw refusal{"rounding other than to the nearest"};
    if (field(value, 6, 2) != 3) throw refusal{"flushing the denormals of 16- and 64-bit floats"};
    mode = value;
  }

  /// Of 32-bit floats.
  [[nodiscard]] bool flushes_sources() const { return !bit(mode, 4); }
  [[nodiscard]] bool flushes_results() const { return !bit(mode, 5); }

  phase state;
  bool scc;      ///< The scalar condition code.
  bool indexes;  ///< Whether `m0` is added to the numbers of vector registers.
  u32 mode;
  u64 pc;  ///< Of the next instruction.
  workgroup* group;
  global_memory* memory;
  platform* outside;
  std::vector<std::byte> scratch;
  std::array<u32, 128> scalars;
  alignas(64) std::array<lanes<u32>, spare + 2> vectors;
};

}  // namespace gfx90a

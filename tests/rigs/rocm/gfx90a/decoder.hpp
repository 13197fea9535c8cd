#pragma once

#include <array>
#include <string>

#include "instruction.hpp"

namespace gfx90a {

/// Turns machine code into instructions. It goes by the bytes and not by their address, so code that is unloaded leaves
/// nothing stale. Each thread needs its own.
class decoder {
 public:
  /// The instruction that these 8 bytes begin with, which lives as long as the process. Throws `refusal` if any part of
  /// it is not modelled, and `trap` if it is none.
  [[nodiscard]] const instruction& decode(u64 bytes) {
    entry& known = recent_[(bytes * 0x9E37'79B9'7F4A'7C15) >> (64 - table_bits)];
    if (known.found == nullptr || known.bytes != bytes) known = {.bytes = bytes, .found = &look_up(bytes)};
    return *known.found;
  }

  /// For messages. It is empty if the bytes are no instruction.
  [[nodiscard]] static std::string text_of(u64 bytes);

 private:
  static constexpr u32 table_bits = 13;

  struct entry {
    u64 bytes = 0;
    const instruction* found = nullptr;
  };

  [[nodiscard]] static const instruction& look_up(u64 bytes);

  std::array<entry, 1U << table_bits> recent_;
};

}  // namespace gfx90a

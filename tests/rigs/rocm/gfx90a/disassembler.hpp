#pragma once

// Bytes to text, by ROCm's own code object manager, which has LLVM's tables of encodings.

#include <string>

#include "numbers.hpp"

namespace gfx90a {

struct disassembly {
  std::string text;
  u32 size = 0;  ///< 0 if the bytes are no instruction.
};

/// Loads the library, unless that is done. Call it on a thread of the program's, which may hold the loader's lock
/// while it waits for a kernel. Throws `std::runtime_error`. Thread-safe.
void load_disassembler();

/// The instruction that these 8 bytes begin with. For one thread at a time.
[[nodiscard]] disassembly disassemble(u64 bytes);

}  // namespace gfx90a

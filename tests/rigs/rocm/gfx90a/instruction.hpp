#pragma once

#include <array>
#include <memory>
#include <string>

#include "numbers.hpp"

namespace gfx90a {

struct instruction;
struct wave;

/// Which lane each lane takes a source from, in an instruction with the suffix `_dpp`.
struct movement {
  static constexpr u32 nowhere = wave_size;

  lanes<u32> from{};
  u64 writers = all_lanes;
  bool zero_fills = false;  ///< Whether a lane with no source takes 0. Otherwise it does not write.
};

struct operand {
  enum class form : u8 {
    absent,
    scalar,     ///< A scalar register.
    vector,     ///< A vector or an accumulation register.
    condition,  ///< The scalar condition code.
    integer,    ///< One of the small constants, which is as wide as its reader.
    literal,    ///< The 32 bits that follow the instruction.
    real,
  };

  form kind = form::absent;
  u32 index = 0;  ///< Of the first register.
  i64 number = 0;
  double real = 0;

  u32 shift = 0;  ///< With `width`, the part of the register that is meant.
  u32 width = 32;
  bool extends = false;    ///< Whether that part's sign fills the bits above it.
  bool preserves = false;  ///< For a result: whether the rest of the register stays.
  bool is_half = false;    ///< Whether a float has 16 bits here.
  bool absolute = false;
  bool negates = false;
  const movement* moved = nullptr;
};

/// What a mnemonic stands for.
struct operation {
  /// Which modifiers it takes, and how its operands are to be understood.
  enum trait : u16 {
    lane_wise = 1U << 0U,      ///< It takes parts of registers, and movements.
    clamps = 1U << 1U,         ///< Its result is a float, which `clamp` brings into [0, 1].
    accesses = 1U << 2U,       ///< It takes an offset and cache controls.
    accumulates = 1U << 3U,    ///< Its result is also its last source.
    two_results = 1U << 4U,    ///< The second is a mask.
    half_sources = 1U << 5U,   ///< Its sources that are floats have 16 bits.
    half_result = 1U << 6U,    ///< Likewise.
    selects = 1U << 7U,        ///< `op_sel` chooses the halves of its sources.
    keeps_half = 1U << 8U,     ///< It writes half of a register, which `op_sel` also chooses.
    mixes = 1U << 9U,          ///< `op_sel_hi` says which sources have 16 bits.
    no_operands = 1U << 10U,   ///< All that it needs is in the instruction's low 16 bits.
    writes_upper = 1U << 11U,  ///< The half that it writes is the upper one.
  };

  [[nodiscard]] bool is(trait which) const { return (traits & which) != 0; }
  [[nodiscard]] operation with(u32 more) const { return {run, detail, traits | more}; }

  void (*run)(wave&, const instruction&) = nullptr;
  u32 detail = 0;  ///< Tells apart the mnemonics that share a function.
  u32 traits = 0;
};

struct instruction {
  [[nodiscard]] u32 first_source() const { return does.is(operation::two_results) ? 2 : 1; }
  [[nodiscard]] const operand& result() const { return operands[0]; }
  [[nodiscard]] const operand& source(std::size_t place) const { return operands[first_source() + place]; }

  operation does;
  u32 size = 0;       ///< In bytes.
  u32 immediate = 0;  ///< The low 16 bits.
  u32 count = 0;      ///< Of operands.
  i32 offset = 0;
  bool coherent = false;  ///< The modifier `glc`, which on an atomic asks for the old value.
  bool clamped = false;
  std::array<operand, 5> operands;
  std::shared_ptr<movement> moves;
  std::shared_ptr<std::array<instruction, 2>> halves;  ///< Of a packed instruction.
  std::string text;
};

}  // namespace gfx90a

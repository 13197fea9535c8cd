#pragma once

// The instructions that choose among the halves of their operands.

#include <optional>

#include "instruction.hpp"

namespace gfx90a {

/// The modifiers `op_sel`, `op_sel_hi`, `neg_lo` and `neg_hi`, each with a bit for each source.
struct half_choices {
  u32 low_from = 0;
  std::optional<u32> high_from;
  u32 low_negated = 0;
  u32 high_negated = 0;
};

/// For an instruction that has one result, from halves of registers or in one.
void choose_halves(instruction& in, const half_choices& choices);

/// Makes `v_pk_NAME` of `v_NAME`. Its halves are two registers if `is_wide`, and else those of one.
void pack(instruction& in, const half_choices& choices, bool is_wide);

}  // namespace gfx90a

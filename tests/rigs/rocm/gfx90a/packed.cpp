#include "operands.hpp"
#include "packed.hpp"

namespace gfx90a {
namespace {

void take_half(operand& part, bool is_upper) {
  part.width = 16;
  part.shift = is_upper ? 16 : 0;
}

void take_upper_word(operand& pair) {
  if (pair.kind == operand::form::scalar || pair.kind == operand::form::vector) {
    ++pair.index;
  } else if (pair.kind == operand::form::integer) {
    pair.number >>= 32U;
  } else {
    throw refusal{"the upper half of this constant"};
  }
}

/// The halves go to spare registers first, since the result may be a source. `detail` is how many those take.
void run_packed(wave& w, const instruction& in) {
  for (const instruction& half : *in.halves) half.does.run(w, half);
  for (u32 word = 0; word < in.does.detail; ++word) {
    w.for_each_active(
        [&](u32 lane) { w.vectors[in.result().index + word][lane] = w.vectors[wave::spare + word][lane]; });
  }
}

}  // namespace

void choose_halves(instruction& in, const half_choices& choices) {
  const u32 sources = in.count - 1;
  for (u32 source = 0; source < sources; ++source) {
    operand& part = in.operands[1 + source];
    if (in.does.is(operation::mixes)) part.is_half = bit(choices.high_from.value_or(0), source);
    if (bit(choices.low_from, source) && (part.is_half || !in.does.is(operation::mixes))) take_half(part, true);
  }
  const bool is_upper = bit(choices.low_from, sources) || in.does.is(operation::writes_upper);
  if (in.does.is(operation::keeps_half)) {
    take_half(in.operands[0], is_upper);
    in.operands[0].preserves = true;
  } else if (is_upper) {
    throw refusal{"op_sel for this result"};
  }
}

void pack(instruction& in, const half_choices& choices, bool is_wide) {
  // `v_pk_mov_b32` takes each half from a source of its own, and `op_sel` chooses for both.
  const bool is_move = in.text.starts_with("v_pk_mov_b32");
  std::array halves{in, in};
  for (u32 high = 0; high < 2; ++high) {
    instruction& half = halves[high];
    const u32 from = high == 0 || is_move ? choices.low_from : choices.high_from.value_or(~0U);
    for (u32 source = 0; source + 1 < in.count; ++source) {
      operand& part = half.operands[1 + source];
      part.negates = bit(high == 0 ? choices.low_negated : choices.high_negated, source);
      if (!is_wide) take_half(part, bit(from, source));
      if (is_wide && bit(from, source)) take_upper_word(part);
    }
    if (is_move) half.operands[1] = half.operands[1 + high];

    operand& result = half.operands[0];
    result.index = wave::spare + (is_wide ? high : 0);
    result.preserves = true;
    if (!is_wide) take_half(result, high != 0);
  }
  in.halves = std::make_shared<std::array<instruction, 2>>(std::move(halves));
  in.does = {run_packed, is_wide ? 2U : 1U};
}

}  // namespace gfx90a

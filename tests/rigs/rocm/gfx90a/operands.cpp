#include <algorithm>
#include <bit>
#include <cmath>

#include "operands.hpp"

// NOLINTBEGIN(cppcoreguidelines-pro-type-member-init): each array of lanes is filled at once
namespace gfx90a {
namespace {

/// The register of a vector operand. `role` is 0 to 2 for a source, and 3 for the result.
u32 register_of(const wave& w, const operand& named, std::size_t role) {
  if (!w.indexes || !bit(w.scalars[m0], 12 + static_cast<u32>(role))) return named.index;
  const u32 index = named.index + field(w.scalars[m0], 0, 8);
  if (index >= wave::first_accumulator) throw trap{"an index is beyond the vector registers"};
  return index;
}

bool has_source(const movement& how, u64 active, u32 lane) {
  return how.from[lane] != movement::nowhere && bit(active, how.from[lane]);
}

template <class Bits>
void move_across(lanes<Bits>& values, const movement& how, u64 active) {
  const lanes<Bits> before = values;
  for (u32 lane = 0; lane < wave_size; ++lane)
    values[lane] = has_source(how, active, lane) ? before[how.from[lane]] : 0;
}

template <class Bits>
void change_signs(lanes<Bits>& values, const operand& from) {
  if (!from.absolute && !from.negates) return;
  const Bits sign = Bits{1} << (from.is_half ? 15 : (sizeof(Bits) * 8) - 1);
  for (Bits& each : values) each = (each & ~(from.absolute ? sign : 0)) ^ (from.negates ? sign : 0);
}

void flush_denormals(lanes<u32>& values) {
  for (u32& each : values) each = field(each, 23, 8) == 0 ? each & 0x8000'0000U : each;
}

template <class Real>
void clamp(lanes<bits_of<Real>>& values) {
  for (bits_of<Real>& each : values) {
    const auto value = from_bits<Real>(each);
    each = to_bits(value > 0 ? std::min(value, Real{1}) : Real{0});
  }
}

void blend(lanes<u32>& target, const lanes<u32>& values, u64 chosen) {
  if (chosen == all_lanes) {
    target = values;
    return;
  }
  for (; chosen != 0; chosen &= chosen - 1) target[zeros_below(chosen)] = values[zeros_below(chosen)];
}

}  // namespace

u32 uniform_word(const wave& w, const operand& from, format as) {
  switch (from.kind) {
    case operand::form::scalar: return w.scalars[from.index];
    case operand::form::condition: return w.scc ? 1 : 0;
    case operand::form::real:
      if (from.is_half) return to_half(static_cast<float>(from.real));
      if (as == format::short_integer) throw refusal{"a real constant as a 16-bit integer"};
      return to_bits(static_cast<float>(from.real));
    default: return static_cast<u32>(from.number);
  }
}

u64 uniform_pair(const wave& w, const operand& from, format as) {
  const auto bits = static_cast<u64>(from.number);
  switch (from.kind) {
    case operand::form::scalar: return w.pair(from.index);
    case operand::form::condition: return w.scc ? 1 : 0;
    case operand::form::real: return to_bits(from.real);
    case operand::form::literal:
      if (bits >> 32U != 0) return bits;
      if (as == format::real) return bits << 32U;
      return as == format::signed_integer ? to_bits(i64{static_cast<i32>(bits)}) : bits;
    default: return bits;
  }
}

lanes<u32> read_words(const wave& w, const instruction& in, std::size_t source, format as) {
  const operand& from = in.source(source);
  lanes<u32> values;
  if (from.kind == operand::form::vector) {
    values = w.vectors[register_of(w, from, source)];
  } else {
    values.fill(uniform_word(w, from, as));
  }
  if (from.moved != nullptr) move_across(values, *from.moved, w.active());
  if (from.width != 32) {
    const u32 above = 32 - from.shift - from.width;
    const u32 sign = from.extends ? 1U << (from.width - 1) : 0;
    for (u32& each : values) each = ((each << above >> (32 - from.width)) ^ sign) - sign;
  }
  change_signs(values, from);
  if (as == format::real && from.is_half) {
    for (u32& each : values) each = to_bits(from_half(each));
  } else if (as == format::real && w.flushes_sources()) {
    flush_denormals(values);
  }
  return values;
}

lanes<u64> read_pairs(const wave& w, const instruction& in, std::size_t source, format as) {
  const operand& from = in.source(source);
  lanes<u64> values;
  if (from.kind == operand::form::vector) {
    const u32 first = register_of(w, from, source);
    const lanes<u32>& low = w.vectors[first];
    const lanes<u32>& high = w.vectors[first + 1];
    for (u32 lane = 0; lane < wave_size; ++lane) values[lane] = low[lane] | (u64{high[lane]} << 32U);
  } else {
    values.fill(uniform_pair(w, from, as));
  }
  if (from.moved != nullptr) move_across(values, *from.moved, w.active());
  change_signs(values, from);
  return values;
}

u64 writers(const wave& w, const instruction& in) {
  if (!in.moves) return w.active();
  u64 chosen = w.active() & in.moves->writers;
  for (u32 lane = 0; lane < wave_size && !in.moves->zero_fills; ++lane) {
    if (!has_source(*in.moves, w.active(), lane)) chosen &= ~(u64{1} << lane);
  }
  return chosen;
}

void write(wave& w, const instruction& in, lanes<u32>& values, format as) {
  const operand& to = in.result();
  lanes<u32>& target = w.vectors[register_of(w, to, 3)];
  if (in.clamped) clamp<float>(values);
  if (as == format::real && to.is_half) {
    for (u32& each : values) each = to_half(from_bits<float>(each));
  } else if (as == format::real && w.flushes_results()) {
    flush_denormals(values);
  }
  if (to.width != 32) {
    const u32 ones = (1U << to.width) - 1;
    const u32 sign = to.extends ? 1U << (to.width - 1) : 0;
    const u32 kept = to.preserves ? ~(ones << to.shift) : 0;
    for (u32 lane = 0; lane < wave_size; ++lane)
      values[lane] = ((((values[lane] & ones) ^ sign) - sign) << to.shift) | (target[lane] & kept);
  }
  blend(target, values, writers(w, in));
}

void write(wave& w, const instruction& in, lanes<u64>& values, format /*as*/) {
  if (in.clamped) clamp<double>(values);
  const u32 first = register_of(w, in.result(), 3);
  const u64 chosen = writers(w, in);
  for (u32 half = 0; half < 2; ++half) {
    lanes<u32> words;
    for (u32 lane = 0; lane < wave_size; ++lane) words[lane] = static_cast<u32>(values[lane] >> (32 * half));
    blend(w.vectors[first + half], words, chosen);
  }
}

}  // namespace gfx90a
// NOLINTEND(cppcoreguidelines-pro-type-member-init)

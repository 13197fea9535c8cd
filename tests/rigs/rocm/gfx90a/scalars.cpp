// Arithmetic on scalar registers.

#include <algorithm>
#include <bit>
#include <cstddef>
#include <utility>

#include "operations.hpp"

namespace gfx90a {
namespace {

template <class T>
void set_scalar(wave& w, u32 index, T value) {
  if constexpr (sizeof(T) == 8) {
    w.set_pair(index, to_bits(value));
  } else {
    w.scalars[index] = to_bits(value);
  }
}

template <class Function, class Signature = decltype(&Function::operator())>
struct scalar_function;

/// `detail` is whether the condition code becomes "the result is not 0".
template <class Function, class Result, class... Sources>
struct scalar_function<Function, Result (Function::*)(Sources...) const> {
  static void run(wave& w, const instruction& in) {
    const Result value = [&]<std::size_t... Place>(std::index_sequence<Place...>) {
      return Function{}(uniform<Sources>(w, in.source(Place))...);
    }(std::index_sequence_for<Sources...>{});
    set_scalar(w, in.result().index, value);
    if (in.does.detail != 0) w.scc = value != 0;
  }
};

template <class Function, class Result, class Source>
struct scalar_function<Function, Result (Function::*)(Source, Source, bool&) const> {
  static void run(wave& w, const instruction& in) {
    set_scalar(w, in.result().index,
               Function{}(uniform<Source>(w, in.source(0)), uniform<Source>(w, in.source(1)), w.scc));
  }
};

/// The lambda leaves the condition code alone, or takes it as a third parameter.
template <class Function>
operation scalar(Function /*function*/, u32 traits = 0) {
  return {.run = scalar_function<Function>::run, .traits = traits};
}

template <class Function>
operation tested(Function /*function*/) {
  return {.run = scalar_function<Function>::run, .detail = 1};
}

/// Saves the mask of active lanes, and combines it with a source.
template <class Function>
void save_exec(wave& w, const instruction& in) {
  const u64 before = w.active();
  const u64 after = Function{}(uniform<u64>(w, in.source(0)), before);
  w.set_pair(in.result().index, before);
  w.set_pair(exec, after);
  w.scc = after != 0;
}

template <class Function>
void add_logic(const operation_list& list, std::string_view name, Function /*function*/) {
  const operation_list named = list.of(name);
  named.add("s_%_b32", tested([](u32 a, u32 b) { return static_cast<u32>(Function{}(a, b)); }));
  named.add("s_%_b64", tested(Function{}));
  named.add("s_%_saveexec_b64", {save_exec<Function>});
}

/// `detail` is the bit's new value.
template <class T>
void set_bit(wave& w, const instruction& in) {
  const T one = T{1} << (uniform<u32>(w, in.source(0)) % (sizeof(T) * 8));
  const T before = uniform<T>(w, in.result());
  set_scalar<T>(w, in.result().index, in.does.detail != 0 ? before | one : before & ~one);
}

template <class T>
void move_if(wave& w, const instruction& in) {
  if (w.scc) set_scalar(w, in.result().index, uniform<T>(w, in.source(0)));
}

/// `detail` is whether `m0` is added to the result's number, and not the source's.
template <class T>
void move_relative(wave& w, const instruction& in) {
  operand to = in.result();
  operand from = in.source(0);
  u32& index = in.does.detail != 0 ? to.index : from.index;
  if (w.scalars[m0] >= flat_scratch - index) throw trap{"an index is beyond the scalar registers"};
  index += w.scalars[m0];
  set_scalar(w, to.index, uniform<T>(w, from));
}

template <class T>
void add_for_width(const operation_list& list) {
  using signed_type = std::make_signed_t<T>;
  static constexpr u32 bits = sizeof(T) * 8;
  list.add("s_mov_b%", scalar([](T a) { return a; }));
  list.add("s_cmov_b%", {move_if<T>});
  list.add("s_movrels_b%", {move_relative<T>, 0});
  list.add("s_movreld_b%", {move_relative<T>, 1});
  list.add("s_cselect_b%", scalar([](T a, T b, bool& scc) { return scc ? a : b; }));
  list.add("s_not_b%", tested([](T a) { return ~a; }));
  list.add("s_lshl_b%", tested([](T a, u32 b) { return a << (b % bits); }));
  list.add("s_lshr_b%", tested([](T a, u32 b) { return a >> (b % bits); }));
  list.add("s_ashr_i%", tested([](signed_type a, u32 b) { return a >> (b % bits); }));
  list.add("s_bfe_u%", tested([](T a, u32 b) { return field(a, b % bits, field(b, 16, 7)); }));
  list.add("s_bfe_i%", tested([](signed_type a, u32 b) { return field(a, b % bits, field(b, 16, 7)); }));
  list.add("s_bfm_b%", scalar([](u32 a, u32 b) { return ((T{1} << (a % bits)) - 1) << (b % bits); }));
  list.add("s_bcnt0_i32_b%", tested([](T a) { return std::popcount(~a); }));
  list.add("s_bcnt1_i32_b%", tested([](T a) { return std::popcount(a); }));
  list.add("s_ff0_i32_b%", scalar([](T a) { return zeros_below(~a); }));
  list.add("s_ff1_i32_b%", scalar([](T a) { return zeros_below(a); }));
  list.add("s_flbit_i32_b%", scalar([](T a) { return zeros_above(a); }));
  list.add(bits == 32 ? "s_flbit_i32" : "s_flbit_i32_i64",
           scalar([](signed_type a) { return zeros_above(to_bits(a < 0 ? ~a : a)); }));
  list.add("s_bitset0_b%", {set_bit<T>, 0});
  list.add("s_bitset1_b%", {set_bit<T>, 1});
}

/// Its upper half becomes the carry.
u32 carrying(u64 sum, bool& scc) {
  scc = sum >> 32U != 0;
  return static_cast<u32>(sum);
}

i32 overflowing(i64 sum, bool& scc) {
  scc = sum != static_cast<i32>(sum);
  return static_cast<i32>(sum);
}

template <class T>
T choose(bool takes_first, T first, T second, bool& scc) {
  scc = takes_first;
  return takes_first ? first : second;
}

template <u32 Shift>
operation shift_and_add() {
  return scalar([](u32 a, u32 b, bool& scc) { return carrying((u64{a} << Shift) + b, scc); });
}

void add_arithmetic(const operation_list& list) {
  list.add("s_add_u32", scalar([](u32 a, u32 b, bool& scc) { return carrying(u64{a} + b, scc); }));
  list.add("s_sub_u32", scalar([](u32 a, u32 b, bool& scc) { return carrying(u64{a} - b, scc); }));
  list.add("s_addc_u32", scalar([](u32 a, u32 b, bool& scc) { return carrying(u64{a} + b + (scc ? 1 : 0), scc); }));
  list.add("s_subb_u32", scalar([](u32 a, u32 b, bool& scc) { return carrying(u64{a} - b - (scc ? 1 : 0), scc); }));
  list.add("s_add_i32", scalar([](i32 a, i32 b, bool& scc) { return overflowing(i64{a} + b, scc); }));
  list.add("s_sub_i32", scalar([](i32 a, i32 b, bool& scc) { return overflowing(i64{a} - b, scc); }));
  list.add("s_lshl1_add_u32", shift_and_add<1>());
  list.add("s_lshl2_add_u32", shift_and_add<2>());
  list.add("s_lshl3_add_u32", shift_and_add<3>());
  list.add("s_lshl4_add_u32", shift_and_add<4>());
  list.add("s_min_u32", scalar([](u32 a, u32 b, bool& scc) { return choose(a < b, a, b, scc); }));
  list.add("s_max_u32", scalar([](u32 a, u32 b, bool& scc) { return choose(a > b, a, b, scc); }));
  list.add("s_min_i32", scalar([](i32 a, i32 b, bool& scc) { return choose(a < b, a, b, scc); }));
  list.add("s_max_i32", scalar([](i32 a, i32 b, bool& scc) { return choose(a > b, a, b, scc); }));
  list.add("s_mul_i32", scalar([](u32 a, u32 b) { return a * b; }));
  list.add("s_mul_hi_u32", scalar([](u32 a, u32 b) { return static_cast<u32>((u64{a} * b) >> 32U); }));
  list.add("s_mul_hi_i32", scalar([](i32 a, i32 b) { return static_cast<i32>((i64{a} * b) >> 32U); }));
  list.add("s_abs_i32", tested([](u32 a) { return bit(a, 31) ? -a : a; }));
  list.add("s_absdiff_i32", tested([](u32 a, u32 b) { return bit(a - b, 31) ? b - a : a - b; }));
}

void add_rearrangements(const operation_list& list) {
  list.add("s_sext_i32_i8", scalar([](i32 a) { return field(a, 0, 8); }));
  list.add("s_sext_i32_i16", scalar([](i32 a) { return field(a, 0, 16); }));
  list.add("s_brev_b32", scalar([](u32 a) { return reversed(a); }));
  list.add("s_brev_b64", scalar([](u64 a) {
             return (u64{reversed(static_cast<u32>(a))} << 32U) | reversed(static_cast<u32>(a >> 32U));
           }));
  list.add("s_pack_ll_b32_b16", scalar([](u32 a, u32 b) { return (a & 0xFFFFU) | (b << 16U); }));
  list.add("s_pack_lh_b32_b16", scalar([](u32 a, u32 b) { return (a & 0xFFFFU) | (b & 0xFFFF'0000U); }));
  list.add("s_pack_hh_b32_b16", scalar([](u32 a, u32 b) { return (a >> 16U) | (b & 0xFFFF'0000U); }));
}

/// These have a signed constant of 16 bits.
void add_short_forms(const operation_list& list) {
  constexpr u32 in_place = operation::accumulates;
  list.add("s_movk_i32", scalar([](i32 k) { return field(k, 0, 16); }));
  list.add("s_cmovk_i32", scalar([](i32 k, i32 old, bool& scc) { return scc ? field(k, 0, 16) : old; }, in_place));
  list.add("s_addk_i32",
           scalar([](i32 k, i32 old, bool& scc) { return overflowing(i64{old} + field(k, 0, 16), scc); }, in_place));
  list.add("s_mulk_i32", scalar([](i32 k, u32 old) { return old * to_bits(field(k, 0, 16)); }, in_place));
}

}  // namespace

void add_scalars(const operation_list& list) {
  add_for_width<u32>(list.of("32"));
  add_for_width<u64>(list.of("64"));
  add_logic(list, "and", [](u64 a, u64 b) { return a & b; });
  add_logic(list, "or", [](u64 a, u64 b) { return a | b; });
  add_logic(list, "xor", [](u64 a, u64 b) { return a ^ b; });
  add_logic(list, "nand", [](u64 a, u64 b) { return ~(a & b); });
  add_logic(list, "nor", [](u64 a, u64 b) { return ~(a | b); });
  add_logic(list, "xnor", [](u64 a, u64 b) { return ~(a ^ b); });
  add_logic(list, "andn1", [](u64 a, u64 b) { return ~a & b; });
  add_logic(list, "andn2", [](u64 a, u64 b) { return a & ~b; });
  add_logic(list, "orn1", [](u64 a, u64 b) { return ~a | b; });
  add_logic(list, "orn2", [](u64 a, u64 b) { return a | ~b; });
  add_arithmetic(list);
  add_rearrangements(list);
  add_short_forms(list);
}

}  // namespace gfx90a

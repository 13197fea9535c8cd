// Arithmetic and logic on the integers of each lane.

#include <algorithm>
#include <bit>
#include <limits>
#include <utility>

#include "operations.hpp"

namespace gfx90a {
namespace {

template <class T>
T saturated(i64 value) {
  return static_cast<T>(std::clamp<i64>(value, std::numeric_limits<T>::min(), std::numeric_limits<T>::max()));
}

enum carry_detail : u8 { subtracts = 1, swaps = 2 };

/// A third source is the carry from before.
void add_with_carry(wave& w, const instruction& in) {
  const bool is_swapped = (in.does.detail & swaps) != 0;
  lanes<u32> a = read<u32>(w, in, is_swapped ? 1 : 0);
  const lanes<u32> b = read<u32>(w, in, is_swapped ? 0 : 1);
  const u64 carried = in.count == 5 ? uniform<u64>(w, in.source(2)) : 0;
  u64 carries = 0;
  for (u32 lane = 0; lane < wave_size; ++lane) {
    const u64 term = b[lane] + ((carried >> lane) & 1U);
    const u64 sum = (in.does.detail & subtracts) != 0 ? a[lane] - term : a[lane] + term;
    a[lane] = static_cast<u32>(sum);
    carries |= ((sum >> 32U) & 1U) << lane;
  }
  write(w, in, a);
  w.set_pair(in.operands[1].index, carries & writers(w, in));
}

/// The mask gets bit 64 of each sum.
template <class Narrow, class Wide>
void multiply_wide(wave& w, const instruction& in) {
  const lanes<u32> a = read<Narrow>(w, in, 0);
  const lanes<u32> b = read<Narrow>(w, in, 1);
  lanes<u64> sums = read<Wide>(w, in, 2);
  u64 carries = 0;
  for (u32 lane = 0; lane < wave_size; ++lane) {
    Wide sum = 0;
    const Wide product = Wide{from_bits<Narrow>(a[lane])} * from_bits<Narrow>(b[lane]);
    const bool overflows = __builtin_add_overflow(product, from_bits<Wide>(sums[lane]), &sum);
    sums[lane] = to_bits(sum);
    carries |= u64{overflows != std::cmp_less(sum, 0)} << lane;
  }
  write(w, in, sums);
  w.set_pair(in.operands[1].index, carries & w.active());
}

void select(wave& w, const instruction& in) {
  lanes<u32> values = read<u32>(w, in, 0);
  const lanes<u32> others = read<u32>(w, in, 1);
  const auto mask = uniform<u64>(w, in.source(2));
  for (u32 lane = 0; lane < wave_size; ++lane) values[lane] = bit(mask, lane) ? others[lane] : values[lane];
  write(w, in, values);
}

void swap_registers(wave& w, const instruction& in) {
  w.for_each_active(
      [&](u32 lane) { std::swap(w.vectors[in.result().index][lane], w.vectors[in.source(0).index][lane]); });
}

/// Each byte of `selectors` chooses a byte of the pair, the sign of one of its halves, or all zeros or ones.
u32 permuted(u32 high, u32 low, u32 selectors) {
  const u64 bytes = (u64{high} << 32U) | low;
  u32 result = 0;
  for (u32 shift = 0; shift < 32; shift += 8) {
    const u32 selector = field(selectors, shift, 8);
    u32 byte = selector == 12 ? 0 : 0xFF;
    if (selector < 8) byte = static_cast<u32>(field(bytes, selector * 8, 8));
    if (selector >= 8 && selector < 12 && !bit(bytes, ((selector - 8) * 16) + 15)) byte = 0;
    result |= byte << shift;
  }
  return result;
}

template <class T, u32 Width>
operation dot_product() {
  return per_lane([](T a, T b, u32 sum) {
    for (u32 shift = 0; shift < 32; shift += Width) sum += to_bits(field(a, shift, Width) * field(b, shift, Width));
    return sum;
  });
}

template <u32 Width>
operation sum_of_distances() {
  return per_lane([](u32 a, u32 b, u32 sum) {
    for (u32 shift = 0; shift < 32; shift += Width) {
      const u32 x = field(a, shift, Width);
      const u32 y = field(b, shift, Width);
      sum += x > y ? x - y : y - x;
    }
    return sum;
  });
}

void add_logic(const operation_list& list) {
  const operation move = per_lane([](u32 a) { return a; });
  for (const char* name : {"v_mov_b32", "v_accvgpr_read_b32", "v_accvgpr_write_b32", "v_accvgpr_mov_b32"})
    list.add(name, move);
  list.add("v_swap_b32", {swap_registers});
  list.add("v_cndmask_b32", {select, 0, operation::lane_wise});
  list.add("v_not_b32", per_lane([](u32 a) { return ~a; }));
  list.add("v_and_b32", per_lane([](u32 a, u32 b) { return a & b; }));
  list.add("v_or_b32", per_lane([](u32 a, u32 b) { return a | b; }));
  list.add("v_xor_b32", per_lane([](u32 a, u32 b) { return a ^ b; }));
  list.add("v_xnor_b32", per_lane([](u32 a, u32 b) { return ~(a ^ b); }));
  list.add("v_or3_b32", per_lane([](u32 a, u32 b, u32 c) { return a | b | c; }));
  list.add("v_and_or_b32", per_lane([](u32 a, u32 b, u32 c) { return (a & b) | c; }));
  list.add("v_lshl_or_b32", per_lane([](u32 a, u32 b, u32 c) { return (a << (b % 32)) | c; }));
  list.add("v_bfi_b32", per_lane([](u32 a, u32 b, u32 c) { return (a & b) | (~a & c); }));
  list.add("v_bfm_b32", per_lane([](u32 a, u32 b) { return ((1U << (a % 32)) - 1) << (b % 32); }));
  list.add("v_bfe_u32", per_lane([](u32 a, u32 b, u32 c) { return field(a, b % 32, c % 32); }));
  list.add("v_bfe_i32", per_lane([](i32 a, u32 b, u32 c) { return field(a, b % 32, c % 32); }));
  list.add("v_bfrev_b32", per_lane([](u32 a) { return reversed(a); }));
  list.add("v_bcnt_u32_b32", per_lane([](u32 a, u32 b) { return to_bits(std::popcount(a)) + b; }));
  list.add("v_ffbh_u32", per_lane([](u32 a) { return zeros_above(a); }));
  list.add("v_ffbh_i32", per_lane([](u32 a) { return zeros_above(bit(a, 31) ? ~a : a); }));
  list.add("v_ffbl_b32", per_lane([](u32 a) { return zeros_below(a); }));
  list.add("v_perm_b32", per_lane([](u32 a, u32 b, u32 c) { return permuted(a, b, c); }));
  list.add("v_alignbit_b32",
           per_lane([](u32 a, u32 b, u32 c) { return static_cast<u32>(((u64{a} << 32U) | b) >> (c % 32)); }));
  list.add("v_alignbyte_b32",
           per_lane([](u32 a, u32 b, u32 c) { return static_cast<u32>(((u64{a} << 32U) | b) >> (c % 4 * 8)); }));
}

template <class T>
void add_shifts(const operation_list& list) {
  using signed_type = std::make_signed_t<T>;
  static constexpr u32 bits = sizeof(T) * 8;
  list.add("v_lshlrev_b%", per_lane([](u32 a, T b) { return static_cast<T>(b << (a % bits)); }));
  list.add("v_lshrrev_b%", per_lane([](u32 a, T b) { return static_cast<T>(b >> (a % bits)); }));
  list.add("v_ashrrev_i%", per_lane([](u32 a, signed_type b) { return static_cast<signed_type>(b >> (a % bits)); }));
}

/// The 16-bit instructions that are new in gfx9 write half of a register, and the older ones clear the other half.
constexpr u32 in_half = operation::selects | operation::keeps_half;

template <class T>
void add_for_type(const operation_list& list) {
  constexpr u32 of_three = sizeof(T) == 2 ? in_half : 0;
  constexpr u32 of_sums = std::is_signed_v<T> ? of_three : 0;
  list.add("v_add_%", per_lane([](T a, T b) { return static_cast<T>(to_bits(a) + to_bits(b)); }).with(of_sums));
  list.add("v_sub_%", per_lane([](T a, T b) { return static_cast<T>(to_bits(a) - to_bits(b)); }).with(of_sums));
  list.add("v_add_% clamp", per_lane([](T a, T b) { return saturated<T>(i64{a} + b); }).with(of_sums));
  list.add("v_sub_% clamp", per_lane([](T a, T b) { return saturated<T>(i64{a} - b); }).with(of_sums));
  list.add("v_min_%", per_lane([](T a, T b) { return std::min(a, b); }));
  list.add("v_max_%", per_lane([](T a, T b) { return std::max(a, b); }));
  list.add("v_min3_%", per_lane([](T a, T b, T c) { return std::min(std::min(a, b), c); }).with(of_three));
  list.add("v_max3_%", per_lane([](T a, T b, T c) { return std::max(std::max(a, b), c); }).with(of_three));
  list.add("v_med3_%",
           per_lane([](T a, T b, T c) { return std::clamp(c, std::min(a, b), std::max(a, b)); }).with(of_three));
  if constexpr (std::is_unsigned_v<T>) {
    list.add("v_subrev_%", per_lane([](T a, T b) { return static_cast<T>(b - a); }));
    list.add("v_subrev_% clamp", per_lane([](T a, T b) { return saturated<T>(i64{b} - a); }));
    list.add("v_mul_lo_%", per_lane([](T a, T b) { return static_cast<T>(u32{a} * b); }));
  }
  if constexpr (sizeof(T) == 2) {
    const operation multiply_add = per_lane([](T a, T b, T c) { return static_cast<T>((i64{a} * b) + c); });
    list.add("v_mad_legacy_%", multiply_add);
    list.add("v_mad_%", multiply_add.with(in_half));
  }
}

template <class T>
i64 product_of_24(T a, T b) {
  return i64{field(a, 0, 24)} * field(b, 0, 24);
}

void add_products(const operation_list& list) {
  list.add("v_mul_hi_u32", per_lane([](u32 a, u32 b) { return static_cast<u32>((u64{a} * b) >> 32U); }));
  list.add("v_mul_hi_i32", per_lane([](i32 a, i32 b) { return static_cast<u32>((i64{a} * b) >> 32U); }));
  list.add("v_mul_u32_u24", per_lane([](u32 a, u32 b) { return static_cast<u32>(product_of_24(a, b)); }));
  list.add("v_mul_i32_i24", per_lane([](i32 a, i32 b) { return static_cast<u32>(product_of_24(a, b)); }));
  list.add("v_mul_hi_u32_u24", per_lane([](u32 a, u32 b) { return static_cast<u32>(product_of_24(a, b) >> 32U); }));
  list.add("v_mul_hi_i32_i24", per_lane([](i32 a, i32 b) { return static_cast<u32>(product_of_24(a, b) >> 32U); }));
  list.add("v_mad_u32_u24", per_lane([](u32 a, u32 b, u32 c) { return static_cast<u32>(product_of_24(a, b)) + c; }));
  list.add("v_mad_i32_i24", per_lane([](i32 a, i32 b, u32 c) { return static_cast<u32>(product_of_24(a, b)) + c; }));
  list.add("v_mad_u32_u16", per_lane([](u16 a, u16 b, u32 c) { return (u32{a} * b) + c; }).with(operation::selects));
  list.add("v_mad_i32_i16", per_lane([](i16 a, i16 b, u32 c) { return to_bits(a * b) + c; }).with(operation::selects));
  list.add("v_mad_u64_u32", {multiply_wide<u32, u64>, 0, operation::two_results});
  list.add("v_mad_i64_i32", {multiply_wide<i32, i64>, 0, operation::two_results});

  list.add("v_dot2_u32_u16", dot_product<u32, 16>());
  list.add("v_dot4_u32_u8", dot_product<u32, 8>());
  list.add("v_dot2_i32_i16", dot_product<i32, 16>());
  list.add("v_dot4_i32_i8", dot_product<i32, 8>());
  list.add("v_dot2c_i32_i16", dot_product<i32, 16>().with(operation::accumulates));
  list.add("v_dot4c_i32_i8", dot_product<i32, 8>().with(operation::accumulates));
}

void add_sums(const operation_list& list) {
  list.add("v_add3_u32", per_lane([](u32 a, u32 b, u32 c) { return a + b + c; }));
  list.add("v_xad_u32", per_lane([](u32 a, u32 b, u32 c) { return (a ^ b) + c; }));
  list.add("v_lshl_add_u32", per_lane([](u32 a, u32 b, u32 c) { return (a << (b % 32)) + c; }));
  list.add("v_add_lshl_u32", per_lane([](u32 a, u32 b, u32 c) { return (a + b) << (c % 32); }));
  list.add("v_sad_u8", sum_of_distances<8>());
  list.add("v_sad_u16", sum_of_distances<16>());
  list.add("v_sad_u32", sum_of_distances<32>());

  const operation_list carrying = list.of("co_u32", operation::lane_wise | operation::two_results);
  carrying.add("v_add_%", {add_with_carry, 0});
  carrying.add("v_addc_%", {add_with_carry, 0});
  carrying.add("v_sub_%", {add_with_carry, subtracts});
  carrying.add("v_subb_%", {add_with_carry, subtracts});
  carrying.add("v_subrev_%", {add_with_carry, subtracts | swaps});
  carrying.add("v_subbrev_%", {add_with_carry, subtracts | swaps});
}

}  // namespace

void add_integers(const operation_list& list) {
  add_logic(list);
  add_shifts<u16>(list.of("16"));
  add_shifts<u32>(list.of("32"));
  add_shifts<u64>(list.of("64"));
  add_for_type<u16>(list.of("u16"));
  add_for_type<i16>(list.of("i16"));
  add_for_type<u32>(list.of("u32"));
  add_for_type<i32>(list.of("i32"));
  add_products(list);
  add_sums(list);
  list.add("v_cvt_pk_u16_u32",
           per_lane([](u32 a, u32 b) { return saturated<u16>(a) | (u32{saturated<u16>(b)} << 16U); }));
  list.add("v_cvt_pk_i16_i32",
           per_lane([](i32 a, i32 b) { return to_bits(saturated<i16>(a)) | (to_bits(saturated<i16>(b)) << 16U); }));
}

}  // namespace gfx90a

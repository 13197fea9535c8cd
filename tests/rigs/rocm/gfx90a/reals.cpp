// Arithmetic on the floats of each lane, and conversions. Functions that a GPU approximates are the CPU's here.

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <numbers>

#include "operations.hpp"

namespace gfx90a {
namespace {

constexpr u32 halves = operation::half_sources | operation::half_result;

/// A number comes before a NaN, and -0 is less than 0.
template <class T>
T least(T a, T b) {
  return std::isnan(a) || b < a || (b == a && std::signbit(b)) ? b : a;
}

template <class T>
T most(T a, T b) {
  return -least(-a, -b);
}

float median(float a, float b, float c) {
  if (std::isnan(a) || std::isnan(b) || std::isnan(c)) return least(least(a, b), c);
  return most(least(a, b), least(most(a, b), c));
}

/// Rounds toward 0 and saturates. A NaN gives 0.
template <class Integer>
Integer integer_of(double value) {
  using limits = std::numeric_limits<Integer>;
  return std::isnan(value) ? Integer{0} : static_cast<Integer>(std::clamp<double>(value, limits::min(), limits::max()));
}

template <class T>
i32 exponent_of(T value) {
  return std::isfinite(value) && value != 0 ? std::ilogb(value) + 1 : 0;
}

/// The angle is in turns.
double radians_of(float turns) { return 2 * std::numbers::pi * std::remainder(double{turns}, 1.0); }

/// A run of 53 bits of 2/pi, as a term for reducing a large angle. Those that would give only whole turns are skipped.
double part_of_two_over_pi(u64 angle, u32 which) {
  static constexpr std::array<u64, 19> fraction{
      0xA2F9836E4E441529, 0xFC2757D1F534DDC0, 0xDB6295993C439041, 0xFE5163ABDEBBC561, 0xB7246E3A424DD2E0,
      0x06492EEA09D1921C, 0xFE1DEB1CB129A73E, 0xE88235F52EBB4484, 0xE99C7026B45F7E41, 0x3991D639835339F4,
      0x9C845F8BBDF9283B, 0x1FF897FFDE05980F, 0xEF2F118B5A0A6D1F, 0x6D367ECF27CB09B7, 0x4F463F669E5FEA2D,
      0x7527BAC7EBE5F17B, 0x3D0739F78A5292EA, 0x6BFB5FB11F8D5D08, 0x56033046FC7B6BAB};
  const auto exponent = static_cast<u32>(field(angle, 52, 11));
  const u32 first = (which % 32 * 53) + std::max(exponent, 1077U) - 1077;
  u64 digits = 0;
  for (u32 place = first; place < first + 53; ++place)
    digits = (digits << 1U) | (place < 1201 && bit(fraction[place / 64], 63 - (place % 64)) ? 1U : 0U);
  return std::ldexp(static_cast<double>(digits), (exponent >= 1968 ? 128 : 0) - 53 - static_cast<int>(first));
}

u32 half_toward_zero(float value) {
  const u32 nearest = to_half(value);
  return std::abs(from_half(nearest)) > std::abs(value) ? nearest - 1 : nearest;
}

/// A division ends in `v_div_fixup`, which here divides exactly. So the steps that guard its range need not scale.
template <class T>
void leave_unscaled(wave& w, const instruction& in) {
  lanes<bits_of<T>> values = read<T>(w, in, 0);
  write(w, in, values, format::real);
  w.set_pair(in.operands[1].index, 0);
}

/// `of_three` has the traits of those that are new in gfx9 for 16 bits, which write half of a register.
template <class T>
void add_arithmetic(const operation_list& list, u32 of_three = 0) {
  list.add("v_add_%", per_lane([](T a, T b) { return a + b; }));
  list.add("v_sub_%", per_lane([](T a, T b) { return a - b; }));
  list.add("v_subrev_%", per_lane([](T a, T b) { return b - a; }));
  list.add("v_mul_%", per_lane([](T a, T b) { return a * b; }));
  list.add("v_min_%", per_lane([](T a, T b) { return least(a, b); }));
  list.add("v_max_%", per_lane([](T a, T b) { return most(a, b); }));
  list.add("v_rcp_%", per_lane([](T a) { return 1 / a; }));
  list.add("v_sqrt_%", per_lane([](T a) { return std::sqrt(a); }));
  list.add("v_rsq_%", per_lane([](T a) { return static_cast<T>(1 / std::sqrt(double{a})); }));
  list.add("v_trunc_%", per_lane([](T a) { return std::trunc(a); }));
  list.add("v_floor_%", per_lane([](T a) { return std::floor(a); }));
  list.add("v_ceil_%", per_lane([](T a) { return std::ceil(a); }));
  list.add("v_rndne_%", per_lane([](T a) { return std::rint(a); }));
  list.add("v_frexp_mant_%", per_lane([](T a) { return std::ldexp(a, -exponent_of(a)); }));

  const operation fused = per_lane([](T a, T b, T c) { return std::fma(a, b, c); });
  const operation quotient = per_lane([](T /*estimate*/, T below, T above) { return above / below; });
  list.add("v_fma_%", fused.with(of_three));
  list.add("v_div_fixup_%", quotient.with(of_three));
  if (of_three != 0) {
    list.add("v_fma_legacy_%", fused);
    list.add("v_div_fixup_legacy_%", quotient);
    return;
  }
  list.add("v_fmac_%", fused.with(operation::accumulates));
  list.add("v_div_fmas_%", fused);
  list.add("v_div_scale_%", {leave_unscaled<T>, 0, operation::two_results});
  list.add("v_ldexp_%", per_lane([](T a, i32 b) { return std::ldexp(a, b); }));
  list.add("v_frexp_exp_i32_%", per_lane([](T a) { return exponent_of(a); }));
  list.add("v_fract_%",
           per_lane([](T a) { return std::min(a - std::floor(a), 1 - (std::numeric_limits<T>::epsilon() / 2)); }));
  list.add("v_cvt_i32_%", per_lane([](T a) { return integer_of<i32>(a); }));
  list.add("v_cvt_u32_%", per_lane([](T a) { return integer_of<u32>(a); }));
  list.add("v_cvt_%_i32", per_lane([](i32 a) { return static_cast<T>(a); }));
  list.add("v_cvt_%_u32", per_lane([](u32 a) { return static_cast<T>(a); }));
}

/// What only 16 and 32 bits have.
void add_narrow(const operation_list& list, u32 of_three = 0) {
  add_arithmetic<float>(list, of_three);
  list.add("v_exp_%", per_lane([](float a) { return std::exp2(a); }));
  list.add("v_log_%", per_lane([](float a) { return std::log2(a); }));
  list.add("v_sin_%", per_lane([](float a) { return static_cast<float>(std::sin(radians_of(a))); }));
  list.add("v_cos_%", per_lane([](float a) { return static_cast<float>(std::cos(radians_of(a))); }));
  list.add("v_min3_%", per_lane([](float a, float b, float c) { return least(least(a, b), c); }).with(of_three));
  list.add("v_max3_%", per_lane([](float a, float b, float c) { return most(most(a, b), c); }).with(of_three));
  list.add("v_med3_%", per_lane([](float a, float b, float c) { return median(a, b, c); }).with(of_three));
}

float flushed(float value) { return std::abs(value) < std::numeric_limits<float>::min() ? value * 0 : value; }

void add_singles(const operation_list& list) {
  add_narrow(list.of("f32"));
  // These round twice, and have no denormals in any mode.
  const operation unfused =
      per_lane([](float a, float b, float c) { return flushed(flushed(flushed(a) * flushed(b)) + flushed(c)); });
  for (const char* name : {"v_mad_f32", "v_madak_f32", "v_madmk_f32"}) list.add(name, unfused);
  list.add("v_mac_f32", unfused.with(operation::accumulates));
  list.add("v_mul_legacy_f32", per_lane([](float a, float b) { return a == 0 || b == 0 ? 0 : a * b; }));
  list.add("v_rcp_iflag_f32", per_lane([](float a) { return 1 / a; }));

  list.add("v_cvt_f32_f64", per_lane([](double a) { return static_cast<float>(a); }));
  list.add("v_cvt_f64_f32", per_lane([](float a) { return double{a}; }));
  list.add("v_cvt_flr_i32_f32", per_lane([](float a) { return integer_of<i32>(std::floor(a)); }));
  list.add("v_cvt_rpi_i32_f32", per_lane([](float a) { return integer_of<i32>(std::floor(a + 0.5F)); }));
  list.add("v_cvt_f32_ubyte0", per_lane([](u32 a) { return static_cast<float>(field(a, 0, 8)); }));
  list.add("v_cvt_f32_ubyte1", per_lane([](u32 a) { return static_cast<float>(field(a, 8, 8)); }));
  list.add("v_cvt_f32_ubyte2", per_lane([](u32 a) { return static_cast<float>(field(a, 16, 8)); }));
  list.add("v_cvt_f32_ubyte3", per_lane([](u32 a) { return static_cast<float>(field(a, 24, 8)); }));
}

void add_halves(const operation_list& list) {
  const operation_list narrow = list.of("f16", halves);
  add_narrow(narrow, operation::selects | operation::keeps_half);
  narrow.add("v_fract_%", per_lane([](float a) { return std::min(a - std::floor(a), from_half(0x3BFF)); }));
  narrow.add("v_ldexp_%", per_lane([](float a, i16 b) { return std::ldexp(a, b); }));
  narrow.add("v_frexp_exp_i16_%", per_lane([](float a) { return static_cast<i16>(exponent_of(a)); }));
  narrow.add("v_cvt_%_i16", per_lane([](i16 a) { return static_cast<float>(a); }));
  narrow.add("v_cvt_%_u16", per_lane([](u16 a) { return static_cast<float>(a); }));
  narrow.add("v_cvt_i16_%", per_lane([](float a) { return integer_of<i16>(a); }));
  narrow.add("v_cvt_u16_%", per_lane([](float a) { return integer_of<u16>(a); }));
  narrow.add("v_pack_b32_%", per_lane([](u16 a, u16 b) { return a | (u32{b} << 16U); }).with(operation::selects));

  const operation same = per_lane([](float a) { return a; });
  list.add("v_cvt_f32_f16", same.with(operation::half_sources));
  list.add("v_cvt_f16_f32", same.with(operation::half_result));
  list.add("v_cvt_pkrtz_f16_f32",
           per_lane([](float a, float b) { return half_toward_zero(a) | (half_toward_zero(b) << 16U); }));

  const operation mixed = per_lane([](float a, float b, float c) { return std::fma(a, b, c); }).with(operation::mixes);
  list.add("v_fma_mix_f32", mixed);
  list.add("v_fma_mixlo_f16", mixed.with(operation::half_result | operation::keeps_half));
  list.add("v_fma_mixhi_f16", mixed.with(operation::half_result | operation::keeps_half | operation::writes_upper));

  const operation dot = per_lane([](u32 a, u32 b, float c) {
    return (from_half(a) * from_half(b)) + (from_half(a >> 16U) * from_half(b >> 16U)) + c;
  });
  list.add("v_dot2_f32_f16", dot);
  list.add("v_dot2c_f32_f16", dot.with(operation::accumulates));
}

}  // namespace

void add_reals(const operation_list& list) {
  add_halves(list);
  add_singles(list);
  add_arithmetic<double>(list.of("f64"));
  list.add("v_trig_preop_f64", per_lane([](double a, u32 b) { return part_of_two_over_pi(to_bits(a), b); }));
}

}  // namespace gfx90a

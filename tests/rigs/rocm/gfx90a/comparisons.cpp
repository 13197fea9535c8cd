// Comparisons, of scalars and of lanes.

#include <array>
#include <string>

#include "operations.hpp"

namespace gfx90a {
namespace {

/// A comparison's `detail` has the outcomes for which it holds, and whether its result becomes the active lanes.
enum outcome : u8 { less = 1, equal = 2, greater = 4, unordered = 8, sets_exec = 16 };

template <class T>
bool holds(u32 outcomes, T a, T b) {
  if (a < b) return (outcomes & less) != 0;
  if (a > b) return (outcomes & greater) != 0;
  return (outcomes & (a == b ? equal : unordered)) != 0;
}

template <class Test>
void write_mask(wave& w, const instruction& in, Test test) {
  u64 mask = 0;
  for (u32 lane = 0; lane < wave_size; ++lane) mask |= u64{test(lane)} << lane;
  mask &= writers(w, in);
  w.set_pair(in.result().index, mask);
  if ((in.does.detail & sets_exec) != 0) w.set_pair(exec, mask);
}

template <class T>
void compare_lanes(wave& w, const instruction& in) {
  const auto a = read<T>(w, in, 0);
  const auto b = read<T>(w, in, 1);
  write_mask(w, in, [&](u32 lane) { return holds(in.does.detail, from_bits<T>(a[lane]), from_bits<T>(b[lane])); });
}

/// From 0: a signalling and a quiet NaN, and then from negative infinity by normal, denormal and zero to positive.
u32 class_of(u64 bits, u32 exponent_width, u32 fraction_width) {
  const u64 exponent = field(bits, fraction_width, exponent_width);
  const bool has_fraction = field(bits, 0, fraction_width) != 0;
  const bool is_largest = exponent == field(all_lanes, 0, exponent_width);
  if (is_largest && has_fraction) return bit(bits, fraction_width - 1) ? 1 : 0;
  u32 magnitude = has_fraction ? 1 : 0;
  if (exponent != 0) magnitude = is_largest ? 3 : 2;
  return bit(bits, exponent_width + fraction_width) ? 5 - magnitude : 6 + magnitude;
}

template <class Read, u32 ExponentWidth, u32 FractionWidth>
void classify(wave& w, const instruction& in) {
  const auto values = read<Read>(w, in, 0);
  const auto wanted = read<u32>(w, in, 1);
  write_mask(w, in, [&](u32 lane) { return bit(wanted[lane], class_of(values[lane], ExponentWidth, FractionWidth)); });
}

template <class T>
void compare_scalars(wave& w, const instruction& in) {
  w.scc = holds(in.does.detail, uniform<T>(w, in.operands[0]), uniform<T>(w, in.operands[1]));
}

template <class T>
void compare_with_constant(wave& w, const instruction& in) {
  w.scc = holds(in.does.detail, uniform<T>(w, in.operands[0]), field(static_cast<T>(in.immediate), 0, 16));
}

/// `detail` is the value that the bit is compared with.
template <class T>
void test_bit(wave& w, const instruction& in) {
  w.scc =
      bit(uniform<T>(w, in.operands[0]), uniform<u32>(w, in.operands[1]) % (sizeof(T) * 8)) == (in.does.detail != 0);
}

/// Adds `PREFIX_lt_%` and the other relations.
void add_relations(const operation_list& list, const std::string& prefix, operation does) {
  // By their outcomes.
  constexpr std::array<const char*, 16> names{"f", "lt",  "eq",  "le",  "gt",  "lg",  "ge",  "o",
                                              "u", "nge", "nlg", "ngt", "nle", "neq", "nlt", "tru"};
  const auto add = [&](const char* name, u32 outcomes) {
    list.add(prefix + "_" + name + "_%", {does.run, does.detail | outcomes, does.traits});
  };
  for (u32 outcomes = 0; outcomes < names.size(); ++outcomes) add(names[outcomes], outcomes);
  add("ne", less | greater);
  add("t", less | equal | greater);
}

void add_for_lanes(const operation_list& list, decltype(operation::run) compare,
                   decltype(operation::run) sort = nullptr) {
  add_relations(list, "v_cmp", {compare, 0, operation::lane_wise});
  add_relations(list, "v_cmpx", {compare, sets_exec, operation::lane_wise});
  if (sort == nullptr) return;
  list.add("v_cmp_class_%", {sort, 0, operation::lane_wise});
  list.add("v_cmpx_class_%", {sort, sets_exec, operation::lane_wise});
}

}  // namespace

void add_comparisons(const operation_list& list) {
  add_for_lanes(list.of("u16"), compare_lanes<u16>);
  add_for_lanes(list.of("i16"), compare_lanes<i16>);
  add_for_lanes(list.of("u32"), compare_lanes<u32>);
  add_for_lanes(list.of("i32"), compare_lanes<i32>);
  add_for_lanes(list.of("u64"), compare_lanes<u64>);
  add_for_lanes(list.of("i64"), compare_lanes<i64>);
  add_for_lanes(list.of("f16", operation::half_sources), compare_lanes<float>, classify<u32, 5, 10>);
  add_for_lanes(list.of("f32"), compare_lanes<float>, classify<u32, 8, 23>);
  add_for_lanes(list.of("f64"), compare_lanes<double>, classify<double, 11, 52>);

  add_relations(list.of("u32"), "s_cmp", {compare_scalars<u32>});
  add_relations(list.of("i32"), "s_cmp", {compare_scalars<i32>});
  add_relations(list.of("u64"), "s_cmp", {compare_scalars<u64>});
  add_relations(list.of("u32"), "s_cmpk", {compare_with_constant<u32>});
  add_relations(list.of("i32"), "s_cmpk", {compare_with_constant<i32>});
  list.add("s_bitcmp0_b32", {test_bit<u32>, 0});
  list.add("s_bitcmp1_b32", {test_bit<u32>, 1});
  list.add("s_bitcmp0_b64", {test_bit<u64>, 0});
  list.add("s_bitcmp1_b64", {test_bit<u64>, 1});
}

}  // namespace gfx90a

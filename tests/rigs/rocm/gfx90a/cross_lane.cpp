// Instructions that move values between lanes, or between a lane and the scalar registers.

#include <bit>

#include "operations.hpp"

namespace gfx90a {
namespace {

void read_lane(wave& w, const instruction& in) {
  w.scalars[in.result().index] = w.vectors[in.source(0).index][uniform<u32>(w, in.source(1)) % wave_size];
}

void read_first_lane(wave& w, const instruction& in) {
  w.scalars[in.result().index] = w.vectors[in.source(0).index][w.active() != 0 ? zeros_below(w.active()) : 0];
}

void write_lane(wave& w, const instruction& in) {
  w.vectors[in.result().index][uniform<u32>(w, in.source(1)) % wave_size] = uniform<u32>(w, in.source(0));
}

/// Counts the bits of half a mask that belong to lower lanes. `detail` is that half's first lane.
void count_below(wave& w, const instruction& in) {
  const lanes<u32> masks = read<u32>(w, in, 0);
  lanes<u32> counts = read<u32>(w, in, 1);
  for (u32 lane = 0; lane < wave_size; ++lane)
    counts[lane] += to_bits(std::popcount((u64{masks[lane]} << in.does.detail) & ((u64{1} << lane) - 1)));
  write(w, in, counts);
}

/// Each lane takes the value of lane `choose(lane)`, or 0 if that is not active.
template <class Choose>
void gather(wave& w, const instruction& in, const lanes<u32>& values, Choose choose) {
  lanes<u32> results{};
  for (u32 lane = 0; lane < wave_size; ++lane) {
    if (const u32 from = choose(lane); bit(w.active(), from)) results[lane] = values[from];
  }
  write(w, in, results);
}

u32 lane_at(u32 address, const instruction& in) { return (address + in.immediate) / 4 % wave_size; }

void pull(wave& w, const instruction& in) {
  const lanes<u32> addresses = read<u32>(w, in, 0);
  gather(w, in, read<u32>(w, in, 1), [&](u32 lane) { return lane_at(addresses[lane], in); });
}

void push(wave& w, const instruction& in) {
  const lanes<u32> addresses = read<u32>(w, in, 0);
  const lanes<u32> values = read<u32>(w, in, 1);
  lanes<u32> results{};
  w.for_each_active([&](u32 lane) { results[lane_at(addresses[lane], in)] = values[lane]; });
  write(w, in, results);
}

/// The offset is a permutation of each four lanes, or else three masks for the lane's number within 32.
void swizzle(wave& w, const instruction& in) {
  const u32 pattern = in.immediate;
  if (bit(pattern, 15) && bit(pattern, 14)) throw refusal{"a swizzle that rotates or transforms"};
  gather(w, in, read<u32>(w, in, 0), [pattern](u32 lane) {
    if (bit(pattern, 15)) return (lane & ~3U) | field(pattern, lane % 4 * 2, 2);
    return (lane & 32U) | (((lane & field(pattern, 0, 5)) | field(pattern, 5, 5)) ^ field(pattern, 10, 5));
  });
}

}  // namespace

void add_cross_lane(const operation_list& list) {
  list.add("v_readlane_b32", {read_lane});
  list.add("v_readfirstlane_b32", {read_first_lane});
  list.add("v_writelane_b32", {write_lane});
  list.add("v_mbcnt_lo_u32_b32", {count_below, 0});
  list.add("v_mbcnt_hi_u32_b32", {count_below, 32});
  list.add("ds_bpermute_b32", {pull, 0, operation::accesses});
  list.add("ds_permute_b32", {push, 0, operation::accesses});
  list.add("ds_swizzle_b32", {swizzle, 0, operation::accesses});
}

}  // namespace gfx90a

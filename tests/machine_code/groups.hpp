#pragma once

// What work-items do together: shared memory, barriers, shuffles and atomics.

#include <algorithm>
#include <cstdint>
#include <numeric>
#include <vector>

#include "fixture.hpp"

// NOLINTBEGIN(readability-static-accessed-through-instance)
template <class T>
__global__ void multiply_in_tiles(const int* a, const int* b, int* product, unsigned side) {
  __shared__ T left[16][16];
  __shared__ T right[16][16];
  const unsigned x = threadIdx.x;
  const unsigned y = threadIdx.y;
  const unsigned column = (blockIdx.x * 16) + x;
  const unsigned row = (blockIdx.y * 16) + y;
  int sum = 0;
  for (unsigned tile = 0; tile < side; tile += 16) {
    left[y][x] = static_cast<T>(a[(row * side) + tile + x] % 100);
    right[y][x] = static_cast<T>(b[((tile + y) * side) + column] % 100);
    __syncthreads();
    for (unsigned k = 0; k < 16; ++k) sum += static_cast<int>(left[y][k] * right[k][x]);
    __syncthreads();
  }
  product[(row * side) + column] = sum;
}

TEST_CASE_TEMPLATE("a product of matrices in tiles of shared memory", T, std::int8_t, std::int16_t, float, double) {
  constexpr std::size_t side = 48;
  const std::vector<int> values = seeded_ints(2 * side * side);
  std::vector<int> wanted(side * side);
  for (std::size_t place = 0; place < wanted.size(); ++place) {
    for (std::size_t k = 0; k < side; ++k)
      wanted[place] += values[(place / side * side) + k] % 100 * (values[((side + k) * side) + (place % side)] % 100);
  }
  const on_device<int> factors{values};
  const on_device<int> product{wanted.size()};
  multiply_in_tiles<T><<<dim3{3, 3}, dim3{16, 16}>>>(factors.get(), factors.get() + (side * side), product.get(), side);
  CHECK((product.contents() == wanted));
}

static __global__ void number_items(unsigned* out) {
  const unsigned x = (blockIdx.x * blockDim.x) + threadIdx.x;
  const unsigned y = (blockIdx.y * blockDim.y) + threadIdx.y;
  const unsigned z = (blockIdx.z * blockDim.z) + threadIdx.z;
  const unsigned place = (((z * gridDim.y * blockDim.y) + y) * gridDim.x * blockDim.x) + x;
  out[place] += place + 1;
}

TEST_CASE("each work-item of a grid with odd sides runs once") {
  std::vector<unsigned> wanted(std::size_t{2} * 3 * 4 * 7 * 5 * 3);
  std::iota(wanted.begin(), wanted.end(), 1);
  const on_device<unsigned> out{wanted.size()};
  number_items<<<dim3{2, 3, 4}, dim3{7, 5, 3}>>>(out.get());
  CHECK((out.contents() == wanted));
}

/// Each lane starts with its own number. One that is given no value has -1.
static __global__ void exchange_lanes(outcomes<int>* results) {
  const int lane = static_cast<int>(threadIdx.x);
  outcomes<int>& out = results[lane];
  out(__shfl(lane, 5));
  out(__shfl_xor(lane, 9));
  out(__shfl_up(lane, 3, 16));
  out(__popcll(__ballot(static_cast<int>(lane % 3 == 0)) >> lane));
  out(__lane_id());
  out(__builtin_amdgcn_readlane(lane * 2, 40));
  out(lane >= 20 ? __builtin_amdgcn_readfirstlane(lane) : -1);
  out(__builtin_amdgcn_ds_permute((lane + 1) * 4, lane));
  out(__builtin_amdgcn_ds_swizzle(lane, 0x141F));
  out(__builtin_amdgcn_ds_swizzle(lane, 0x801B));
  out(__builtin_amdgcn_update_dpp(-1, lane, 0x4E, 0xF, 0xF, false));
  out(__builtin_amdgcn_update_dpp(-1, lane, 0x102, 0xF, 0xF, false));
  out(__builtin_amdgcn_update_dpp(-1, lane, 0x113, 0xF, 0xF, true));
  out(__builtin_amdgcn_update_dpp(-1, lane, 0x121, 0x5, 0x3, false));
  out(__builtin_amdgcn_update_dpp(-1, lane, 0x138, 0xF, 0xF, false));
  out(__builtin_amdgcn_update_dpp(-1, lane, 0x140, 0xF, 0xF, false));
  out(__builtin_amdgcn_update_dpp(-1, lane, 0x142, 0xA, 0xF, false));
  out(__builtin_amdgcn_update_dpp(-1, lane, 0x143, 0xC, 0xF, false));
}

TEST_CASE("shuffles and votes") {
  const on_device<outcomes<int>> results{64};
  exchange_lanes<<<1, 64>>>(results.get());
  int lane = 0;
  for (const outcomes<int>& found : results.contents()) {
    const int column = lane % 16;
    const int row = lane / 16;
    const std::vector<int> wanted{5,
                                  lane ^ 9,
                                  column >= 3 ? lane - 3 : lane,
                                  ((63 - lane) / 3) + 1,
                                  lane,
                                  80,
                                  lane >= 20 ? 20 : -1,
                                  (lane + 63) % 64,
                                  lane ^ 5,
                                  lane ^ 3,
                                  lane ^ 2,
                                  column < 14 ? lane + 2 : -1,
                                  column >= 3 ? lane - 3 : 0,
                                  row % 2 == 0 && column < 8 ? (row * 16) + ((column + 15) % 16) : -1,
                                  lane - 1,
                                  lane ^ 15,
                                  row % 2 == 1 ? (row * 16) - 1 : -1,
                                  row >= 2 ? 31 : -1};
    CHECK_MESSAGE((std::vector<int>(found.values, found.values + found.count) == wanted), "in lane ", lane);
    ++lane;
  }
}

struct tallies {
  int sum, difference, least, most;
  unsigned all, any, odd, around, swapped, by_hand, tickets;
  unsigned long long wide_sum, wide_most;
  float real_sum;
  double wide_real_sum;
};

__device__ inline void tally(tallies& t, int value) {
  const auto bits = static_cast<unsigned>(value);
  atomicAdd(&t.sum, value);
  atomicSub(&t.difference, value);
  atomicMin(&t.least, value);
  atomicMax(&t.most, value);
  atomicAnd(&t.all, bits | 0xF0U);
  atomicOr(&t.any, bits & 0x55U);
  atomicXor(&t.odd, bits);
  __builtin_amdgcn_atomic_inc32(&t.around, 99, __ATOMIC_RELAXED, "agent");
  atomicAdd(&t.swapped, atomicExch(&t.tickets, 1));
  for (unsigned seen = 0, found = 0; (found = atomicCAS(&t.by_hand, seen, seen + bits)) != seen;) seen = found;
  atomicAdd(&t.wide_sum, bits);
  atomicMax(&t.wide_most, static_cast<unsigned long long>(bits) << 8U);
  atomicAdd(&t.real_sum, static_cast<float>(value));
  __hip_atomic_fetch_add(&t.wide_real_sum, value, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_WORKGROUP);
}

static __global__ void tally_both(const int* values, tallies* in_global, tallies* from_shared) {
  __shared__ tallies in_shared;
  if (threadIdx.x == 0) in_shared = *from_shared;
  __syncthreads();
  tally(*in_global, values[threadIdx.x]);
  tally(in_shared, values[threadIdx.x]);
  __syncthreads();
  if (threadIdx.x == 0) *from_shared = in_shared;
}

TEST_CASE("atomics in global and shared memory") {
  const std::vector<int> values = seeded_ints(250);
  tallies wanted{};
  wanted.all = ~0U;
  const on_device<tallies> found{std::vector{wanted, wanted}};
  const on_device<int> sent{values};
  tally_both<<<1, 250>>>(sent.get(), found.get(), found.get() + 1);
  for (const int value : values) {
    const auto bits = static_cast<unsigned>(value);
    wanted.sum += value;
    wanted.all &= bits | 0xF0U;
    wanted.any |= bits & 0x55U;
    wanted.odd ^= bits;
    wanted.wide_sum += bits;
    wanted.wide_most = std::max(wanted.wide_most, static_cast<unsigned long long>(bits) << 8U);
  }
  const auto [least, most] = std::minmax_element(values.begin(), values.end());
  for (const tallies& each : found.contents()) {
    CHECK((each.sum == wanted.sum && each.difference == -wanted.sum &&
           each.by_hand == static_cast<unsigned>(wanted.sum)));
    CHECK((each.least == *least && each.most == *most));
    CHECK((each.all == wanted.all && each.any == wanted.any && each.odd == wanted.odd));
    CHECK((each.around == 50 && each.swapped == 249));
    CHECK((each.wide_sum == wanted.wide_sum && each.wide_most == wanted.wide_most));
    CHECK((each.real_sum == static_cast<float>(wanted.sum) && each.wide_real_sum == wanted.sum));
  }
}

static __global__ void pass_on(unsigned* turn) {
  while (atomicAdd(turn, 0) != blockIdx.x) __builtin_amdgcn_s_sleep(1);
  atomicAdd(turn, 1);
}

static __global__ void meet(unsigned* arrived) {
  if (threadIdx.x == 0) atomicAdd(arrived, 1);
  while (atomicAdd(arrived, 0) < gridDim.x) __builtin_amdgcn_s_sleep(1);
}
// NOLINTEND(readability-static-accessed-through-instance)

TEST_CASE("a workgroup may wait for an earlier one, or for all that fit on the GPU") {
  const on_device<unsigned> counts{2};
  pass_on<<<200, 1>>>(counts.get());
  meet<<<8, 256>>>(counts.get() + 1);
  CHECK(counts.contents() == std::vector{200U, 8U});
}

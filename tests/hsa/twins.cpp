// What the rig runs in the place of kernels.hip. Each reads the arguments as the compiler laid them out.

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <numeric>

#include "kernels.hpp"
#include "rig.hpp"

namespace {

using address = std::uint64_t;

void scale(rig::launch& launch) {
  const auto factor = launch.arguments<float>(8);
  const unsigned count = std::min(launch.arguments<unsigned>(12), launch.grid[0]);
  for (float& each : launch.write<float>(launch.arguments<address>(), count)) each *= factor;
}

void call_host(rig::launch& launch) {
  const std::atomic_ref mailbox = launch.atomic<unsigned>(launch.arguments<address>());
  const auto number = launch.arguments<unsigned>(8);
  for (unsigned empty = 0; !mailbox.compare_exchange_strong(empty, number); empty = 0) launch.pause();
  while (mailbox == number) launch.pause();
}

void append(rig::launch& launch) {
  const auto list = launch.arguments<address>();
  const int size = ++launch.write<int>(list, 1)[0];
  launch.write<int>(list + (static_cast<address>(size) * sizeof(int)), 1)[0] = launch.arguments<int>(8);
}

void mix(rig::launch& launch) {
  struct layout {
    char tiny;
    double wide;
    padded pair;
    short narrow;
    address out;
  };
  const auto [tiny, wide, pair, narrow, out] = launch.arguments<layout>();
  const std::array values{1.0 * tiny, wide, 1.0 * pair.first, pair.second, 1.0 * narrow};
  std::ranges::copy(values, launch.write<double>(out, values.size()).begin());
}

void take_bulk(rig::launch& launch) {
  const auto values = launch.arguments<bulk>();
  launch.write<int>(launch.arguments<address>(sizeof values), 1)[0] = values.items[0] + values.items[bulk::size - 1];
}

void number_threads(rig::launch& launch) {
  const std::span out =
      launch.write<int>(launch.arguments<address>(), std::size_t{launch.grid[0]} * launch.grid[1] * launch.grid[2]);
  std::iota(out.begin(), out.end(), 0);
}

/// With too little shared memory, a GPU reads zeros.
void reverse(rig::launch& launch) {
  const std::span values = launch.write<int>(launch.arguments<address>(), launch.workgroup[0]);
  std::ranges::reverse(values);
  if (launch.group_segment_size < 256 + values.size_bytes()) std::ranges::fill(values, 0);
}

void copy_hidden(rig::launch& launch) {
  const auto [out, size] = launch.arguments<std::array<address, 2>>();
  const std::span bytes = launch.write<std::byte>(out, size);
  for (std::size_t i = 0; i < size; ++i) bytes[i] = launch.arguments<std::byte>(16 + i);
}

[[gnu::constructor]] void add_twins() {
  rig::add_twin("scale", scale);
  rig::add_twin("call_host", call_host);
  rig::add_twin("append", append);
  rig::add_twin("mix", mix);
  rig::add_twin("take_bulk", take_bulk);
  rig::add_twin("number_threads", number_threads);
  rig::add_twin("reverse", reverse);
  rig::add_twin("copy_hidden", copy_hidden);
}

}  // namespace

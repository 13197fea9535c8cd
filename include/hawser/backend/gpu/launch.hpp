#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <type_traits>

#include <hawser/backend/gpu/api.hpp>
#include <hawser/backend/gpu/entry.hpp>
#include <hawser/config.hpp>

// Launches of functors.

namespace hawser::detail::gpu {

template <class Api, class Body>
void issue_body(Body& body, const sizes& blocks, const sizes& threads, typename Api::stream stream) {
  static_assert(std::is_trivially_copyable_v<Body>, "a GPU's functors and their arguments must be trivially copyable");
  void* argument = &body;
  check<Api>(Api::launch({entry_of<Api, Body>(), blocks, threads, 0, &argument}, stream), "launch");
}

/// The part of one side of a range that a grid covers.
struct interval {
  [[nodiscard]] HAWSER_DEVICE_FN std::size_t index_at(side at) const noexcept {
    return begin + (std::size_t{at.block} * at.threads) + at.thread;
  }

  std::size_t begin;
  std::size_t end;
};

/// A thread for each index, with no loop, as a kernel is written by hand.
template <std::size_t Rank, class Kernel>
struct indexed_body {
  static constexpr std::uint32_t most_threads = 256;

  HAWSER_DEVICE_FN void operator()(const position& at) const {
    const std::size_t x = part[0].index_at(at.x);
    if (x >= part[0].end) return;
    if constexpr (Rank == 1) {
      kernel.on_device(x);
    } else if (const std::size_t y = part[1].index_at(at.y); y < part[1].end) {
      if constexpr (Rank == 2) {
        kernel.on_device(x, y);
      } else if (const std::size_t z = part[2].index_at(at.z); z < part[2].end) {
        kernel.on_device(x, y, z);
      }
    }
  }

  Kernel kernel;
  interval part[Rank];  // std::array has no device functions
};

/// Powers of two, as wide as the range allows. With more sides, 64 wide unless the others leave threads over.
template <std::size_t Rank>
[[nodiscard]] sizes block_for(const std::array<std::size_t, Rank>& extents, std::uint32_t budget) noexcept {
  constexpr std::uint32_t usual_side = 64;
  sizes threads{1, 1, 1};
  const auto grow = [&](std::size_t axis, std::uint32_t limit) {
    for (; budget > 1 && threads[axis] < limit && threads[axis] < extents[axis]; budget /= 2) threads[axis] *= 2;
  };
  for (std::size_t axis = 0; axis < Rank; ++axis) grow(axis, usual_side);
  for (std::size_t axis = 0; axis < std::min<std::size_t>(Rank, 2); ++axis) grow(axis, UINT32_MAX);
  return threads;
}

/// Issues a launch over a range that is not empty, in as many grids as the device's limits make it.
template <class Api, std::size_t Rank, class Kernel>
struct functor_launch {
  using body_type = indexed_body<Rank, Kernel>;

  void operator()(typename Api::stream stream) {
    sizes blocks{1, 1, 1};
    cover<0>(block_for(extents, body_type::most_threads), blocks, stream);
  }

  [[nodiscard]] static std::array<const void*, 1> entries() noexcept { return {{entry_of<Api, body_type>()}}; }

  template <std::size_t Axis>
  void cover(const sizes& threads, sizes& blocks, typename Api::stream stream) {
    if constexpr (Axis == Rank) {
      issue_body<Api>(body, blocks, threads, stream);
    } else {
      const int shift = std::countr_zero(threads[Axis]);
      const std::size_t most = std::min<std::size_t>(facts->most_blocks[Axis], Api::most_threads_in_grid >> shift)
                               << shift;
      interval& part = body.part[Axis];
      for (part.begin = 0; part.begin < extents[Axis]; part.begin = part.end) {
        part.end = part.begin + std::min(most, extents[Axis] - part.begin);
        blocks[Axis] = static_cast<std::uint32_t>((part.end - part.begin + threads[Axis] - 1) >> shift);
        cover<Axis + 1>(threads, blocks, stream);
      }
    }
  }

  body_type body;
  std::array<std::size_t, Rank> extents;
  const card* facts;
};

}  // namespace hawser::detail::gpu

#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <type_traits>

#include <hawser/backend/gpu/card.hpp>
#include <hawser/backend/gpu/entry.hpp>
#include <hawser/base/detail/address.hpp>
#include <hawser/config.hpp>
#include <hawser/kernel/tile.hpp>
#include <hawser/queue/detail/bound_tile.hpp>

// Launches of functors, on ranges and on tiles.

namespace hawser::detail::gpu {

/// The part of one side of a range that a grid covers.
struct interval {
  [[nodiscard]] HAWSER_DEVICE_FN std::size_t index_at(side at) const noexcept {
    return begin + (std::size_t{at.block} * at.threads) + at.thread;
  }

  std::size_t begin;
  std::size_t end;
  std::size_t first_block;  ///< How many the earlier grids have along this side.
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
  interval part[Rank]{};  // std::array has no device functions
};

/// A block for each tile, with a thread for each item.
template <std::size_t Rank, class Kernel>
struct tile_body {
  static constexpr std::uint32_t most_threads = 1024;
  static constexpr bool takes_local_memory = true;

  HAWSER_DEVICE_FN void operator()(const position& at, std::byte* memory) const {
    const side sides[]{at.x, at.y, at.z};
    tile<Rank> own{};
    for (std::size_t axis = 0; axis < Rank; ++axis) {
      own.index[axis] = part[axis].first_block + sides[axis].block;
      own.origin[axis] = part[axis].begin + (std::size_t{sides[axis].block} * size[axis]);
      own.size[axis] = size[axis];
      // Only the last block may be partial, which takes no 64-bit comparison to find.
      own.extent[axis] = sides[axis].block == last_block[axis] ? last_size[axis] : size[axis];
      own.runner.thread[axis] = sides[axis].thread;
    }
    run_tile_on_device(kernel, own, memory);
  }

  void prepare(const sizes& blocks, const sizes& threads) noexcept {
    for (std::size_t axis = 0; axis < Rank; ++axis) {
      size[axis] = threads[axis];
      last_block[axis] = blocks[axis] - 1;
      last_size[axis] = static_cast<std::uint32_t>(part[axis].end - part[axis].begin) - (last_block[axis] * size[axis]);
    }
  }

  Kernel kernel;
  interval part[Rank]{};
  std::uint32_t size[Rank]{};
  std::uint32_t last_block[Rank]{};
  std::uint32_t last_size[Rank]{};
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

/// The plan for a range that is not empty: as many grids as the device's limits make it.
template <std::size_t Rank, class Body>
struct range_plan {
  template <class Visit>
  static void for_each_body(Visit visit) {
    visit(std::type_identity<Body>{});
  }

  [[nodiscard]] bool is_surely_one_grid() const noexcept {
    bool fits = true;
    for (std::size_t axis = 0; axis < Rank; ++axis)
      fits &= extents[axis] <= std::min<std::uint64_t>(facts->most_blocks[axis], facts->most_threads_in_grid / 2);
    return fits;
  }

  template <class Issue>
  void for_each_grid(const Issue& issue) {
    sizes blocks{1, 1, 1};
    cover<0>(blocks, issue);
  }

  template <std::size_t Axis, class Issue>
  void cover(sizes& blocks, const Issue& issue) {
    if constexpr (Axis == Rank) {
      if constexpr (tiled<Body>) body.prepare(blocks, threads);
      issue(body, blocks, threads, shared_bytes);
    } else {
      const std::size_t most =
          std::min<std::size_t>(facts->most_blocks[Axis], facts->most_threads_in_grid / threads[Axis]) * threads[Axis];
      interval& part = body.part[Axis];
      for (part = {}; part.begin < extents[Axis]; part.begin = part.end, part.first_block += blocks[Axis]) {
        part.end = part.begin + std::min(most, extents[Axis] - part.begin);
        blocks[Axis] = static_cast<std::uint32_t>(divide_up(part.end - part.begin, threads[Axis]));
        cover<Axis + 1>(blocks, issue);
      }
    }
  }

  Body body;
  std::array<std::size_t, Rank> extents;
  sizes threads;
  std::uint32_t shared_bytes;
  const card* facts;
};

template <std::size_t Rank, class Kernel>
[[nodiscard]] range_plan<Rank, indexed_body<Rank, Kernel>> plan_range(const Kernel& kernel,
                                                                      const std::array<std::size_t, Rank>& extents,
                                                                      const card& facts) {
  return {{kernel}, extents, block_for(extents, indexed_body<Rank, Kernel>::most_threads), 0, &facts};
}

}  // namespace hawser::detail::gpu

#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>

#include <hawser/backend/host/launch.hpp>
#include <hawser/backend/host/team.hpp>
#include <hawser/backend/host/vectorize.hpp>
#include <hawser/base/detail/address.hpp>
#include <hawser/base/detail/at_exit.hpp>
#include <hawser/device/properties.hpp>
#include <hawser/kernel/detail/cpu_kernel.hpp>
#include <hawser/kernel/tile.hpp>
#include <hawser/queue/detail/bound_tile.hpp>

namespace hawser::detail::host {

inline constexpr device_properties tile_limits{.max_tile_items = cpu_tile_items, .local_memory_bytes = cpu_local_bytes};

/// Room for one tile's local memory at a time.
struct alignas(local_alignment) local_memory {
  std::array<std::byte, cpu_local_bytes> bytes;
};

/// Threads share the tiles, and each runs a whole one. The tiles are numbered row by row.
template <std::size_t Rank, class Kernel>
struct tile_task {
  using sizes = std::array<std::size_t, Rank>;

  void operator()(team& threads) const {
    if (space().size() == 0) return;
    const auto loop = [this](std::size_t begin, std::size_t end) {
      loop_local<Kernel> local = kernel;
      local_memory memory;  // NOLINT(*-member-init): it starts unset
      cpu_local_memory = reinterpret_cast<std::uintptr_t>(memory.bytes.data());
      const at_exit forget{[] { cpu_local_memory = 0; }};
      space().for_each_row(begin, end, [&](std::size_t x, std::size_t last, auto... yz) {
        for (; x < last; ++x) run_tile(local, tile_at({x, yz...}, nullptr), memory.bytes.data());
      });
    };
    constexpr bool wide = takes_wide_vectors<decltype(kernel.function)>;
    threads.run(
        space().size(), [&loop](std::size_t begin, std::size_t end) { run_vectorized<wide>(loop, begin, end); },
        index_space<Rank>{size}.size());
  }

  [[nodiscard]] index_space<Rank> space() const noexcept {
    index_space<Rank> all{};
    for (std::size_t axis = 0; axis < Rank; ++axis) all.extents[axis] = divide_up(whole[axis], size[axis]);
    return all;
  }

  [[nodiscard]] tile<Rank> tile_at(const sizes& index, kernel_observer* observer) const noexcept {
    tile<Rank> made{};
    for (std::size_t axis = 0; axis < Rank; ++axis) {
      made.index[axis] = index[axis];
      made.origin[axis] = index[axis] * size[axis];
      made.size[axis] = size[axis];
      made.extent[axis] = std::min(size[axis], whole[axis] - made.origin[axis]);
    }
    made.runner.observer = observer;
    return made;
  }

  sizes whole;
  sizes size;
  std::size_t local_bytes;
  Kernel kernel;
};

}  // namespace hawser::detail::host

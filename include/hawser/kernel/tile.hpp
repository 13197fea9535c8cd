#pragma once

#include <concepts>
#include <cstddef>
#include <type_traits>

#include <hawser/config.hpp>
#include <hawser/device/concepts.hpp>
#include <hawser/kernel/detail/cpu_kernel.hpp>
#include <hawser/kernel/detail/independent.hpp>
#include <hawser/memory/range.hpp>

// The arrays here are C's, since std::array has no device functions.

namespace hawser {

/// One index of a tile. Axis 0 is the fastest.
template <std::size_t Rank>
  requires detail::valid_rank<Rank>
struct item {
  std::size_t local[Rank];   ///< Its index within its tile.
  std::size_t global[Rank];  ///< Its index within the whole range.
  std::size_t number;        ///< Its number within its tile, counting row by row.
};

namespace detail {

/// What runs a tile: on a GPU one of its threads, and on a CPU the only one.
template <std::size_t Rank>
struct tile_runner {
  std::size_t thread[Rank];   ///< On a GPU.
  kernel_observer* observer;  ///< On the checked backend.
};

}  // namespace detail

/// What a kernel that is launched on `tiles` gets first: a block of indices whose items share local memory.
///
/// On a GPU each item is a thread, and all of them run the kernel; on a CPU one thread runs it for the whole tile. So
/// write memory only inside `for_each`, and make the calls of `for_each` depend on nothing but the tile.
template <std::size_t Rank>
  requires detail::valid_rank<Rank>
struct tile {
  /// Calls `function(item)` for each item that is within the range. The calls must be independent of each other, and
  /// all have ended before any of the next `for_each` starts.
  template <std::invocable<item<Rank>> F>
  HAWSER_FN void for_each(const F& function) const {
    visit<false>(extent, function);
  }

  /// Calls `function(item)` as `for_each` does, and also for the items beyond the range's edge.
  template <std::invocable<item<Rank>> F>
  HAWSER_FN void for_all(const F& function) const {
    visit<true>(size, function);
  }

  std::size_t index[Rank];   ///< The tile's place among the tiles.
  std::size_t origin[Rank];  ///< The global index of its first item.
  std::size_t size[Rank];    ///< The tile's size as it was launched.
  std::size_t extent[Rank];  ///< The part of `size` that is within the range.

  detail::tile_runner<Rank> runner;  ///< For the library alone.

 private:
  using sizes = std::size_t[Rank];

  [[nodiscard]] HAWSER_FN item<Rank> at(const sizes& local) const noexcept {
    item<Rank> made{};
    for (std::size_t axis = Rank; axis-- > 0;) {
      made.local[axis] = local[axis];
      made.global[axis] = origin[axis] + local[axis];
      made.number = (made.number * size[axis]) + local[axis];
    }
    return made;
  }

#if defined(__CUDA_ARCH__) || defined(__HIP_DEVICE_COMPILE__)

  // The function may be for the host alone, in a kernel that only the host runs.
#ifdef __NVCC__
#pragma nv_exec_check_disable
#endif
  template <bool IsWhole, class F>
  HAWSER_FN void visit(const sizes& bounds, const F& function) const {
    bool is_within = true;
    for (std::size_t axis = 0; axis < Rank; ++axis)  // a tile is small, and a GPU's registers are narrow
      is_within &= static_cast<unsigned>(runner.thread[axis]) < static_cast<unsigned>(bounds[axis]);
    if (IsWhole || is_within) function(at(runner.thread));
#ifdef __CUDA_ARCH__
    __syncthreads();
#else
    __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
    __builtin_amdgcn_s_barrier();
    __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
#endif
  }

#else

  template <bool IsWhole, class F>
  HAWSER_FN void visit(const sizes& bounds, const F& function) const {
    const std::size_t width = bounds[0];
    const std::size_t height = Rank > 1 ? bounds[Rank / 2] : 1;
    const std::size_t depth = Rank > 2 ? bounds[Rank - 1] : 1;
    if (detail::kernel_observer* const observer = runner.observer) [[unlikely]] {
      for (int pass = 0; pass < 2; ++pass) {
        for (const std::size_t n : observer->begin_pass(pass, width * height * depth))
          function(at(n % width, n / width % height, n / width / height));
      }
      return observer->end_passes();
    }
    for (std::size_t z = 0; z < depth; ++z) {
      for (std::size_t y = 0; y < height; ++y)
        detail::for_each_independent(0, width, [&](std::size_t x) { function(at(x, y, z)); });
    }
  }

  [[nodiscard]] item<Rank> at(std::size_t x, [[maybe_unused]] std::size_t y,
                              [[maybe_unused]] std::size_t z) const noexcept {
    sizes local{x};
    if constexpr (Rank > 1) local[1] = y;
    if constexpr (Rank > 2) local[2] = z;
    return at(local);
  }

#endif
};

/// A variable of a tile's kernel that has a value for each item, and keeps it from one `for_each` to the next. On a GPU
/// it is the thread's own. The values start unset.
template <element T>
  requires std::is_trivially_default_constructible_v<T>
class per_item {
 public:
  // NOLINTNEXTLINE(modernize-use-equals-default, cppcoreguidelines-pro-type-member-init): even braces set nothing
  HAWSER_FN per_item() noexcept {}

  /// An item's value. Use it only for the item that `for_each` has been given.
  template <std::size_t Rank>
  HAWSER_FN T& operator[](const item<Rank>& own) noexcept {
    return values_[count == 1 ? 0 : own.number];
  }

 private:
#if defined(__CUDA_ARCH__) || defined(__HIP_DEVICE_COMPILE__)
  static constexpr std::size_t count = 1;
#else
  static constexpr std::size_t count = detail::cpu_tile_items;
#endif

  T values_[count];
};

}  // namespace hawser

#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <utility>

#include <hawser/config.hpp>
#include <hawser/kernel/tile.hpp>
#include <hawser/queue/detail/bound_kernel.hpp>
#include <hawser/queue/tiles.hpp>

// Calls a `bound_kernel` for one tile, whose local memory is known only then.

namespace hawser::detail {

/// Of each local argument, so that it can be read a vector at a time.
template <class T>
inline constexpr std::size_t alignment_in_tile = alignof(T) > 16 ? alignof(T) : 16;

template <class T>
inline constexpr bool is_local = false;
template <class T>
inline constexpr bool is_local<local_argument<T>> = true;

/// Whether a local argument comes before the one at `Index`. If none does, its offset is known when compiling.
template <std::size_t Index, class... Args>
inline constexpr bool follows_local = [] {
  constexpr std::array<bool, sizeof...(Args)> locals{is_local<Args>...};
  return std::find(locals.begin(), locals.begin() + Index, true) != locals.begin() + Index;
}();

template <bool HasOffset, class T>
[[nodiscard]] HAWSER_FN const T& in_tile(const T& value, std::byte* /*memory*/) noexcept {
  return value;  // NOLINT(bugprone-return-const-ref-from-parameter): it is a part of the bound kernel
}

template <bool HasOffset, class T>
[[nodiscard]] HAWSER_FN T* in_tile(const local_argument<T>& part, std::byte* memory) noexcept {
  return reinterpret_cast<T*>(memory + (HasOffset ? part.offset & ~(alignment_in_tile<T> - 1) : 0));
}

/// Gives a local argument its place after the `used` bytes of those before it.
template <class T>
void place_in_tile(T& /*value*/, std::uint64_t& /*used*/) noexcept {}

template <class T>
void place_in_tile(local_argument<T>& part, std::uint64_t& used) noexcept {
  used += (0 - used) % alignment_in_tile<T>;
  part.offset = static_cast<std::size_t>(used);
  used += std::uint64_t{part.count} * sizeof(T);
}

template <class F, std::size_t... Index, class... Args, std::size_t Rank>
void run_tile(const bound_kernel_of<F, std::index_sequence<Index...>, Args...>& kernel, const tile<Rank>& which,
              [[maybe_unused]] std::byte* memory) {
  kernel.function(which, detail::in_tile<follows_local<Index, Args...>>(
                             static_cast<const bound_value<Index, Args>&>(kernel).value, memory)...);
}

/// It does not compile unless the functor can run on a GPU.
template <class F, std::size_t... Index, class... Args, std::size_t Rank>
HAWSER_DEVICE_FN void run_tile_on_device(const bound_kernel_of<F, std::index_sequence<Index...>, Args...>& kernel,
                                         const tile<Rank>& which, [[maybe_unused]] std::byte* memory) {
  kernel.function(which, detail::in_tile<follows_local<Index, Args...>>(
                             static_cast<const bound_value<Index, Args>&>(kernel).value, memory)...);
}

}  // namespace hawser::detail

#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <source_location>
#include <span>

#include <hawser/base/error.hpp>
#include <hawser/device/concepts.hpp>
#include <hawser/device/properties.hpp>
#include <hawser/kernel/detail/cpu_kernel.hpp>
#include <hawser/memory/detail/view_shape.hpp>
#include <hawser/memory/range.hpp>

namespace hawser {

/// The indices of a launch, cut into tiles: `tiles{range{w, h}, range{16, 16}}`. The tiles at the far edges may be
/// partial. A tile with no items throws `errc::invalid_argument`.
template <std::size_t Rank>
  requires detail::valid_rank<Rank>
class tiles {
 public:
  /// Cuts `whole` into tiles of the size `each`, which must not be empty.
  constexpr tiles(const range<Rank>& whole, const range<Rank>& each) : whole_{whole}, each_{each} {
    if (each.size() == 0)
      detail::throw_error(errc::invalid_argument, "tiles: a tile of ", detail::text_of_sizes(each.extents()),
                          " items has none");
  }

  /// The indices of all tiles together.
  [[nodiscard]] constexpr const range<Rank>& whole() const noexcept { return whole_; }

  /// The size of a tile.
  [[nodiscard]] constexpr const range<Rank>& each() const noexcept { return each_; }

 private:
  range<Rank> whole_;
  range<Rank> each_;
};

/// An element that a tile's local memory can hold.
template <class T>
concept local_element = element<T> && alignof(T) <= detail::local_alignment;

/// What `local` returns.
template <local_element T>
struct local_argument {
  std::size_t count = 0;   ///< The number of elements.
  std::size_t offset = 0;  ///< Where it starts in a tile's local memory, in bytes. The command sets it.
};

/// Hands a tile's kernel a `T*` to `count` elements that each tile has to itself. They start unset.
template <local_element T>
[[nodiscard]] constexpr local_argument<T> local(detail::extent count) {
  if (count.value > UINT32_MAX / sizeof(T))
    detail::throw_error(errc::invalid_argument, "local: no device has ", count.value, " elements of ", sizeof(T),
                        " bytes");
  return {.count = count.value};
}

namespace detail {

/// Throws `errc::invalid_argument` unless a device can run such tiles.
inline void check_tiles(std::span<const std::size_t> extents, std::uint64_t local_bytes,
                        const device_properties& limits) {
  std::size_t items = 1;
  for (const std::size_t each : extents) items *= each;
  if (items > limits.max_tile_items) {
    throw_error(errc::invalid_argument, "launch: a tile of ", text_of_sizes(extents), " has ", items,
                " items, more than the device's ", limits.max_tile_items);
  }
  if (local_bytes > limits.local_memory_bytes) {
    throw_error(errc::invalid_argument, "launch: ", local_bytes, " bytes of local memory are more than the device's ",
                limits.local_memory_bytes);
  }
}

}  // namespace detail
}  // namespace hawser

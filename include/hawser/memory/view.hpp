#pragma once

#include <array>
#include <concepts>
#include <cstddef>
#include <source_location>
#include <span>
#include <type_traits>
#include <utility>

#include <hawser/base/detail/internals.hpp>
#include <hawser/base/error.hpp>
#include <hawser/device/concepts.hpp>
#include <hawser/device/kind.hpp>
#include <hawser/memory/buffer.hpp>
#include <hawser/memory/detail/row_copy.hpp>
#include <hawser/memory/detail/view_shape.hpp>
#include <hawser/memory/range.hpp>
#include <hawser/memory/view_guard.hpp>

namespace hawser {

/// A strided part of a buffer, in two or three dimensions; see `buffer::view`. The first index is the fastest, and
/// strides are in elements. It is a handle, as a buffer is, and its const members are thread-safe.
///
/// What is done through it leaves the gaps between its rows alone. For the order, and for syncs, it counts as all that
/// lies from its first element to its last.
template <buffer_element T, memory_backend B, memory_kind Kind, std::size_t Rank>
  requires detail::view_rank<Rank>
class buffer_view {
 public:
  using element_type = T;                     ///< The type of the elements, perhaps with `const`.
  using value_type = std::remove_const_t<T>;  ///< The type of the elements, without `const`.
  using backend_type = B;                     ///< The backend that it belongs to.
  using kind_type = Kind;                     ///< The kind of memory.

  static constexpr std::size_t rank = Rank;  ///< The number of dimensions.

  buffer_view() noexcept = default;

  /// Makes another handle to the same object. Moving copies too, so there is no empty state.
  buffer_view(const buffer_view&) noexcept = default;

  /// Makes this a handle to the other's object.
  buffer_view& operator=(const buffer_view&) noexcept = default;
  ~buffer_view() = default;

  /// Converts a view to one that can only be read.
  template <std::same_as<value_type> Writable>
    requires std::is_const_v<T>
  buffer_view(const buffer_view<Writable, B, Kind, Rank>& other) noexcept
      : state_{other.span(), detail::internals::state_of(other).shape} {}

  /// The view's size as a range, for a launch over each element.
  [[nodiscard]] range<Rank> extent(std::source_location where = std::source_location::current()) const {
    const auto& sizes = state_.shape.extents;
    if constexpr (Rank == 2) {
      return {sizes[0], sizes[1], where};
    } else {
      return {sizes[0], sizes[1], sizes[2], where};
    }
  }

  /// The number of elements along an axis.
  [[nodiscard]] std::size_t extent(std::size_t axis) const { return state_.shape.extents.at(axis); }

  /// How many elements apart the neighbours along an axis lie.
  [[nodiscard]] std::size_t stride(std::size_t axis) const { return state_.shape.strides.at(axis); }

  /// How many elements it has, without the gaps.
  [[nodiscard]] std::size_t size() const noexcept { return layout().size_bytes() / sizeof(T); }

  /// Whether there are no elements.
  [[nodiscard]] bool empty() const noexcept { return span().empty(); }

  /// The buffer from the first element to the last, with the gaps.
  [[nodiscard]] const buffer<T, B, Kind>& span() const noexcept { return state_.span; }

  /// The part of this size that starts at `{x, y}` or `{x, y, z}`. Throws `errc::out_of_range` if it does not fit.
  [[nodiscard]] buffer_view crop(const std::array<detail::distance, Rank>& corner, const range<Rank>& size) const {
    const auto& [extents, strides] = state_.shape;
    std::size_t first = 0;
    for (std::size_t axis = 0; axis < Rank; ++axis) {
      const std::size_t offset = corner[axis].value;
      if (offset > extents[axis] || size.extents()[axis] > extents[axis] - offset) {
        detail::throw_error(errc::out_of_range, "view::crop: offset ", offset, " and count ", size.extents()[axis],
                            " along axis ", axis, " do not fit in ", detail::text_of_sizes(extents), " elements");
      }
      first += offset * strides[axis];
    }
    if (size.size() == 0) first = 0;
    return {span().slice(first, span().size() - first), {size.extents(), strides}};
  }

  /// Waits for the commands that write the view, and returns a guard through which the CPU reads it.
  [[nodiscard]] view_guard<const value_type, B, Kind, Rank> read(
      std::source_location where = std::source_location::current()) const
    requires cpu_visible<Kind>
  {
    return open<const value_type>(access_mode::read, {"read", where});
  }

  /// Waits for the commands that use the view, and returns a guard through which the CPU reads and writes it.
  [[nodiscard]] view_guard<T, B, Kind, Rank> write(std::source_location where = std::source_location::current()) const
    requires cpu_visible<Kind> && element<T>
  {
    return open<T>(access_mode::read_write, {"write", where});
  }

  /// Waits for the commands that use the view, and returns a guard whose elements are unspecified. Write every one.
  [[nodiscard]] view_guard<T, B, Kind, Rank> overwrite(
      std::source_location where = std::source_location::current()) const
    requires cpu_visible<Kind> && element<T>
  {
    return open<T>(access_mode::write, {"overwrite", where});
  }

  /// Copies `from`, which has the rows with no gaps. Blocks. Throws `errc::invalid_argument` if the sizes differ.
  void copy_from_host(std::span<const value_type> from,
                      std::source_location where = std::source_location::current()) const
    requires element<T>
  {
    check_size("copy_from_host", from.size());
    if (!layout().has_gaps()) return span().copy_from_host(from, 0, where);
    const std::byte* const host = std::as_bytes(from).data();
    span().copy_with_host(request(access_mode::write, {"copy_from_host", where}), [&](std::size_t start) {
      if constexpr (backend_copies_rows) {
        span().memory().copy_rows_from_host(host, start, layout());
      } else {
        const detail::row_copy rows{layout(), layout().packed()};
        rows.for_each_row([&](std::size_t target, std::size_t source) {
          span().store({host + source, rows.to.row_bytes}, start + target);
        });
      }
    });
  }

  /// Fills `to` with the rows, with no gaps. Blocks. Throws `errc::invalid_argument` if the sizes differ.
  void copy_to_host(std::span<value_type> to, std::source_location where = std::source_location::current()) const {
    check_size("copy_to_host", to.size());
    if (!layout().has_gaps()) return span().copy_to_host(to, 0, where);
    std::byte* const host = std::as_writable_bytes(to).data();
    span().copy_with_host(request(access_mode::read, {"copy_to_host", where}), [&](std::size_t start) {
      if constexpr (backend_copies_rows) {
        span().memory().copy_rows_to_host(host, start, layout());
      } else {
        const detail::row_copy rows{layout().packed(), layout()};
        rows.for_each_row([&](std::size_t target, std::size_t source) {
          span().load({host + target, rows.to.row_bytes}, start + source);
        });
      }
    });
  }

 private:
  friend detail::internals;

  struct state {
    buffer<T, B, Kind> span;
    detail::view_shape<Rank> shape;
  };

  static constexpr bool backend_copies_rows =
      buffer<T, B, Kind>::backend_copies && requires(typename B::memory& memory, std::byte* host) {
        memory.copy_rows_from_host(host, std::size_t{}, row_layout{});
        memory.copy_rows_to_host(host, std::size_t{}, row_layout{});
      };

  /// It starts where `room` does.
  buffer_view(const buffer<T, B, Kind>& room, const detail::view_shape<Rank>& shape)
      : state_{room.slice(0, shape.checked_span(room.size(), sizeof(T))), shape} {}

  [[nodiscard]] row_layout layout() const noexcept { return state_.shape.layout(sizeof(T)); }

  [[nodiscard]] detail::memory_use request(access_mode mode, call_site from) const noexcept {
    from.has_gaps = layout().has_gaps();
    return {.range = detail::internals::state_of(span()).range, .mode = mode, .from = from};
  }

  void check_size(const char* call, std::size_t count) const {
    if (count == size()) return;
    detail::throw_error(errc::invalid_argument, "view::", call, ": the view has ",
                        detail::text_of_sizes(state_.shape.extents), " elements and the span ", count);
  }

  template <class Element>
  [[nodiscard]] view_guard<Element, B, Kind, Rank> open(access_mode mode, const call_site& from) const {
    using detail::internals;
    return internals::make<view_guard<Element, B, Kind, Rank>>(
        internals::make<guard<Element, B, Kind>>(internals::state_of(span()).allocation, request(mode, from)),
        state_.shape);
  }

  state state_;
};

}  // namespace hawser

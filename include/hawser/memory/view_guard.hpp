#pragma once

#include <concepts>
#include <cstddef>
#include <span>
#include <type_traits>
#include <utility>

#include <hawser/base/detail/internals.hpp>
#include <hawser/device/concepts.hpp>
#include <hawser/device/kind.hpp>
#include <hawser/memory/guard.hpp>
#include <hawser/memory/strided.hpp>

namespace hawser {

/// The CPU's access to a view: a `guard` from its first element to its last, with its shape. Indices are unchecked.
/// Move-only; one that was moved from is empty.
template <buffer_element T, memory_backend B, memory_kind Kind, std::size_t Rank>
  requires detail::view_rank<Rank>
class [[nodiscard]] view_guard {
 public:
  using element_type = T;                     ///< The type of the elements, perhaps with `const`.
  using value_type = std::remove_const_t<T>;  ///< The type of the elements, without `const`.

  /// Takes over the access, and leaves the other guard closed.
  view_guard(view_guard&& other) noexcept
      : access_{std::move(other.access_)}, elements_{std::exchange(other.elements_, {})} {}

  /// Ends this guard's access, and takes over the other's.
  view_guard& operator=(view_guard&& other) noexcept {
    access_ = std::move(other.access_);
    elements_ = std::exchange(other.elements_, {});
    return *this;
  }

  ~view_guard() = default;

  /// Ends the access early, and throws if the sync fails. The guard is empty afterwards either way.
  void close() {
    elements_ = {};
    access_.close();
  }

  /// The element at `(x, y)` or `(x, y, z)`. The indices are not checked.
  template <std::integral... Index>
    requires(sizeof...(Index) == Rank)
  T& operator()(Index... indices) const noexcept {
    return elements_(static_cast<std::size_t>(indices)...);
  }

  /// The elements of `row(y)` or `row(y, z)`. They are valid only while the guard is open.
  template <std::integral... Index>
    requires(sizeof...(Index) == Rank - 1)
  [[nodiscard]] std::span<T> row(Index... indices) const& noexcept {
    return {elements_.row(static_cast<std::size_t>(indices)...), extent(0)};
  }

  /// The elements, as a kernel would get them. They are valid only while the guard is open.
  [[nodiscard]] strided<T, Rank> elements() const& noexcept { return elements_; }

  // These would outlive the guard: name the guard first.
  void row(std::integral auto...) const&& = delete;
  void elements() const&& = delete;

  /// The number of elements along an axis.
  [[nodiscard]] std::size_t extent(std::size_t axis) const noexcept { return elements_.extent(axis); }

 private:
  friend detail::internals;

  template <class Shape>
  view_guard(guard<T, B, Kind> access, const Shape& shape) noexcept
      : access_{std::move(access)}, elements_{shape.at(access_.data())} {}

  guard<T, B, Kind> access_;
  strided<T, Rank> elements_;
};

}  // namespace hawser

#pragma once

#include <concepts>
#include <cstddef>
#include <memory>
#include <span>
#include <type_traits>
#include <utility>

#include <hawser/base/detail/cpu.hpp>
#include <hawser/base/detail/internals.hpp>
#include <hawser/device/concepts.hpp>
#include <hawser/device/kind.hpp>
#include <hawser/memory/detail/allocation.hpp>
#include <hawser/memory/detail/host_access.hpp>
#include <hawser/memory/observer.hpp>

namespace hawser {

/// The CPU's access to part of a buffer: a contiguous range that syncs the cache when it begins and when it ends.
///
/// Opening it waits for the commands that conflict with it, and it keeps the allocation alive. Move-only; one that was
/// moved from is empty.
template <buffer_element T, memory_backend B, memory_kind Kind>
class [[nodiscard]] guard {
 public:
  using element_type = T;                     ///< The type of the elements, perhaps with `const`.
  using value_type = std::remove_const_t<T>;  ///< The type of the elements, without `const`.
  using iterator = T*;                        ///< An iterator, which is valid while the guard is open.

  /// Takes over the access, and leaves the other guard closed.
  guard(guard&& other) noexcept
      : allocation_{std::move(other.allocation_)},
        access_{std::move(other.access_)},
        elements_{std::exchange(other.elements_, {})} {}

  /// Ends this guard's access, and takes over the other's.
  guard& operator=(guard&& other) noexcept {
    order_with_devices();
    access_ = std::move(other.access_);
    allocation_ = std::move(other.allocation_);
    elements_ = std::exchange(other.elements_, {});
    return *this;
  }

  /// Ends the access. If the closing sync fails here, the next guard, host copy or `sync_for_cpu` on the allocation
  /// throws its error.
  ~guard() { order_with_devices(); }

  /// Ends the access early, and throws if the sync fails. The guard is empty afterwards either way.
  void close() {
    const allocation_ptr kept = std::move(allocation_);
    elements_ = {};
    order_with_devices();
    access_.end();
  }

  /// The first element. It is valid only while the guard is open.
  [[nodiscard]] T* data() const& noexcept { return elements_.data(); }
  void data() const&& = delete;  // the pointer would outlive the guard: name the guard first

  /// The number of elements.
  [[nodiscard]] std::size_t size() const noexcept { return elements_.size(); }

  /// The size of the elements together, in bytes.
  [[nodiscard]] std::size_t size_bytes() const noexcept { return elements_.size_bytes(); }

  /// Whether there are no elements.
  [[nodiscard]] bool empty() const noexcept { return elements_.empty(); }

  /// The start of the elements.
  [[nodiscard]] iterator begin() const noexcept { return elements_.data(); }

  /// The end of the elements.
  [[nodiscard]] iterator end() const noexcept { return begin() + size(); }

  /// The element at that index, which is not checked.
  T& operator[](std::size_t index) const noexcept { return begin()[index]; }

 private:
  friend detail::internals;
  using allocation_ptr = std::shared_ptr<detail::allocation<B, Kind>>;

  guard(allocation_ptr allocation, const detail::memory_use& request) : allocation_{std::move(allocation)} {
    if (!allocation_) return;
    access_ = {allocation_->whole(), allocation_->syncs(), request};
    elements_ = {reinterpret_cast<T*>(allocation_->memory().data() + request.range.offset),
                 request.range.size / sizeof(T)};
    order_with_devices();
  }

  /// With no sync to do that, a doorbell could overtake the data, or a read the interrupt that announced it.
  static void order_with_devices() noexcept {
    if constexpr (std::same_as<Kind, uncached_t>) detail::device_barrier();
  }

  allocation_ptr allocation_;
  detail::host_access access_;
  std::span<T> elements_;
};

}  // namespace hawser

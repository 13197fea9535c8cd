#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <ranges>
#include <type_traits>
#include <utility>

#include <hawser/base/detail/address.hpp>
#include <hawser/base/detail/internals.hpp>
#include <hawser/base/error.hpp>
#include <hawser/memory/buffer.hpp>
#include <hawser/memory/guard.hpp>
#include <hawser/pin/pinner.hpp>

namespace hawser {

/// Holds the pages under some elements in place while it lives, and keeps a buffer's allocation alive.
///
/// It may outlive its pinner. Move-only; a default one, or one that was moved from, is empty.
template <buffer_element T, pinner P>
class [[nodiscard]] pinned {
 public:
  using element_type = T;  ///< The type of the elements, perhaps with `const`.

  pinned() noexcept = default;

  /// Takes over the pin, and leaves the other guard empty.
  pinned(pinned&& other) noexcept : state_{std::exchange(other.state_, {})} {}
  ~pinned() = default;

  /// Ends this pin, and takes over the other.
  pinned& operator=(pinned&& other) noexcept {
    const state previous = std::exchange(state_, std::exchange(other.state_, {}));
    return *this;
  }

  /// The number of elements.
  [[nodiscard]] std::size_t size() const noexcept { return size_bytes() / sizeof(T); }

  /// The size of the elements together, in bytes.
  [[nodiscard]] std::size_t size_bytes() const noexcept { return state_.request.bytes.size; }

  /// Whether there are no elements.
  [[nodiscard]] bool empty() const noexcept { return size_bytes() == 0; }

  /// The address that was pinned: the CPU's, or for `device_local` memory the device's.
  [[nodiscard]] std::uint64_t address() const noexcept { return state_.request.bytes.address; }

  /// The size of the pages that are held; 1 if the guard is empty.
  [[nodiscard]] std::size_t page_size() const noexcept { return state_.registration.page_size; }

  /// How many bytes into the first page the first element lies.
  [[nodiscard]] std::size_t offset() const noexcept { return static_cast<std::size_t>(address() % page_size()); }

  /// The first element, in the pinner's own mapping of the pages.
  [[nodiscard]] T* data() const& noexcept
    requires mapping_pinner<P>
  {
    const pin_registration& pages = state_.registration;
    return reinterpret_cast<T*>(pages.mapping + (address() - pages.covered.address));
  }
  void data() const&&
    requires mapping_pinner<P>
  = delete;  // the pointer would outlive the guard: name the guard first

 private:
  friend detail::internals;

  /// The pages are unpinned before their owner goes.
  struct state {
    pin_request request;
    pin_registration registration;
  };

  pinned(P& policy, pin_request request) {
    constexpr std::uint64_t highest = UINTPTR_MAX - (std::uint64_t{1} << 21);
    const address_range bytes = request.bytes;
    if (bytes.size == 0) return;
    if (bytes.address == 0 || bytes.address > highest || bytes.size > highest - bytes.address) {
      detail::throw_error(errc::invalid_argument, "pin: there cannot be ", bytes.size, " bytes at address ",
                          detail::hexadecimal{bytes.address});
    }
    state_.registration = policy.acquire(request);
    state_.request = std::move(request);
  }

  state state_;
};

/// Elements that somebody else owns, and that lie one after the other: a span, or a vector that is not a temporary.
template <class R>
concept pinnable_range = std::ranges::contiguous_range<R> && std::ranges::sized_range<R> &&
                         std::ranges::borrowed_range<R> && element<std::ranges::range_value_t<R>>;

namespace detail {

template <std::ranges::contiguous_range R>
[[nodiscard]] address_range range_to_pin(const R& elements) {
  return {.address = address_of(std::ranges::data(elements)),
          .size = std::ranges::size(elements) * sizeof(std::ranges::range_value_t<R>)};
}

template <class T, class B, class Kind>
[[nodiscard]] address_range range_to_pin(const buffer<T, B, Kind>& source) {
  if constexpr (cpu_visible<Kind>) {
    const auto& [allocation, range] = internals::state_of(source);  // `data()` would count as a use by the CPU
    return {.address = allocation ? address_of(allocation->memory().data()) + range.offset : 0, .size = range.size};
  } else {
    return {.address = source.device_address(), .size = source.size_bytes()};
  }
}

template <class R>
using element_of = std::remove_reference_t<std::ranges::range_reference_t<R>>;

}  // namespace detail

/// Pins memory that must outlive the guard. Throws `errc::out_of_memory` if the system will not hold it.
template <class P, pinnable_range R>
  requires pinner<std::remove_reference_t<P>>
pinned<detail::element_of<R>, std::remove_reference_t<P>> pin(P&& policy, R&& elements) {
  return detail::internals::make<pinned<detail::element_of<R>, std::remove_reference_t<P>>>(
      policy, pin_request{.bytes = detail::range_to_pin(elements), .owner = {}});
}

/// Pins a buffer, which may be dropped meanwhile. Throws `errc::out_of_memory` if the system will not hold it.
template <class P, element T, memory_backend B, memory_kind Kind>
  requires pinner<std::remove_reference_t<P>> && (cpu_visible<Kind> || device_memory_pinner<std::remove_reference_t<P>>)
pinned<T, std::remove_reference_t<P>> pin(P&& policy, const buffer<T, B, Kind>& source) {
  const auto& owner = detail::internals::state_of(source).allocation;
  return detail::internals::make<pinned<T, std::remove_reference_t<P>>>(
      policy,
      pin_request{
          .bytes = detail::range_to_pin(source), .owner = owner, .ties = owner ? &owner->whole().ties : nullptr});
}

}  // namespace hawser

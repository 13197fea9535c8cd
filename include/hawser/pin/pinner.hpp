#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <memory>

#include <hawser/config.hpp>

namespace hawser {

/// Some of the process's address space.
struct address_range {
  std::uint64_t address = 0;  ///< The address of the first byte.
  std::size_t size = 0;       ///< The length in bytes.

  /// The address just beyond the range.
  [[nodiscard]] constexpr std::uint64_t end() const noexcept { return address + size; }

  /// Whether all of the other range lies within this one.
  [[nodiscard]] constexpr bool contains(address_range other) const noexcept {
    return address <= other.address && other.end() <= end();
  }

  friend bool operator==(const address_range&, const address_range&) = default;
};

/// For authors of pinners: what is to be pinned.
struct pin_request {
  address_range bytes;  ///< What to pin. It is not empty, and rounding it up to any page cannot overflow.

  /// Keeps a buffer's memory alive, for a pinner that holds on to it after the guard. Null for a span.
  std::shared_ptr<void> owner;

  /// For a `pin_cache`, to learn when a buffer's memory goes. Null for a span.
  std::shared_ptr<void>* ties = nullptr;
};

/// For authors of pinners: what has been pinned.
struct pin_registration {
  address_range covered;         ///< What is pinned: at least what was asked for.
  std::size_t page_size = 1;     ///< The size of the pinned pages, above zero.
  std::byte* mapping = nullptr;  ///< Where the CPU finds the start of `covered`, if the pinner maps pages.
  std::shared_ptr<void> hold;    ///< Unpins when its last copy goes, on any thread, and may outlive the pinner.
};

/// A policy that holds pages in place. `acquire` is thread-safe, and its registrations may overlap and end in any
/// order.
template <class P>
concept pinner = requires(P& policy, const pin_request& request) {
  { policy.acquire(request) } -> std::same_as<pin_registration>;
};

/// A pinner that gives the CPU a mapping of what it pins.
template <class P>
concept mapping_pinner = pinner<P> && P::maps_pages;

/// A pinner that takes a GPU's addresses.
template <class P>
concept device_memory_pinner = pinner<P> && P::pins_device_memory;

}  // namespace hawser

#pragma once

#include <concepts>
#include <string_view>

#include <hawser/config.hpp>

namespace hawser {

/// Fast for the CPU. On hardware that is not coherent it needs the syncs that guards make.
struct cached_t {
  static constexpr std::string_view name = "cached";  ///< Its name, for messages and handles.
};

/// Needs no sync, but the CPU reads it slowly.
struct uncached_t {
  static constexpr std::string_view name = "uncached";  ///< Its name, for messages and handles.
};

/// Out of the CPU's reach: use queue commands and host copies.
struct device_local_t {
  static constexpr std::string_view name = "device_local";  ///< Its name, for messages and handles.
};

/// Migrates between the CPU and the device on demand.
struct managed_t {
  static constexpr std::string_view name = "managed";  ///< Its name, for messages and handles.
};

/// Asks for memory that the CPU reaches through its cache.
inline constexpr cached_t cached{};

/// Asks for memory that the CPU reaches without its cache.
inline constexpr uncached_t uncached{};

/// Asks for the device's own memory, which the CPU cannot reach.
inline constexpr device_local_t device_local{};

/// Asks for memory that migrates between the CPU and the device.
inline constexpr managed_t managed{};

/// A kind of memory that the CPU can address.
template <class Kind>
concept cpu_visible = std::same_as<Kind, cached_t> || std::same_as<Kind, uncached_t> || std::same_as<Kind, managed_t>;

template <class Kind>
concept memory_kind = cpu_visible<Kind> || std::same_as<Kind, device_local_t>;

namespace detail {

/// A kind that says how the CPU maps some memory.
template <class Kind>
concept mapped_kind = std::same_as<Kind, cached_t> || std::same_as<Kind, uncached_t>;

}  // namespace detail

}  // namespace hawser

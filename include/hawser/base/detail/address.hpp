#pragma once

#include <cstddef>
#include <cstdint>

#include <hawser/config.hpp>

namespace hawser::detail {

/// Devices and packets hold addresses as 64-bit integers.
template <class T>
[[nodiscard]] std::uint64_t address_of(T* pointer) noexcept {
  return reinterpret_cast<std::uintptr_t>(pointer);
}

template <class T>
[[nodiscard]] T* pointer_at(std::uint64_t address) noexcept {
  return reinterpret_cast<T*>(static_cast<std::uintptr_t>(address));  // NOLINT(performance-no-int-to-ptr)
}

[[nodiscard]] constexpr std::size_t divide_up(std::size_t value, std::size_t divisor) noexcept {
  return (value / divisor) + (value % divisor != 0 ? 1 : 0);
}

[[nodiscard]] constexpr std::size_t round_up(std::size_t value, std::size_t step) noexcept {
  return divide_up(value, step) * step;
}

/// How many bytes there are from `pointer` to the next multiple of `alignment`.
[[nodiscard]] inline std::size_t distance_to_boundary(const void* pointer, std::size_t alignment) noexcept {
  const auto address = reinterpret_cast<std::uintptr_t>(pointer);
  return round_up(address, alignment) - address;
}

}  // namespace hawser::detail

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
  return reinterpret_cast<T*>(address);  // NOLINT(performance-no-int-to-ptr)
}

[[nodiscard]] constexpr std::size_t divide_up(std::size_t value, std::size_t divisor) noexcept {
  return (value / divisor) + (value % divisor != 0 ? 1 : 0);
}

[[nodiscard]] constexpr std::size_t round_up(std::size_t value, std::size_t step) noexcept {
  return divide_up(value, step) * step;
}

}  // namespace hawser::detail

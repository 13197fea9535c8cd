#pragma once

#include <dlpack/dlpack.h>

#include <climits>
#include <complex>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>

#include <hawser/base/detail/text.hpp>
#include <hawser/device/kind.hpp>

// How DLPack names element types, places and shapes.

namespace hawser::detail::dlpack {

#ifdef DLPACK_MAJOR_VERSION
using newest = DLManagedTensorVersioned;
#else
using newest = DLManagedTensor;
#endif

template <class T>
concept real = std::same_as<T, float> || std::same_as<T, double>;

/// The 16-bit floats are known by name, since each exists only under some compiler or after some header.
template <class T>
concept half =
    sizeof(T) == 2 && (type_name<T>() == "_Float16" || type_name<T>() == "__fp16" || type_name<T>() == "__half");

template <class T>
concept brain_float = sizeof(T) == 2 && (type_name<T>() == "__bf16" || type_name<T>() == "__nv_bfloat16" ||
                                         type_name<T>() == "hip_bfloat16" || type_name<T>() == "__hip_bfloat16");

template <class T>
concept complex = std::same_as<T, std::complex<float>> || std::same_as<T, std::complex<double>>;

template <class T>
[[nodiscard]] constexpr DLDataType type_of() noexcept {
  constexpr std::uint8_t boolean = 6;  // not in every release
  DLDataType type{.code = std::is_signed_v<T> ? kDLInt : kDLUInt, .bits = sizeof(T) * CHAR_BIT, .lanes = 1};
  if constexpr (real<T> || half<T>) type.code = kDLFloat;
  if constexpr (brain_float<T>) type.code = kDLBfloat;
  if constexpr (complex<T>) type.code = kDLComplex;
  if constexpr (std::same_as<T, bool>) type.code = boolean;
  return type;
}

[[nodiscard]] inline std::string text_of(DLDataType type) {
  return concat("(code ", type.code, ", ", type.bits, " bits, ", type.lanes, " lanes)");
}

/// `kDLExtDev` where no other library could use the memory.
template <class B, class Kind>
[[nodiscard]] constexpr DLDeviceType place_of() noexcept {
  constexpr std::string_view backend = B::name;
  constexpr bool on_host = cpu_visible<Kind> && !std::same_as<Kind, managed_t>;
  if (backend == "hip" || backend == "hsa") return on_host ? kDLROCMHost : kDLROCM;
  if (backend != "cuda") return cpu_visible<Kind> ? kDLCPU : kDLExtDev;
  if (on_host) return kDLCUDAHost;
  return cpu_visible<Kind> ? kDLCUDAManaged : kDLCUDA;
}

/// Only a GPU's own memory has a device's number.
[[nodiscard]] constexpr bool is_numbered(DLDeviceType place) noexcept { return place == kDLCUDA || place == kDLROCM; }

/// Nothing if a size is negative, or if those that are not 0 have a product that overflows.
[[nodiscard]] inline std::optional<std::size_t> count_of(std::span<const std::int64_t> shape) noexcept {
  std::ptrdiff_t product = 1;
  bool empty = false;
  for (const std::int64_t each : shape) {
    empty |= each == 0;
    if (each < 0 || (each != 0 && __builtin_mul_overflow(product, each, &product))) return std::nullopt;
  }
  return empty ? 0 : static_cast<std::size_t>(product);
}

/// For a tensor that has a count, above 0. The stride of an axis of one element means nothing.
[[nodiscard]] inline bool is_row_major(const DLTensor& tensor) noexcept {
  std::int64_t stride = 1;
  for (int axis = tensor.ndim; tensor.strides != nullptr && axis-- > 0; stride *= tensor.shape[axis]) {
    if (tensor.shape[axis] != 1 && tensor.strides[axis] != stride) return false;
  }
  return true;
}

}  // namespace hawser::detail::dlpack

#pragma once

#include <concepts>
#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <utility>

#include <hawser/backend/gpu/api.hpp>
#include <hawser/backend/gpu/runtime.hpp>
#include <hawser/base/detail/address.hpp>
#include <hawser/base/error.hpp>
#include <hawser/device/concepts.hpp>
#include <hawser/device/kind.hpp>
#include <hawser/pin/detail/pinning.hpp>

namespace hawser::detail::gpu {

template <class Kind>
concept pinned_kind = std::same_as<Kind, cached_t> || std::same_as<Kind, uncached_t>;

/// Memory that a GPU can use, and the duty, if any, to give it back.
struct region {
  std::byte* device = nullptr;  ///< The pointer that kernels use.
  std::byte* host = nullptr;    ///< Null for device memory.
  std::size_t size = 0;
  int home = -1;  ///< The ordinal that device memory belongs to. Every device reaches the other kinds.
  std::shared_ptr<void> owner{};
  std::string_view reusable_as{};  ///< The name of its kind, if it may serve another allocation once it is dropped.
};

/// Owns a pointer that `release` gives back to the runtime.
template <class Api>
[[nodiscard]] std::shared_ptr<void> claim(int ordinal, void* pointer, typename Api::status (*release)(void*)) {
  return {pointer, [ordinal, release](void* owned) {
            if (runtime<Api>::inherited()) return;
            const device_scope<Api> current{ordinal};
            succeeds<Api>(release(owned));
          }};
}

/// The device's pointer may differ from the CPU's.
template <class Api>
[[nodiscard]] region pinned_region(const char* call, std::span<std::byte> bytes, std::shared_ptr<void> owner) {
  void* alias = nullptr;
  check<Api>(Api::device_pointer(alias, bytes.data()), call);
  return {
      .device = static_cast<std::byte*>(alias), .host = bytes.data(), .size = bytes.size(), .owner = std::move(owner)};
}

/// Nothing if the runtime has no memory. The device must be current.
template <class Api, class Kind>
[[nodiscard]] std::optional<region> allocate_region(int ordinal, memory_request request, Kind kind) {
  constexpr std::size_t runtime_alignment = 256;
  constexpr std::size_t absurd_size = std::size_t{1} << 48;  // HIP's own arithmetic overflows on the largest
  if (request.size_bytes > absurd_size) return std::nullopt;

  void* block = nullptr;
  const std::size_t slack = request.alignment > runtime_alignment ? request.alignment : 0;
  const typename Api::status status = Api::allocate(block, request.size_bytes + slack, kind);
  if (!succeeds<Api>(status) && status == Api::no_memory) return std::nullopt;
  check<Api>(status, "allocate");
  if (block == nullptr) return std::nullopt;

  std::shared_ptr<void> owner = claim<Api>(ordinal, block, pinned_kind<Kind> ? Api::free_host : Api::free_device);
  auto* const start = pointer_at<std::byte>(round_up(address_of(block), request.alignment));
  if constexpr (pinned_kind<Kind>) {
    return pinned_region<Api>("allocate", {start, request.size_bytes}, std::move(owner));
  } else {
    return region{.device = start,
                  .host = cpu_visible<Kind> ? start : nullptr,
                  .size = request.size_bytes,
                  .home = cpu_visible<Kind> ? -1 : ordinal,
                  .owner = std::move(owner)};
  }
}

/// Pins ordinary memory for every device, until the result is dropped. Throws `errc::out_of_memory`.
template <class Api>
[[nodiscard]] std::shared_ptr<void> pin_bytes(const char* call, int ordinal, std::span<std::byte> bytes) {
  refuse_dma_buf(call, range_of(bytes));
  if (const typename Api::status status = Api::pin(bytes.data(), bytes.size()); !succeeds<Api>(status)) {
    throw_error(errc::out_of_memory, call, ": the driver cannot pin ", bytes.size(), " bytes at address ",
                hexadecimal{address_of(bytes.data())}, " (", Api::text_of(status),
                "); they must be ordinary memory that can be written");
  }
  return claim<Api>(ordinal, bytes.data(), Api::unpin);
}

}  // namespace hawser::detail::gpu

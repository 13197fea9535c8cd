#pragma once

#include <concepts>
#include <cstddef>
#include <memory>
#include <span>

#include <hawser/backend/gpu/api.hpp>
#include <hawser/backend/gpu/region.hpp>
#include <hawser/device/kind.hpp>
#include <hawser/pin/detail/pin_table.hpp>
#include <hawser/pin/detail/pinning.hpp>

namespace hawser::detail::gpu {

/// Where all of the bytes are.
template <class Api>
[[nodiscard]] location locate_all(const char* call, std::span<std::byte> bytes) {
  const location first = Api::locate(bytes.data());
  if (Api::locate(&bytes.back()) != first) refuse_bytes(call, bytes, "are not all in one allocation");
  return first;
}

/// The runtime registers a byte only once, and undoes a registration only as a whole. Each piece owns its own.
template <class Api>
struct [[gnu::visibility("default")]] registrations {
  static constexpr bool divisible = false;
  static void unpin(address_range /*piece*/, const void* /*owned*/) noexcept {}
};

/// The ordinary memory that is pinned for borrowed buffers and for guards.
template <class Api>
using host_pins = pin_table<registrations<Api>>;

/// Null if somebody else has pinned the bytes. A buffer has one device pointer, and so must lie in one registration.
template <class Api>
[[nodiscard]] std::shared_ptr<void> pin_for_buffer(int ordinal, std::span<std::byte> bytes) {
  const address_range range = range_of(bytes);
  return host_pins<Api>::with([&](host_pins<Api>& table) -> std::shared_ptr<void> {
    if (!table.overlaps(range)) {
      if (Api::locate(bytes.data()).kind == residence::pinned) return nullptr;
    } else if (!table.is_in_one_piece(range)) {
      refuse_bytes("borrow", bytes, "partly overlap what is borrowed or pinned; borrow all of the memory first");
    }
    return table.acquire(range, [&](address_range /*all*/) { return pin_bytes<Api>("borrow", ordinal, bytes); });
  });
}

/// Memory that the runtime knows is used as it is, and other memory is pinned. The device must be current.
template <class Api, class Kind>
[[nodiscard]] region borrow_region(int ordinal, std::span<std::byte> bytes, Kind /*kind*/) {
  const location found = locate_all<Api>("borrow", bytes);
  if (found.kind == residence::device && !std::same_as<Kind, device_local_t>)
    refuse_bytes("borrow", bytes, "are a GPU's memory; borrow them as device_local");
  if (found.kind == residence::managed && !std::same_as<Kind, managed_t>)
    refuse_bytes("borrow", bytes, "are managed memory; borrow them as managed");
  if constexpr (pinned_kind<Kind>) {
    return pinned_region<Api>("borrow", bytes, pin_for_buffer<Api>(ordinal, bytes));
  } else {
    if (found.kind == residence::unknown || found.kind == residence::pinned)
      refuse_bytes("borrow", bytes, "are host memory; borrow them as cached");
    return {.device = bytes.data(),
            .host = cpu_visible<Kind> ? bytes.data() : nullptr,
            .size = bytes.size(),
            .home = found.ordinal};
  }
}

}  // namespace hawser::detail::gpu

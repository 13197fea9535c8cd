#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include <hawser/base/detail/text.hpp>
#include <hawser/device/concepts.hpp>

namespace hawser {

/// What a `logged` backend has been asked to do. More may come.
enum class memory_operation : std::uint8_t { sync_for_cpu, sync_for_device, copy_from_host, copy_to_host };

/// A sync or a host copy, as a `logged` backend reports it.
struct memory_event {
  memory_operation operation = memory_operation::sync_for_cpu;  ///< What was done.
  access_mode mode = access_mode::read;                         ///< What the CPU does to the buffer.
  std::uint64_t address = 0;  ///< The allocation's physical address, or else the device's.
  std::size_t offset = 0;     ///< Where the bytes start, counted from `address`.
  std::size_t size = 0;       ///< How many bytes there are.

  friend bool operator==(const memory_event&, const memory_event&) = default;
};

/// The enumerator's name.
[[nodiscard]] constexpr std::string_view to_string(memory_operation operation) noexcept {
  switch (operation) {
    case memory_operation::sync_for_cpu: return "sync_for_cpu";
    case memory_operation::sync_for_device: return "sync_for_device";
    case memory_operation::copy_from_host: return "copy_from_host";
    case memory_operation::copy_to_host: return "copy_to_host";
  }
  return "unknown";
}

/// The event as a line, such as `sync_for_device address=0x5b500000 offset=4096 size=64 mode=write`.
[[nodiscard]] inline std::string to_string(const memory_event& event) {
  const char* const partial = event.mode == access_mode::read ? "read" : "write";
  return detail::concat(to_string(event.operation), " address=", detail::hexadecimal{event.address},
                        " offset=", event.offset, " size=", event.size,
                        " mode=", event.mode == access_mode::read_write ? "read_write" : partial);
}

}  // namespace hawser

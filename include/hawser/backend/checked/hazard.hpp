#pragma once

#include <cstdint>
#include <source_location>
#include <string>
#include <string_view>

#include <hawser/device/concepts.hpp>

namespace hawser {

/// What sort of mistake a hazard is. More may come, so give a `switch` over it a default.
enum class hazard_kind : std::uint8_t {
  missing_sync_for_device,  ///< The CPU wrote, and no sync handed that over before the device's use or a fetch.
  missing_sync_for_cpu,     ///< The CPU had a pointer to the device's results, and no sync fetched them.
  write_after_guard,        ///< The CPU wrote through a pointer that it kept after the guard ended.
  shared_cache_line,        ///< The CPU and the device, or two CPU accesses, owned bytes in one line at once.
  race,                     ///< Two accesses conflict, and the program did not order them.
  write_to_input,           ///< A kernel wrote to an `in` argument.
  out_of_bounds,            ///< A kernel wrote outside its buffer.
  uninitialized_read,       ///< Memory was read that had never been written.
  wait_cycle,               ///< Queues wait for each other.
  host_pointer,             ///< A kernel was given a pointer to memory that is not the device's.
};

/// The enumerator's name.
[[nodiscard]] constexpr std::string_view to_string(hazard_kind kind) noexcept {
  switch (kind) {
    case hazard_kind::missing_sync_for_device: return "missing_sync_for_device";
    case hazard_kind::missing_sync_for_cpu: return "missing_sync_for_cpu";
    case hazard_kind::write_after_guard: return "write_after_guard";
    case hazard_kind::shared_cache_line: return "shared_cache_line";
    case hazard_kind::race: return "race";
    case hazard_kind::write_to_input: return "write_to_input";
    case hazard_kind::out_of_bounds: return "out_of_bounds";
    case hazard_kind::uninitialized_read: return "uninitialized_read";
    case hazard_kind::wait_cycle: return "wait_cycle";
    case hazard_kind::host_pointer: return "host_pointer";
  }
  return "unknown";
}

/// A mistake that the checked backend has found.
struct hazard {
  hazard_kind kind = hazard_kind::race;  ///< What sort of mistake it is.
  std::string message;                   ///< A report for people, with the places, the bytes and a remedy.

  std::source_location buffer;  ///< Where the buffer was made. Empty where there is none.
  byte_range range;             ///< The bytes, from the start of the buffer or of a tile's local memory.

  /// The earlier of the two accesses. Where there is only one access, this is where the buffer was made.
  std::source_location first;
  std::source_location second;  ///< The later of the two accesses.
};

}  // namespace hawser

#pragma once

#include <cstdint>
#include <string>

#include <hawser/config.hpp>

namespace hawser {

/// What a handle stands for. The numbers never change, and more may come.
enum class ipc_object : std::uint8_t { signal = 1, buffer = 2, counting_signal = 3 };

/// What a handle says of itself, for choosing how to attach it. Only attaching shows whether that is true.
struct ipc_description {
  ipc_object object = ipc_object::signal;  ///< What the handle stands for.
  bool wait_only = false;                  ///< Whether a signal may only be waited for.
  std::string backend;                     ///< The name of the exporter's backend.
  std::string device_uuid;  ///< The exporter's device. Empty for a buffer with no allocation, which attaches anywhere.

  // For a buffer.
  std::string kind;                ///< The name of a buffer's kind of memory.
  std::uint64_t element_size = 0;  ///< The bytes in one of a buffer's elements.
  std::uint64_t offset_bytes = 0;  ///< Where a buffer starts in its allocation.
  std::uint64_t size_bytes = 0;    ///< The size of a buffer.

  friend bool operator==(const ipc_description&, const ipc_description&) = default;
};

}  // namespace hawser

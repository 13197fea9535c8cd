#pragma once

#include <cstdint>
#include <string>

#include <hawser/config.hpp>

namespace hawser {

/// What a handle stands for. The numbers never change, and more may come.
enum class ipc_object : std::uint8_t { signal = 1, buffer = 2, counting_signal = 3 };

/// What a handle says of itself, for choosing how to attach it. Only attaching shows whether that is true.
struct ipc_description {
  ipc_object object = ipc_object::signal;
  bool wait_only = false;
  std::string backend;
  std::string device_uuid;  ///< Empty for a buffer with no allocation, which attaches on any device.

  // For a buffer.
  std::string kind;
  std::uint64_t element_size = 0;
  std::uint64_t offset_bytes = 0;  ///< From the start of the allocation.
  std::uint64_t size_bytes = 0;

  friend bool operator==(const ipc_description&, const ipc_description&) = default;
};

}  // namespace hawser

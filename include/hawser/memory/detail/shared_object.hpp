#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include <hawser/device/shareable.hpp>
#include <hawser/os/random.hpp>

namespace hawser::detail {

/// What all handles to one allocation, or to one signal, say of it.
struct object_origin {
  std::array<std::byte, 16> id{};  ///< Random, because inode numbers and vendors' handles are used again.
  std::uint64_t capacity_bytes = 0;
  std::string backend;
  std::string device_uuid;
  std::string kind;  ///< Empty for a signal.
};

template <class Device>
[[nodiscard]] object_origin make_origin(const char* call, const Device& dev, std::string_view kind,
                                        std::size_t capacity) {
  object_origin made{.id = {},
                     .capacity_bytes = capacity,
                     .backend = std::string{Device::backend_type::name},
                     .device_uuid = dev.uuid(),
                     .kind = std::string{kind}};
  fill_randomly(call, made.id);
  return made;
}

/// An allocation or a signal's page, as a process keeps it in order to make further handles.
struct shared_object {
  object_origin source;
  exported_memory exported;
};

}  // namespace hawser::detail

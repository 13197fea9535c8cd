#pragma once

#include <sys/stat.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <hawser/device/shareable.hpp>
#include <hawser/ipc/detail/wire.hpp>
#include <hawser/os/random.hpp>

namespace hawser::detail {

/// What all handles to one allocation, or to one signal, say of it.
struct origin {
  std::array<std::byte, 16> id{};  ///< Random, because inode numbers and vendors' handles are used again.
  std::uint64_t capacity_bytes = 0;
  std::string backend;
  std::string device_uuid;
  std::string kind;  ///< Empty for a signal.
};

template <class Device>
[[nodiscard]] origin make_origin(const char* call, const Device& dev, std::string_view kind, std::size_t capacity) {
  origin made{.id = {},
              .capacity_bytes = capacity,
              .backend = std::string{Device::backend_type::name},
              .device_uuid = dev.uuid(),
              .kind = std::string{kind}};
  fill_randomly(call, made.id);
  return made;
}

inline void put_origin(wire_writer& out, const origin& source, std::span<const std::byte> token) {
  out.put_bytes(source.id);
  out.put(source.capacity_bytes);
  out.put_text(source.backend);
  out.put_text(source.device_uuid);
  out.put_text(source.kind);
  out.put_field(token);
}

/// An allocation or a signal's page, as a process keeps it in order to make further handles.
struct shared_object {
  origin source;
  exported_memory exported;
};

/// Equal for all handles to one object. It covers the file too, so that a true description cannot vouch for a false
/// one.
[[nodiscard]] inline std::vector<std::byte> identity_of(const shared_object& object) {
  struct stat status{};
  if (object.exported.file) ::fstat(object.exported.file.get(), &status);
  wire_writer out;
  put_origin(out, object.source, object.exported.token);
  out.put(std::uint64_t{status.st_dev});
  out.put(std::uint64_t{status.st_ino});
  return out.finish();
}

}  // namespace hawser::detail

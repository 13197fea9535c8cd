#pragma once

#include <sys/stat.h>

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include <hawser/ipc/detail/wire.hpp>
#include <hawser/memory/detail/aliases.hpp>
#include <hawser/memory/detail/shared_object.hpp>

namespace hawser::detail {

inline void put_origin(wire_writer& out, const object_origin& source, std::span<const std::byte> token) {
  out.put_bytes(source.id);
  out.put(source.capacity_bytes);
  out.put_text(source.backend);
  out.put_text(source.device_uuid);
  out.put_text(source.kind);
  out.put_field(token);
}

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

/// Equal for all openings of one file.
[[nodiscard]] inline std::vector<std::byte> identity_of(const unique_fd& file) {
  const alias_key key = key_of_file(file.get());
  return {key.begin(), key.end()};
}

}  // namespace hawser::detail

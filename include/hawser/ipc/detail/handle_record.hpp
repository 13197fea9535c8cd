#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include <hawser/device/kind.hpp>
#include <hawser/ipc/description.hpp>
#include <hawser/ipc/detail/identity.hpp>
#include <hawser/ipc/detail/wire.hpp>
#include <hawser/memory/detail/shared_object.hpp>

namespace hawser::detail {

inline constexpr format handle_format{.name = "handle", .magic = "HAWSERHD", .version = 2};

/// Null if there is no such object.
[[nodiscard]] constexpr const char* name_of(ipc_object object) noexcept {
  switch (object) {
    case ipc_object::signal: return "signal";
    case ipc_object::buffer: return "buffer";
    case ipc_object::counting_signal: return "counting signal";
  }
  return nullptr;
}

/// The bytes of a handle, as `docs/formats.md` describes them.
struct handle_record {
  [[nodiscard]] std::vector<std::byte> encode() const {
    // Version 2 only adds the lease, so that release 1 can read all other handles.
    wire_writer out{{.name = handle_format.name, .magic = handle_format.magic, .version = lease ? 2U : 1U}};
    out.put(static_cast<std::uint8_t>(object));
    out.put(static_cast<std::uint8_t>(wait_only));
    out.put(descriptors);
    out.put(element_size);
    out.put(offset_bytes);
    out.put(size_bytes);
    put_origin(out, source, token);
    if (lease) out.put(*lease);
    return out.finish();
  }

  /// Throws `errc::bad_handle` unless the bytes are whole, agree with themselves, and came with all their descriptors.
  [[nodiscard]] static handle_record decode(const char* call, std::span<const std::byte> bytes, std::size_t attached) {
    wire_reader in{call, handle_format, bytes};
    handle_record record;
    const auto object = in.take<std::uint8_t>();
    const auto flags = in.take<std::uint8_t>();
    record.object = static_cast<ipc_object>(object);
    record.wait_only = flags == 1;
    record.descriptors = in.take<std::uint16_t>();
    record.element_size = in.take<std::uint64_t>();
    record.offset_bytes = in.take<std::uint64_t>();
    record.size_bytes = in.take<std::uint64_t>();
    std::copy_n(in.take_bytes(record.source.id.size()).data(), record.source.id.size(), record.source.id.data());
    record.source.capacity_bytes = in.take<std::uint64_t>();
    record.source.backend = in.take_text();
    record.source.device_uuid = in.take_text();
    record.source.kind = in.take_text();
    record.token = in.take_field();
    if (in.version >= 2) record.lease = in.take<std::uint64_t>();
    in.expect_end();

    if (name_of(record.object) == nullptr) in.refuse("is to an unknown type of object, ", object);
    if (flags > (record.object == ipc_object::signal ? 1 : 0)) in.refuse("has the unknown flags ", flags);
    // The one descriptor of a GPU's own memory only keeps that, so a transport that carries none can do without.
    const bool stands_alone = record.source.kind == device_local_t::name && !record.token.empty() && !record.lease;
    if (attached < record.descriptors && !stands_alone) {
      in.refuse("is truncated: it has ", attached, " of its ", record.descriptors, " descriptors");
    }
    if (attached > std::min<std::size_t>(record.descriptors, record.lease ? 2 : 1))
      in.refuse("is damaged: it has ", attached, " descriptors");
    if (record.lease && (record.object != ipc_object::buffer || attached == 0 || *record.lease > PTRDIFF_MAX))
      in.refuse("is damaged: it has a lease that it cannot have");
    if (record.object == ipc_object::buffer) record.check_range(in);
    return record;
  }

  ipc_object object = ipc_object::signal;
  bool wait_only = false;
  std::uint16_t descriptors = 0;
  std::uint64_t element_size = 0;
  std::uint64_t offset_bytes = 0;
  std::uint64_t size_bytes = 0;
  object_origin source;
  std::vector<std::byte> token;
  std::optional<std::uint64_t> lease;  ///< For a pool's block: the byte that its last descriptor has locked.

 private:
  void check_range(const wire_reader& in) const {
    const std::uint64_t capacity = source.capacity_bytes;
    if (capacity > PTRDIFF_MAX || offset_bytes > capacity || size_bytes > capacity - offset_bytes) {
      in.refuse("is damaged: offset ", offset_bytes, " and size ", size_bytes, " do not fit in an allocation of ",
                capacity, " bytes");
    }
    if (element_size == 0 || size_bytes % element_size != 0) {
      in.refuse("is damaged: ", size_bytes, " bytes are no whole number of elements of ", element_size);
    }
  }
};

}  // namespace hawser::detail

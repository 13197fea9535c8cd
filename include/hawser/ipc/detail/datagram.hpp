#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <iterator>
#include <span>
#include <utility>
#include <vector>

#include <hawser/base/error.hpp>
#include <hawser/base/unique_fd.hpp>
#include <hawser/ipc/detail/wire.hpp>
#include <hawser/ipc/handle.hpp>
#include <hawser/ipc/message.hpp>

// A message on a socket, as `docs/formats.md` describes it.

namespace hawser::detail {

inline constexpr format message_format{.name = "message", .magic = "HAWSERMS", .version = 1};

/// Borrows one handle, or those of a contiguous range or a braced list, for the length of a call.
struct handle_list : std::span<const ipc_handle> {
  using std::span<const ipc_handle>::span;
  handle_list(std::span<const ipc_handle> handles) noexcept : span{handles} {}
  handle_list(std::initializer_list<ipc_handle> handles) noexcept : span{handles} {}
  handle_list(const ipc_handle& handle) noexcept : span{&handle, 1} {}
};

struct datagram {
  static constexpr std::size_t max_descriptors = message::max_handles * ipc_handle::max_descriptors;
  static constexpr std::size_t max_bytes =
      20 + (message::max_handles * (8 + ipc_handle::max_bytes)) + message::max_bytes;

  std::vector<std::byte> bytes;
  std::vector<int> descriptors;  ///< Borrowed from the handles, or from `rights`.
  std::vector<unique_fd> rights{};
};

/// Throws `errc::invalid_argument` for a message beyond the limits.
[[nodiscard]] inline datagram encode_message(const char* call, std::span<const std::byte> bytes, handle_list handles) {
  const auto limit = [call](std::size_t count, std::size_t most, const char* what) {
    if (count > most) throw_error(errc::invalid_argument, call, ": ", count, what, ", and the limit is ", most);
  };
  limit(bytes.size(), message::max_bytes, " bytes in a message");
  limit(handles.size(), message::max_handles, " handles in a message");

  datagram result;
  wire_writer out{message_format};
  out.put(static_cast<std::uint32_t>(handles.size()));
  for (const ipc_handle& handle : handles) {
    if (handle.bytes().empty()) throw_error(errc::invalid_argument, call, ": a handle is empty, or was moved from");
    const std::span<const unique_fd> files = handle_parts::descriptors(handle);
    limit(handle.bytes().size(), ipc_handle::max_bytes, " bytes in a handle");
    limit(files.size(), ipc_handle::max_descriptors, " descriptors in a handle");
    out.put(static_cast<std::uint32_t>(files.size()));
    out.put_field(handle.bytes());
    if (const handled_right* const right = handle_parts::right(handle)) {
      result.descriptors.push_back(result.rights.emplace_back(right->open_traveller(call)).get());
    } else {
      for (const unique_fd& file : files) result.descriptors.push_back(file.get());
    }
  }
  out.put_field(bytes);
  result.bytes = out.finish();
  return result;
}

/// Counts the rights in a message as having left the process, unless it was not sent after all.
class departure {
 public:
  explicit departure(handle_list handles) noexcept : handles_{handles} { count(1); }
  departure(const departure&) = delete;
  departure& operator=(const departure&) = delete;
  ~departure() { count(-1); }

  void confirm() noexcept { handles_ = {}; }

 private:
  void count(int change) const noexcept {
    for (const ipc_handle& each : handles_) {
      if (const handled_right* const right = handle_parts::right(each)) right->peers().note_travel(change, [] {});
    }
  }

  std::span<const ipc_handle> handles_;
};

/// Throws `errc::bad_handle` for anything that `encode_message` would not have made. The handles are not looked into.
[[nodiscard]] inline message decode_message(const char* call, std::span<const std::byte> bytes,
                                            std::vector<unique_fd> descriptors) {
  wire_reader in{call, message_format, bytes};
  const auto limit = [&in](std::size_t count, std::size_t most, const char* what) {
    if (count > most) in.refuse("has ", count, what, ", and the limit is ", most);
    return count;
  };

  message result;
  std::span<unique_fd> unclaimed = descriptors;
  for (std::size_t left = limit(in.take<std::uint32_t>(), message::max_handles, " handles"); left != 0; --left) {
    const std::size_t count = limit(in.take<std::uint32_t>(), ipc_handle::max_descriptors, " descriptors in a handle");
    if (count > unclaimed.size())
      in.refuse("is truncated: its handles need more than ", descriptors.size(), " descriptors");
    std::vector<unique_fd> files(count);
    std::move(unclaimed.data(), unclaimed.data() + count, files.data());
    unclaimed = unclaimed.subspan(count);
    std::vector<std::byte> description = in.take_field();
    if (limit(description.size(), ipc_handle::max_bytes, " bytes in a handle") == 0) in.refuse("has an empty handle");
    result.handles.emplace_back(std::move(description), std::move(files));
  }
  result.bytes = in.take_field();
  limit(result.bytes.size(), message::max_bytes, " bytes");
  in.expect_end();
  if (!unclaimed.empty()) in.refuse("is damaged: ", unclaimed.size(), " of its descriptors belong to no handle");
  return result;
}

}  // namespace hawser::detail

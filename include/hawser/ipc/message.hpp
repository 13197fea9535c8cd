#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include <hawser/ipc/handle.hpp>

namespace hawser {

/// What a channel delivers, whole or not at all.
struct message {
  static constexpr std::size_t max_bytes = 65536;  ///< The most bytes in a message.
  static constexpr std::size_t max_handles = 32;   ///< The most handles in a message.

  std::vector<std::byte> bytes;     ///< The sender's own data.
  std::vector<ipc_handle> handles;  ///< The handles, in the order in which they were sent.
};

/// How a non-blocking or timed call on a channel ended.
enum class channel_status : std::uint8_t {
  done,     ///< The message was sent, or received.
  pending,  ///< There was no room, or no message, in time.
  closed,   ///< The other end has gone and, for a receiver, all that it sent has been taken.
};

/// What a receive that need not block comes back with.
struct receive_result {
  channel_status status = channel_status::pending;  ///< Whether a message came, and if not, why.
  hawser::message message;                          ///< What came. It is empty unless the status is `done`.
};

}  // namespace hawser

#pragma once

#include <chrono>
#include <cstddef>
#include <memory>
#include <span>
#include <utility>

#include <hawser/base/error.hpp>
#include <hawser/ipc/detail/datagram.hpp>
#include <hawser/ipc/detail/receive_turn.hpp>
#include <hawser/ipc/detail/socket.hpp>
#include <hawser/ipc/message.hpp>
#include <hawser/os/nap.hpp>

namespace hawser::detail {

/// Takes a message from a socket, for one call of one thread.
///
/// It looks at a message before taking it, because the kernel throws away descriptors that do not fit in the process,
/// and so that a caller can turn a message down. In both cases the message stays where it is.
class message_reader {
 public:
  message_reader(const char* call, int socket) : call_{call}, socket_{socket} {}

  /// `accept(message)` may throw.
  template <class Accept>
  [[nodiscard]] receive_result try_take(Accept accept) const {
    const receive_turn turn{socket_};
    if (!turn) nap(std::chrono::microseconds{50});
    if (!turn || !preview(accept)) return {};
    arrival taken = read(0);
    if (taken.nothing_yet) return {};
    if (taken.size == 0 && hung_up(socket_)) return {.status = channel_status::closed, .message = {}};
    return {.status = channel_status::done, .message = decode(std::move(taken))};
  }

 private:
  [[nodiscard]] arrival read(int flags) const {
    arrival result = try_receive_datagram(call_, socket_, {room_.get(), datagram::max_bytes}, flags);
    if (result.lost_descriptors && result.descriptors.size() <= datagram::max_descriptors) {
      throw_error(errc::out_of_resources, call_, ": the process could take only ", result.descriptors.size(),
                  " of a message's descriptors; close some, or raise ulimit -n");
    }
    return result;
  }

  [[nodiscard]] message decode(arrival source) const {
    if (source.size > datagram::max_bytes) {
      throw_error(errc::bad_handle, call_, ": the message is foreign: it has ", source.size,
                  " bytes, and the limit is ", datagram::max_bytes);
    }
    return decode_message(call_, {room_.get(), source.size}, std::move(source.descriptors));
  }

  /// Returns whether there is anything to take. A damaged message is to be taken too, or it would block the stream.
  template <class Accept>
  [[nodiscard]] bool preview(Accept accept) const {
    arrival seen = read(MSG_PEEK);
    if (seen.nothing_yet) return false;
    // The kernel can report the end just ahead of a last message, but only the first time that it is asked.
    if (seen.size == 0) seen = read(MSG_PEEK);
    if (seen.size == 0) return true;
    message next;
    try {
      next = decode(std::move(seen));
    } catch (const error&) {
      return true;
    }
    accept(next);
    return true;
  }

  const char* call_;
  int socket_;
  std::unique_ptr<std::byte[]> room_ = std::make_unique_for_overwrite<std::byte[]>(datagram::max_bytes);
};

}  // namespace hawser::detail

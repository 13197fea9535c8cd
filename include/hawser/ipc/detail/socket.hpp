#pragma once

#include <poll.h>
#include <sys/socket.h>

#include <array>
#include <cerrno>
#include <cstddef>
#include <cstring>
#include <ctime>
#include <span>
#include <utility>
#include <vector>

#include <hawser/base/detail/deadline.hpp>
#include <hawser/base/detail/uncancellable.hpp>
#include <hawser/base/error.hpp>
#include <hawser/base/unique_fd.hpp>
#include <hawser/ipc/detail/datagram.hpp>
#include <hawser/ipc/message.hpp>
#include <hawser/os/descriptor.hpp>

// Datagrams with descriptors over a Unix `SOCK_SEQPACKET` socket. No call but `await_socket` blocks, whatever the
// socket's own mode, and none raises SIGPIPE.

namespace hawser::detail {

[[nodiscard]] inline unique_fd make_socket(const char* call, int type) {
  return own_descriptor(call, "socket", ::socket(AF_UNIX, type | SOCK_CLOEXEC, 0));
}

/// Returns false if `limit` has passed. Otherwise it sleeps until the next attempt is worth making, and the thread
/// may be cancelled meanwhile.
[[nodiscard]] inline bool await_socket(int socket, short events, deadline limit) {
  const deadline now = clock::now();
  if (now >= limit) return false;
  pollfd request{.fd = socket, .events = events, .revents = 0};
  const std::timespec left = to_timespec(limit - now);
  ::ppoll(&request, 1, limit == never ? nullptr : &left, nullptr);
  return true;
}

/// Whether nothing more can arrive than is queued already.
[[nodiscard]] inline bool hung_up(int socket) noexcept {
  const uncancellable to_the_end;
  pollfd request{.fd = socket, .events = POLLRDHUP, .revents = 0};
  return ::poll(&request, 1, 0) == 1;
}

[[nodiscard]] inline ucred credentials_of_peer(const char* call, int socket) {
  ucred peer{};
  socklen_t size = sizeof peer;
  if (::getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0) refuse_resource(call, "SO_PEERCRED", errno);
  return peer;
}

/// The argument of `sendmsg` and `recvmsg`, with room for the descriptors of any message and for credentials.
struct envelope {
  envelope(const std::byte* data, std::size_t size) noexcept : body{const_cast<std::byte*>(data), size} {
    header.msg_iov = &body;
    header.msg_iovlen = 1;
    header.msg_control = control.data();
    header.msg_controllen = control.size();
  }

  envelope(const envelope&) = delete;
  envelope& operator=(const envelope&) = delete;

  iovec body;
  alignas(cmsghdr)
      std::array<std::byte, CMSG_SPACE(datagram::max_descriptors * sizeof(int)) + CMSG_SPACE(sizeof(ucred))> control{};
  msghdr header{};
};

[[nodiscard]] inline channel_status try_send_datagram(const char* call, int socket, const datagram& out) {
  const uncancellable to_the_end;
  envelope letter{out.bytes.data(), out.bytes.size()};
  const std::span<const std::byte> rights = std::as_bytes(std::span{out.descriptors});
  letter.header.msg_controllen = rights.empty() ? 0 : CMSG_SPACE(rights.size());
  if (cmsghdr* const part = CMSG_FIRSTHDR(&letter.header)) {
    part->cmsg_level = SOL_SOCKET;
    part->cmsg_type = SCM_RIGHTS;
    part->cmsg_len = CMSG_LEN(rights.size());
    std::memcpy(CMSG_DATA(part), rights.data(), rights.size());
  }
  if (::sendmsg(socket, &letter.header, MSG_DONTWAIT | MSG_NOSIGNAL) >= 0) return channel_status::done;
  switch (errno) {
    case EAGAIN:
    case EINTR: return channel_status::pending;
    case EPIPE:
    case ECONNRESET:
    case ECONNREFUSED:
    case ENOTCONN: return channel_status::closed;
    case EBADF: throw_error(errc::invalid_argument, call, ": a descriptor in one of the handles is not open");
    case ETOOMANYREFS:
      throw_error(errc::out_of_resources, call, ": this user has more descriptors in sockets than ulimit -n allows");
    default: refuse_resource(call, "sendmsg", errno);
  }
}

/// What one `recvmsg` brought.
struct arrival {
  std::size_t size = 0;  ///< Of the whole datagram. 0 is an empty one, or the end of the stream.
  std::vector<unique_fd> descriptors;
  bool nothing_yet = false;
  bool lost_descriptors = false;
};

/// `flags` is 0 or `MSG_PEEK`. Every descriptor that arrives is close-on-exec, and owned before anything can throw.
[[nodiscard]] inline arrival try_receive_datagram(const char* call, int socket, std::span<std::byte> into, int flags) {
  const uncancellable to_the_end;
  envelope letter{into.data(), into.size()};
  arrival result;
  result.descriptors.reserve(letter.control.size() / sizeof(int));
  ssize_t size = 0;
  // A peer that leaves messages unread makes one call fail, although what it sent is still there.
  while ((size = ::recvmsg(socket, &letter.header, flags | MSG_DONTWAIT | MSG_TRUNC | MSG_CMSG_CLOEXEC)) < 0) {
    if (errno == EAGAIN) return {.size = 0, .descriptors = {}, .nothing_yet = true};
    if (errno != ECONNRESET && errno != EINTR) refuse_resource(call, "recvmsg", errno);
  }
  result.size = static_cast<std::size_t>(size);
  result.lost_descriptors = (letter.header.msg_flags & MSG_CTRUNC) != 0;
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wsign-compare"  // in musl's CMSG_NXTHDR
  for (cmsghdr* part = CMSG_FIRSTHDR(&letter.header); part != nullptr; part = CMSG_NXTHDR(&letter.header, part)) {
#pragma GCC diagnostic pop
    if (part->cmsg_level != SOL_SOCKET || part->cmsg_type != SCM_RIGHTS) continue;
    for (std::size_t offset = 0; CMSG_LEN(offset) < part->cmsg_len; offset += sizeof(int)) {
      int file = -1;
      std::memcpy(&file, CMSG_DATA(part) + offset, sizeof file);
      unique_fd owned = adopt_descriptor(file);
      result.lost_descriptors |= !owned;
      if (owned) result.descriptors.push_back(std::move(owned));
    }
  }
  return result;
}

}  // namespace hawser::detail

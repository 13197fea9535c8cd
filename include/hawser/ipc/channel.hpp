#pragma once

#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/types.h>

#include <array>
#include <cerrno>
#include <chrono>
#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <utility>

#include <hawser/base/detail/deadline.hpp>
#include <hawser/base/error.hpp>
#include <hawser/base/unique_fd.hpp>
#include <hawser/ipc/detail/datagram.hpp>
#include <hawser/ipc/detail/message_reader.hpp>
#include <hawser/ipc/detail/socket.hpp>
#include <hawser/ipc/detail/socket_path.hpp>
#include <hawser/ipc/handle.hpp>
#include <hawser/ipc/message.hpp>
#include <hawser/os/descriptor.hpp>
#include <hawser/os/nap.hpp>

namespace hawser {

/// Who made the other end of a channel, as the kernel saw it then.
struct peer_credentials {
  pid_t process = 0;  ///< The peer's id; 0 if it is outside the caller's pid namespace.
  uid_t user = 0;     ///< The peer's effective user.
  gid_t group = 0;    ///< The peer's effective group.
};

/// One end of a connection that carries messages of bytes and handles, in order and each whole.
///
/// Move-only. Const members are thread-safe, and POSIX signals do not cut them short. A forked child may use its copy.
/// The stream ends when every copy of the other end is closed. Sending leaves the handles with the caller, and throws
/// `errc::invalid_argument` beyond the limits in `message`. Receiving throws `errc::bad_handle` for a damaged message,
/// and drops it; or `errc::out_of_resources` if the process has too few descriptors, and leaves it.
class channel {
 public:
  /// Makes a closed channel. Using it throws `errc::invalid_argument`.
  channel() noexcept = default;

  /// Takes over a Unix `SOCK_SEQPACKET` socket, such as an end that was kept open across `exec`, and makes it
  /// close-on-exec. Throws `errc::invalid_argument` for anything else.
  explicit channel(unique_fd socket) : socket_{std::move(socket)} {
    if (option(SO_DOMAIN) != AF_UNIX || option(SO_TYPE) != SOCK_SEQPACKET || !connected()) {
      detail::throw_error(errc::invalid_argument, "channel: descriptor ", native(),
                          " is not one end of a Unix SOCK_SEQPACKET connection");
    }
    ::fcntl(native(), F_SETFD, FD_CLOEXEC);
  }

  /// Two channels that are connected to each other, as for use across a fork.
  [[nodiscard]] static std::pair<channel, channel> pair() {
    std::array<int, 2> ends{};
    if (::socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()) != 0) {
      detail::refuse_resource("channel::pair", "socketpair", errno);
    }
    std::pair<channel, channel> made;
    made.first.socket_ = detail::adopt_descriptor(ends[0]);
    made.second.socket_ = detail::adopt_descriptor(ends[1]);
    if (!made.first.socket_ || !made.second.socket_) detail::refuse_resource("channel::pair", "dup", EMFILE);
    return made;
  }

  /// Connects to a `listener`, without waiting for it to accept. Throws `errc::no_listener`, `errc::permission_denied`,
  /// or `errc::out_of_resources` if its backlog stays full for five seconds.
  [[nodiscard]] static channel connect(const std::string& path) {
    if (std::optional<channel> made = connect_for(path, std::chrono::seconds{5})) return std::move(*made);
    detail::throw_error(errc::out_of_resources, "channel::connect: ", path,
                        ": the listener's backlog has been full for 5 seconds; it is stopped, or does not accept");
  }

  /// Connects to the listener at the path. Returns nothing if its backlog is full.
  [[nodiscard]] static std::optional<channel> try_connect(const std::string& path) {
    return connect_by(detail::deadline{}, path);
  }

  /// Connects to the listener at the path. Returns nothing if its backlog stays full for that long.
  [[nodiscard]] static std::optional<channel> connect_for(const std::string& path, detail::duration auto timeout) {
    return connect_by(detail::deadline_after(timeout), path);
  }

  /// Connects to the listener at the path. Returns nothing if its backlog stays full until that time.
  [[nodiscard]] static std::optional<channel> connect_until(const std::string& path, detail::time_point auto time) {
    std::optional<channel> made;
    detail::attempt_until(time, [&](detail::deadline limit) { return (made = connect_by(limit, path)).has_value(); });
    return made;
  }

  /// Sends a message, after waiting for room. Throws `errc::channel_closed` if the other end has gone.
  void send(std::span<const std::byte> bytes, detail::handle_list handles = {}) const {
    if (send_by(detail::never, bytes, handles) == channel_status::closed) refuse_closed("channel::send");
  }

  /// Sends one handle with no bytes, and blocks while the channel is full.
  void send(const ipc_handle& handle) const { send({}, handle); }

  /// Sends a message unless the channel is full or closed. Nothing is sent unless this returns `done`.
  [[nodiscard]] channel_status try_send(std::span<const std::byte> bytes, detail::handle_list handles = {}) const {
    return send_by(detail::deadline{}, bytes, handles);
  }

  /// Sends one handle with no bytes, unless the channel is full or closed.
  [[nodiscard]] channel_status try_send(const ipc_handle& handle) const { return try_send({}, handle); }

  /// Sends a message, and waits at most that long for room.
  [[nodiscard]] channel_status send_for(std::span<const std::byte> bytes, detail::handle_list handles,
                                        detail::duration auto timeout) const {
    return send_by(detail::deadline_after(timeout), bytes, handles);
  }

  /// Sends a message, and waits for room until that time at most.
  [[nodiscard]] channel_status send_until(std::span<const std::byte> bytes, detail::handle_list handles,
                                          detail::time_point auto time) const {
    channel_status status = channel_status::pending;
    detail::attempt_until(time, [&](detail::deadline limit) {
      status = send_by(limit, bytes, handles);
      return status != channel_status::pending;
    });
    return status;
  }

  /// Waits for a message that is one handle and no more. Throws `errc::channel_closed` at the end of the stream. For
  /// any other message it throws `errc::invalid_argument`, and leaves it for `receive_message`.
  [[nodiscard]] ipc_handle receive() const {
    receive_result result = receive_by(detail::never, [](const message& next) {
      if (next.bytes.empty() && next.handles.size() == 1) return;
      detail::throw_error(errc::invalid_argument, "channel::receive: the message has ", next.bytes.size(),
                          " bytes and ", next.handles.size(),
                          " handles, not one handle alone; take it with receive_message");
    });
    if (result.status == channel_status::closed) refuse_closed("channel::receive");
    return std::move(result.message.handles.front());
  }

  /// Waits for any message. Returns nothing at the end of the stream.
  [[nodiscard]] std::optional<message> receive_message() const {
    receive_result result = receive_by(detail::never, take_any);
    return result.status == channel_status::done ? std::optional{std::move(result.message)} : std::nullopt;
  }

  /// Takes the next message if it has arrived. Never blocks.
  [[nodiscard]] receive_result try_receive() const { return receive_by(detail::deadline{}, take_any); }

  /// Takes the next message, and waits at most that long for it.
  [[nodiscard]] receive_result receive_for(detail::duration auto timeout) const {
    return receive_by(detail::deadline_after(timeout), take_any);
  }

  /// Takes the next message, and waits for it until that time at most.
  [[nodiscard]] receive_result receive_until(detail::time_point auto time) const {
    receive_result result;
    detail::attempt_until(time, [&](detail::deadline limit) {
      result = receive_by(limit, take_any);
      return result.status != channel_status::pending;
    });
    return result;
  }

  /// Who is at the other end, as the kernel saw it when the two connected.
  [[nodiscard]] peer_credentials peer() const {
    const ucred found = detail::credentials_of_peer("channel::peer", live("channel::peer"));
    return {.process = found.pid, .user = found.uid, .group = found.gid};
  }

  /// Closes this copy. After a fork each side closes the end that it does not use, or neither stream can end.
  void close() noexcept { socket_ = {}; }

  /// The socket, or -1 if it is closed. It is readable when there is a message or the stream has ended.
  [[nodiscard]] int native() const noexcept { return socket_.get(); }

 private:
  static void take_any(const message& /*next*/) noexcept {}

  [[noreturn]] static void refuse_closed(const char* call) {
    detail::throw_error(errc::channel_closed, call, ": the other end has gone");
  }

  /// Nothing tells a socket that is not connected when the backlog has room, so it polls.
  [[nodiscard]] static std::optional<channel> connect_by(detail::deadline limit, const std::string& path) {
    constexpr const char* call = "channel::connect";
    const detail::socket_address address{call, path};
    unique_fd socket = detail::make_socket(call, SOCK_SEQPACKET | SOCK_NONBLOCK);
    int cause = 0;
    if (!detail::poll_until([&] { return (cause = address.connect(socket)) != EAGAIN; }, limit)) return std::nullopt;
    if (cause != 0) address.refuse(cause, errc::no_listener);
    ::fcntl(socket.get(), F_SETFL, 0);
    return channel{std::move(socket)};
  }

  [[nodiscard]] int option(int name) const noexcept {
    int value = -1;
    socklen_t size = sizeof value;
    ::getsockopt(native(), SOL_SOCKET, name, &value, &size);
    return value;
  }

  [[nodiscard]] bool connected() const noexcept {
    sockaddr address{};
    socklen_t size = sizeof address;
    return ::getpeername(native(), &address, &size) == 0;
  }

  [[nodiscard]] int live(const char* call) const {
    if (!socket_) detail::throw_error(errc::invalid_argument, call, ": this end is closed, or was moved from");
    return native();
  }

  [[nodiscard]] channel_status send_by(detail::deadline limit, std::span<const std::byte> bytes,
                                       detail::handle_list handles) const {
    constexpr const char* call = "channel::send";
    const int socket = live(call);
    const detail::datagram out = detail::encode_message(call, bytes, handles);
    detail::departure leaving{handles};
    for (;;) {
      const channel_status status = detail::try_send_datagram(call, socket, out);
      if (status == channel_status::done) leaving.confirm();
      if (status != channel_status::pending || !detail::await_socket(socket, POLLOUT, limit)) return status;
    }
  }

  [[nodiscard]] receive_result receive_by(detail::deadline limit, void (*accept)(const message&)) const {
    constexpr const char* call = "channel::receive";
    const detail::message_reader in{call, live(call)};
    for (;;) {
      receive_result result = in.try_take(accept);
      for (ipc_handle& each : result.message.handles) detail::handle_parts::receive(each);
      if (result.status != channel_status::pending || !detail::await_socket(native(), POLLIN, limit)) return result;
    }
  }

  unique_fd socket_;
};

}  // namespace hawser

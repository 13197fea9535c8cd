#pragma once

#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cerrno>
#include <memory>
#include <optional>
#include <string>
#include <utility>

#include <hawser/base/detail/deadline.hpp>
#include <hawser/base/detail/uncancellable.hpp>
#include <hawser/base/error.hpp>
#include <hawser/base/unique_fd.hpp>
#include <hawser/ipc/channel.hpp>
#include <hawser/ipc/detail/socket.hpp>
#include <hawser/ipc/detail/socket_path.hpp>
#include <hawser/os/descriptor.hpp>

namespace hawser {

/// How to make a `listener`.
struct listener_options {
  /// Accepts whoever can reach the path, and not just the listener's own user. `channel::peer` says who it is.
  bool any_user = false;
};

/// A Unix socket at a path, to which `channel::connect` connects. Move-only, and const members are thread-safe.
///
/// The destructor removes the path, except in a forked child. Channels outlive their listener.
class listener {
 public:
  /// Listens at `path`, and replaces a socket that a dead process left there. Anything else at the path is left alone,
  /// and throws `errc::path_in_use`. Also throws `errc::permission_denied`, and `errc::invalid_argument` for a path
  /// that no socket can have.
  explicit listener(const std::string& path, const listener_options& options = {})
      : socket_{std::make_unique<detail::bound_socket>(path, options.any_user ? 0666 : 0600)}, options_{options} {}

  /// Waits for a connection. Those of users that are not accepted are closed, and the wait goes on.
  [[nodiscard]] channel accept() const {
    for (;;) {
      if (std::optional<channel> made = accept_by(detail::never)) return std::move(*made);
    }
  }

  /// The next connection, or nothing if none is waiting.
  [[nodiscard]] std::optional<channel> try_accept() const { return accept_by(detail::deadline{}); }

  /// The next connection, or nothing if none comes for that long.
  [[nodiscard]] std::optional<channel> accept_for(detail::duration auto timeout) const {
    return accept_by(detail::deadline_after(timeout));
  }

  /// The next connection, or nothing if none comes until that time.
  [[nodiscard]] std::optional<channel> accept_until(detail::time_point auto time) const {
    std::optional<channel> made;
    detail::attempt_until(time, [&](detail::deadline limit) { return (made = accept_by(limit)).has_value(); });
    return made;
  }

  /// The socket, which is readable when a connection is waiting. -1 after a move.
  [[nodiscard]] int native() const noexcept { return socket_ ? socket_->get() : -1; }

 private:
  [[nodiscard]] std::optional<channel> accept_by(detail::deadline limit) const {
    constexpr const char* call = "listener::accept";
    if (!socket_) detail::throw_error(errc::invalid_argument, call, ": the listener was moved from");
    for (;;) {
      if (unique_fd socket = take_connection()) {
        if (options_.any_user || detail::credentials_of_peer(call, socket.get()).uid == ::geteuid()) {
          return channel{std::move(socket)};
        }
      } else if (errno != EAGAIN && errno != EINTR && errno != ECONNABORTED) {
        detail::refuse_resource(call, "accept", errno);
      } else if (!detail::await_socket(native(), POLLIN, limit)) {
        return std::nullopt;
      }
    }
  }

  [[nodiscard]] unique_fd take_connection() const noexcept {
    const detail::uncancellable to_the_end;
    return detail::adopt_descriptor(::accept4(native(), nullptr, nullptr, SOCK_CLOEXEC));
  }

  std::unique_ptr<detail::bound_socket> socket_;
  listener_options options_;
};

}  // namespace hawser

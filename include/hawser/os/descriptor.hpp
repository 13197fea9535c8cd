#pragma once

#include <fcntl.h>
#include <poll.h>

#include <cerrno>
#include <utility>

#include <hawser/base/detail/uncancellable.hpp>
#include <hawser/base/error.hpp>
#include <hawser/base/unique_fd.hpp>

namespace hawser::detail {

[[nodiscard]] inline bool lacks_descriptors(int cause) noexcept { return cause == EMFILE || cause == ENFILE; }

/// Throws `errc::out_of_resources` for a system call that `step` names.
[[noreturn]] inline void refuse_resource(const char* call, const char* step, int cause) {
  throw_error(errc::out_of_resources, call, ": ", step, ": ", errno_text(cause),
              cause == EMFILE ? "; close some, or raise ulimit -n" : "");
}

/// The lowest number that the library keeps. In a program that has closed a standard stream, a descriptor in its place
/// would get the log's lines.
inline constexpr int first_descriptor = 3;

/// Takes the result of a system call that makes a descriptor. If there is none, `errno` says why.
[[nodiscard, gnu::noinline]] inline unique_fd adopt_descriptor(int result) noexcept {
  unique_fd made{result};
  return made && result < first_descriptor ? unique_fd{::fcntl(result, F_DUPFD_CLOEXEC, first_descriptor)}
                                           : std::move(made);
}

/// Takes the result of a system call that makes a descriptor, and throws `errno` if there is none.
[[nodiscard]] inline unique_fd own_descriptor(const char* call, const char* step, int result) {
  unique_fd made = adopt_descriptor(result);
  if (!made) refuse_resource(call, step, errno);
  return made;
}

/// Another descriptor for the same open file, close-on-exec. None gives none.
[[nodiscard]] inline unique_fd duplicate(const char* call, int fd) {
  return fd >= 0 ? own_descriptor(call, "dup", ::fcntl(fd, F_DUPFD_CLOEXEC, first_descriptor)) : unique_fd{};
}

/// What `poll` finds within `timeout_ms`, or -1 for no limit. Neither a POSIX signal nor a cancellation ends it.
[[nodiscard]] inline short poll_descriptor(int fd, short events, int timeout_ms) noexcept {
  const uncancellable to_the_end;
  pollfd request{.fd = fd, .events = events, .revents = 0};
  while (::poll(&request, 1, timeout_ms) < 0 && errno == EINTR) {
  }
  return request.revents;
}

[[nodiscard]] inline bool is_read_only(int fd) noexcept { return (::fcntl(fd, F_GETFL) & O_ACCMODE) == O_RDONLY; }

}  // namespace hawser::detail

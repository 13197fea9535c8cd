#pragma once

#include <fcntl.h>

#include <cerrno>

#include <hawser/base/error.hpp>
#include <hawser/base/unique_fd.hpp>

namespace hawser::detail {

[[nodiscard]] inline bool lacks_descriptors(int cause) noexcept { return cause == EMFILE || cause == ENFILE; }

/// Throws `errc::out_of_resources` for a system call that `step` names.
[[noreturn]] inline void refuse_resource(const char* call, const char* step, int cause) {
  throw_error(errc::out_of_resources, call, ": ", step, ": ", errno_text(cause),
              cause == EMFILE ? "; close some, or raise ulimit -n" : "");
}

/// Takes the result of a system call that makes a descriptor, or throws its `errno`.
[[nodiscard]] inline unique_fd own_descriptor(const char* call, const char* step, int result) {
  if (result < 0) refuse_resource(call, step, errno);
  return unique_fd{result};
}

/// Another descriptor for the same open file, close-on-exec. None gives none.
[[nodiscard]] inline unique_fd duplicate(const char* call, int fd) {
  return fd >= 0 ? own_descriptor(call, "dup", ::fcntl(fd, F_DUPFD_CLOEXEC, 0)) : unique_fd{};
}

}  // namespace hawser::detail

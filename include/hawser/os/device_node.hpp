#pragma once

#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <concepts>
#include <cstdint>
#include <string>
#include <string_view>

#include <hawser/base/error.hpp>
#include <hawser/base/unique_fd.hpp>
#include <hawser/os/descriptor.hpp>
#include <hawser/os/machine.hpp>

namespace hawser::detail {

/// The number of the character device at `path`; 0 if there is none.
[[nodiscard]] inline dev_t device_number(const char* path) noexcept {
  struct stat status{};
  return ::stat(path, &status) == 0 && S_ISCHR(status.st_mode) ? status.st_rdev : 0;
}

/// The number of the character device that is open; 0 if the file is none.
[[nodiscard]] inline dev_t device_number(const unique_fd& file) noexcept {
  struct stat status{};
  return ::fstat(file.get(), &status) == 0 && S_ISCHR(status.st_mode) ? status.st_rdev : 0;
}

/// Tells a device from the machine's others, whichever name it was opened by.
[[nodiscard]] inline std::string device_uuid(const unique_fd& file) {
  // The numbers are taken apart here because <sys/sysmacros.h> would define the macros `major` and `minor`.
  const std::uint64_t number = device_number(file);
  const std::uint64_t driver = ((number >> 8U) & 0xFFFU) | ((number >> 32U) & 0xFFFF'F000U);
  const std::uint64_t unit = (number & 0xFFU) | ((number >> 12U) & 0xFFFF'FF00U);
  return concat(machine_uuid(), "/", driver, ":", unit);
}

/// Throws `errc::permission_denied`, `errc::out_of_resources`, or else `absent` with the `remedy`.
[[nodiscard]] inline unique_fd open_node(const char* call, const std::string& path, int flags, errc absent,
                                         std::string_view remedy) {
  unique_fd file = adopt_descriptor(::open(path.c_str(), flags | O_CLOEXEC));
  if (file) return file;
  const int cause = errno;
  if (lacks_descriptors(cause)) refuse_resource(call, path.c_str(), cause);
  if (cause == EACCES || cause == EPERM) {
    throw_error(errc::permission_denied, call, ": user ", ::geteuid(), " may not open ", path,
                cause == EACCES ? "; join the group that owns it, or change its mode with a udev rule"
                                : "; that takes root, and a kernel that is not locked down");
  }
  throw_error(absent, call, ": cannot open ", path, ": ", errno_text(cause), "; ", remedy);
}

/// An `ioctl` that POSIX signals do not end. Returns -1 and sets `errno` if it fails.
template <class Argument>
int control(int fd, std::integral auto request, Argument& argument) noexcept {
  for (;;) {
    const int result = ::ioctl(fd, request, &argument);
    if (result >= 0 || (errno != EINTR && errno != EAGAIN)) return result;
  }
}

}  // namespace hawser::detail

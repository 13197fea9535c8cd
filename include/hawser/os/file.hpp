#pragma once

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstddef>
#include <string>
#include <vector>

#include <hawser/base/error.hpp>
#include <hawser/base/unique_fd.hpp>
#include <hawser/os/descriptor.hpp>

namespace hawser::detail {

/// All of a regular file. Throws `code` if it cannot be read.
[[nodiscard]] inline std::vector<std::byte> read_file(const char* call, const std::string& path, errc code) {
  const auto refuse = [&](const std::string& reason) {
    throw_error(code, call, ": cannot read '", path, "': ", reason);
  };
  const unique_fd file{::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)};  // opening a pipe must not block
  if (!file && lacks_descriptors(errno)) refuse_resource(call, "open", errno);
  struct stat status{};
  if (!file || ::fstat(file.get(), &status) != 0) refuse(errno_text(errno));
  if (!S_ISREG(status.st_mode)) refuse("it is not a regular file");

  std::vector<std::byte> bytes(static_cast<std::size_t>(status.st_size));
  for (std::size_t done = 0; done < bytes.size();) {
    const ssize_t count = ::read(file.get(), &bytes[done], bytes.size() - done);
    if (count < 0 && errno != EINTR) refuse(errno_text(errno));
    if (count == 0) bytes.resize(done);
    if (count > 0) done += static_cast<std::size_t>(count);
  }
  return bytes;
}

}  // namespace hawser::detail

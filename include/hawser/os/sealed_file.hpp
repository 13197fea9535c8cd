#pragma once

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <cerrno>
#include <cstddef>
#include <cstdint>

#include <hawser/base/error.hpp>
#include <hawser/base/unique_fd.hpp>
#include <hawser/os/descriptor.hpp>
#include <hawser/os/mapping.hpp>

// Memory that processes share is a memfd that cannot shrink, so that no peer can turn a mapping of it into a SIGBUS.

namespace hawser::detail {

/// A file of `size` zeros. `label` is what `/proc` shows.
[[nodiscard]] inline unique_fd make_sealed_file(const char* call, const char* label, std::size_t size) {
  // Passing this limit would not fail, but raise SIGXFSZ.
  if (rlimit limit{}; ::getrlimit(RLIMIT_FSIZE, &limit) == 0 && size > limit.rlim_cur) {
    throw_error(errc::out_of_resources, call, ": sharing ", size, " bytes takes a file of that size, and the limit is ",
                limit.rlim_cur, "; raise ulimit -f");
  }
  unique_fd file = own_descriptor(call, "memfd_create", ::memfd_create(label, MFD_CLOEXEC | MFD_ALLOW_SEALING));
  if (::ftruncate(file.get(), static_cast<off_t>(size)) != 0) refuse_memory(call, size, errno);
  if (::fcntl(file.get(), F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) != 0) {
    refuse_resource(call, "sealing a memfd", errno);
  }
  return file;
}

/// Throws `errc::bad_handle` unless the first `size` bytes of a peer's file are safe to map, and will stay so.
inline void check_sealed_file(const char* call, const unique_fd& file, std::size_t size) {
  const auto refuse = [call](const auto&... reason) {
    throw_error(errc::bad_handle, call, ": the handle's file ", reason...);
  };
  if (!file) refuse("is missing");
  const int seals = ::fcntl(file.get(), F_GET_SEALS);
  if (seals < 0 || (seals & F_SEAL_SHRINK) == 0) refuse("is unsealed: it must be a memfd with F_SEAL_SHRINK");

  // A hole that a peer punches in huge pages cannot always be filled again.
  if (struct statfs system{}; ::fstatfs(file.get(), &system) != 0 || system.f_type != TMPFS_MAGIC) {
    refuse("is not ordinary shared memory");
  }
  if (struct stat status{}; ::fstat(file.get(), &status) != 0 || static_cast<std::uint64_t>(status.st_size) < size) {
    refuse("is too small: it has ", status.st_size, " bytes of ", size);
  }
  constexpr int seal_future_write = 0x10;
  if ((::fcntl(file.get(), F_GETFL) & O_ACCMODE) != O_RDWR || (seals & (F_SEAL_WRITE | seal_future_write)) != 0) {
    refuse("cannot be written");
  }
}

}  // namespace hawser::detail

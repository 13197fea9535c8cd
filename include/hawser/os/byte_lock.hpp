#pragma once

#include <fcntl.h>

#include <cerrno>
#include <cstdint>
#include <string>

#include <hawser/base/detail/text.hpp>
#include <hawser/base/detail/uncancellable.hpp>
#include <hawser/base/unique_fd.hpp>
#include <hawser/os/descriptor.hpp>
#include <hawser/os/large_files.hpp>

// Open-file-description locks on single bytes. Such a lock lasts exactly as long as the open file does, be that in a
// descriptor, a mapping or a socket's queue, and has nothing to do with threads or process ids.

namespace hawser::detail {

/// Opens a file anew. Unlike a duplicate, the result has none of the original's locks, and can take its own.
[[nodiscard]] inline unique_fd reopen(const char* call, int file) {
  const uncancellable to_the_end;
  // Not /proc/self, which is empty once the main thread has ended.
  const std::string path = concat("/proc/thread-self/fd/", file);
  return own_descriptor(call, "opening a shared file again through /proc", ::open(path.c_str(), O_RDWR | O_CLOEXEC));
}

[[nodiscard]] inline unique_fd reopen(const char* call, const unique_fd& file) { return reopen(call, file.get()); }

[[nodiscard]] inline large::flock lock_on(short type, std::int64_t byte) noexcept {
  large::flock range{};
  range.l_type = type;
  range.l_start = byte;
  range.l_len = 1;
  return range;
}

/// Takes, changes or with `F_UNLCK` drops a lock. Sets `errno` if it fails.
inline bool set_lock(int file, short type, std::int64_t byte) noexcept {
  large::flock range = lock_on(type, byte);
  return large::fcntl(file, F_OFD_SETLK, &range) == 0;
}

inline bool set_lock(const unique_fd& file, short type, std::int64_t byte) noexcept {
  return set_lock(file.get(), type, byte);
}

/// Read-locks every byte from `first` on. Sets `errno` if it fails.
inline bool lock_from(int file, std::int64_t first) noexcept {
  large::flock range = lock_on(F_RDLCK, first);
  range.l_len = 0;
  return large::fcntl(file, F_OFD_SETLK, &range) == 0;
}

/// Returns false if another open file is in the way.
[[nodiscard]] inline bool try_lock(const char* call, const unique_fd& file, short type, std::int64_t byte) {
  if (set_lock(file, type, byte)) return true;
  if (errno != EAGAIN && errno != EACCES) refuse_resource(call, "locking a shared file", errno);
  return false;
}

/// Opens a file anew, with a read lock on one byte.
[[nodiscard]] inline unique_fd open_lease(const unique_fd& file, std::uint64_t byte) {
  unique_fd lease = reopen("share", file);
  if (!set_lock(lease, F_RDLCK, static_cast<std::int64_t>(byte)))
    refuse_resource("share", "locking a shared file", errno);
  return lease;
}

/// Whether another open file has a lock on the byte. In doubt, true.
[[nodiscard]] inline bool is_locked(const unique_fd& file, std::int64_t byte) noexcept {
  large::flock range = lock_on(F_WRLCK, byte);
  return large::fcntl(file.get(), F_OFD_GETLK, &range) != 0 || range.l_type != F_UNLCK;
}

}  // namespace hawser::detail

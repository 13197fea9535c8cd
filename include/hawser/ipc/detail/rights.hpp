#pragma once

#include <fcntl.h>
#include <sys/random.h>
#include <unistd.h>

#include <cstdint>

#include <hawser/base/detail/uncancellable.hpp>
#include <hawser/base/error.hpp>
#include <hawser/base/unique_fd.hpp>
#include <hawser/os/byte_lock.hpp>
#include <hawser/os/per_process.hpp>

// The right to advance a shared signal is an open file with locks. It has one on byte 0, so that the signal is not
// abandoned. It also has all from byte 256 on, but for the *own byte* of the process that it is in. So one look at that
// byte tells a process whether there is a right anywhere else, in a channel too.

namespace hawser::detail {

inline constexpr std::int64_t right_byte = 0;
inline constexpr std::int64_t first_own_byte = 256;

/// A random number for this process, since its id may be another's in another namespace.
struct [[gnu::visibility("default")]] process_token {
  /// If the call fails, so does the making of any signal.
  process_token() noexcept {
    const uncancellable to_the_end;
    static_cast<void>(::getrandom(&value, sizeof value, 0) < 0);
  }

  std::uint64_t value = static_cast<std::uint64_t>(::getpid()) << 2U;
};

[[nodiscard]] inline std::int64_t own_byte() noexcept {
  return first_own_byte + static_cast<std::int64_t>(per_process<process_token>().value >> 2U);
}

/// Opens a right that every process, this one too, takes for another's.
[[nodiscard]] inline unique_fd open_travelling_right(const char* call, int file) {
  unique_fd right = reopen(call, file);
  if (!try_lock(call, right, F_RDLCK, right_byte) || !lock_from(right.get(), first_own_byte)) {
    throw_error(errc::bad_handle, call, ": the signal's file has a lock that is not Hawser's");
  }
  return right;
}

/// Makes a right this process's own.
inline void take_home(int right) noexcept { set_lock(right, F_UNLCK, own_byte()); }

/// Makes a right of this process's one that it takes for another's.
inline void let_travel(int right) noexcept { set_lock(right, F_RDLCK, own_byte()); }

[[nodiscard]] inline unique_fd open_own_right(const char* call, int file) {
  unique_fd right = open_travelling_right(call, file);
  take_home(right.get());
  return right;
}

}  // namespace hawser::detail

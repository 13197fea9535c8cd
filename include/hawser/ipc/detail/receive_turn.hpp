#pragma once

#include <fcntl.h>
#include <sys/stat.h>

#include <array>
#include <cerrno>
#include <cstddef>
#include <mutex>

#include <hawser/os/byte_lock.hpp>
#include <hawser/os/large_files.hpp>
#include <hawser/os/per_process.hpp>

namespace hawser::detail {

/// The sole right to receive from a socket, so that the message that is taken is the one that was looked at.
///
/// Threads take turns by a mutex. Processes that have inherited one end do so by a POSIX lock, which unlike that of an
/// open file tells them apart, and which goes when its process dies.
class receive_turn {
 public:
  explicit receive_turn(int socket) : socket_{socket}, lock_{mutex_of(socket)} {
    is_held_ = set(F_WRLCK) || (errno != EAGAIN && errno != EACCES);
  }

  receive_turn(const receive_turn&) = delete;
  receive_turn& operator=(const receive_turn&) = delete;

  ~receive_turn() {
    if (is_held_) static_cast<void>(set(F_UNLCK));
  }

  /// False if another process has it. That one may be stopped, so nobody blocks for it.
  explicit operator bool() const noexcept { return is_held_; }

 private:
  struct [[gnu::visibility("default")]] mutexes {
    std::array<std::mutex, 31> by_inode;
  };

  static std::mutex& mutex_of(int socket) noexcept {
    struct stat status{};
    ::fstat(socket, &status);
    auto& all = per_process<mutexes>().by_inode;
    return all[static_cast<std::size_t>(status.st_ino % all.size())];
  }

  [[nodiscard]] bool set(short type) const noexcept {
    large::flock range = lock_on(type, 0);
    return large::fcntl(socket_, large::set_process_lock, &range) == 0;
  }

  int socket_;
  std::lock_guard<std::mutex> lock_;
  bool is_held_ = false;
};

}  // namespace hawser::detail

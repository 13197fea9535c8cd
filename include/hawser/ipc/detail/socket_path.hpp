#pragma once

#include <fcntl.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <string>
#include <utility>

#include <hawser/base/detail/deadline.hpp>
#include <hawser/base/detail/text.hpp>
#include <hawser/base/detail/uncancellable.hpp>
#include <hawser/base/error.hpp>
#include <hawser/base/unique_fd.hpp>
#include <hawser/ipc/detail/socket.hpp>
#include <hawser/os/descriptor.hpp>
#include <hawser/os/nap.hpp>
#include <hawser/os/process.hpp>

namespace hawser::detail {

/// Where a socket is in the file system. `bind` and `connect` return 0 or an `errno` value.
class socket_address {
 public:
  socket_address(const char* call, const std::string& path) : call_{call} {
    if (path.empty() || path.find('\0') != std::string::npos) {
      throw_error(errc::invalid_argument, call, ": the path is empty, or has a null character in it");
    }
    if (path.size() >= sizeof address_.sun_path) {
      throw_error(errc::invalid_argument, call, ": the path has ", path.size(), " bytes, and the limit is ",
                  sizeof address_.sun_path - 1);
    }
    address_.sun_family = AF_UNIX;
    path.copy(address_.sun_path, path.size());
  }

  [[nodiscard]] int bind(const unique_fd& socket) const noexcept {
    return ::bind(socket.get(), generic(), sizeof address_) == 0 ? 0 : errno;
  }

  [[nodiscard]] int connect(const unique_fd& socket) const noexcept {
    const uncancellable to_the_end;
    while (::connect(socket.get(), generic(), sizeof address_) != 0) {
      if (errno != EINTR) return errno;
    }
    return 0;
  }

  [[noreturn]] void refuse(errc code, const std::string& reason) const {
    throw_error(code, call_, ": ", address_.sun_path, ": ", reason);
  }

  /// Throws `cause` under `usual`, unless it has a code of its own.
  [[noreturn]] void refuse(int cause, errc usual) const {
    const bool denied = cause == EACCES || cause == EPERM || cause == EROFS;
    const bool exhausted = lacks_descriptors(cause) || cause == ENOMEM || cause == ENOSPC || cause == EDQUOT;
    if (exhausted) refuse(errc::out_of_resources, errno_text(cause));
    refuse(denied ? errc::permission_denied : usual, errno_text(cause));
  }

 private:
  [[nodiscard]] const sockaddr* generic() const noexcept { return reinterpret_cast<const sockaddr*>(&address_); }

  const char* call_;
  sockaddr_un address_{};
};

/// Keeps listeners that start together in one folder from removing each other's new sockets for stale ones.
class folder_lock {
 public:
  /// Gives up after a second, since any program may lock a folder; and at once if it cannot be read.
  explicit folder_lock(const unique_fd& folder) noexcept
      : file_{adopt_descriptor(::openat(folder.get(), ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC))} {
    bool locked = false;
    const auto is_decided = [&] {
      locked = ::flock(file_.get(), LOCK_EX | LOCK_NB) == 0;
      return locked || errno != EWOULDBLOCK;
    };
    poll_until(is_decided, clock::now() + std::chrono::seconds{1});
    if (!locked) file_ = {};
  }

  folder_lock(const folder_lock&) = delete;
  folder_lock& operator=(const folder_lock&) = delete;

  /// Closing would not do if a child has been forked meanwhile.
  ~folder_lock() {
    if (file_) ::flock(file_.get(), LOCK_UN);
  }

  [[nodiscard]] bool held() const noexcept { return static_cast<bool>(file_); }

 private:
  unique_fd file_;
};

/// A listening socket and its file, which is removed in the end unless it has been replaced or this is a forked child.
class bound_socket {
 public:
  /// `mode` is the file's, whatever the umask.
  bound_socket(const std::string& path, mode_t mode)
      : socket_{make_socket(call, SOCK_SEQPACKET | SOCK_NONBLOCK)}, name_{path.substr(path.rfind('/') + 1)} {
    const uncancellable to_the_end;
    const socket_address address{call, path};
    const std::string folder = path.substr(0, path.size() - name_.size()) + ".";
    folder_ = adopt_descriptor(::open(folder.c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC));
    if (!folder_) address.refuse(errno, errc::invalid_argument);

    ::fchmod(socket_.get(), mode);  // so that the file is at no time more open than that
    const folder_lock lock{folder_};
    int cause = address.bind(socket_);
    if (cause == EADDRINUSE) {
      remove_stale(address, lock);
      cause = address.bind(socket_);
    }
    if (cause != 0) address.refuse(cause, cause == EADDRINUSE ? errc::path_in_use : errc::invalid_argument);
    static_cast<void>(look_up(file_));
    if (((file_.st_mode & mode) != mode && ::fchmodat(folder_.get(), name_.c_str(), mode, 0) != 0) ||
        ::listen(socket_.get(), SOMAXCONN) != 0) {
      cause = errno;
      remove_own();
      address.refuse(cause, errc::out_of_resources);
    }
  }

  bound_socket(const bound_socket&) = delete;
  bound_socket& operator=(const bound_socket&) = delete;

  /// The file goes while the socket is still open, and so while nobody takes it for stale.
  ~bound_socket() {
    if (!process_.inherited()) remove_own();
  }

  [[nodiscard]] int get() const noexcept { return socket_.get(); }

 private:
  static constexpr const char* call = "listener";

  [[nodiscard]] bool look_up(struct stat& found) const noexcept {
    return ::fstatat(folder_.get(), name_.c_str(), &found, AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH) == 0;
  }

  void remove_own() const noexcept {
    if (struct stat found{}; look_up(found) && found.st_dev == file_.st_dev && found.st_ino == file_.st_ino) {
      ::unlinkat(folder_.get(), name_.c_str(), 0);
    }
  }

  void remove_stale(const socket_address& address, const folder_lock& lock) const {
    struct stat found{};
    if (!look_up(found)) return;
    if (!S_ISSOCK(found.st_mode)) address.refuse(errc::path_in_use, "it exists, and is not a socket");

    // A datagram socket gets a different refusal from a live listener, and gives that one no connection to accept.
    const int cause = address.connect(make_socket(call, SOCK_DGRAM));
    if (cause == 0 || cause == EPROTOTYPE) address.refuse(errc::path_in_use, "a live socket is there");
    if (cause == ENOENT) return;
    if (cause != ECONNREFUSED) address.refuse(cause, errc::path_in_use);
    if (!lock.held()) {
      address.refuse(errc::path_in_use, "a stale socket is there, but its folder cannot be locked; remove it yourself");
    }
    if (::unlinkat(folder_.get(), name_.c_str(), 0) != 0 && errno != ENOENT) address.refuse(errno, errc::path_in_use);
  }

  unique_fd socket_;
  unique_fd folder_;  ///< So that a change of the working directory does not matter.
  std::string name_;
  struct stat file_{};
  process_stamp process_;
};

}  // namespace hawser::detail

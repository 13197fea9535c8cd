#pragma once

#include <unistd.h>

#include <utility>

#include <hawser/base/detail/uncancellable.hpp>

namespace hawser {

/// Owns a file descriptor and closes it. A default one owns nothing.
class unique_fd {
 public:
  unique_fd() noexcept = default;

  /// Takes over the descriptor, which may be -1.
  explicit unique_fd(int fd) noexcept : fd_{fd} {}

  /// Takes the other's descriptor, and leaves it with none.
  unique_fd(unique_fd&& other) noexcept : fd_{other.release()} {}

  /// Closes the descriptor that this has, and takes the other's.
  unique_fd& operator=(unique_fd other) noexcept {
    std::swap(fd_, other.fd_);
    return *this;
  }

  ~unique_fd() {
    if (fd_ >= 0) close();
  }

  /// The descriptor, or -1.
  [[nodiscard]] int get() const noexcept { return fd_; }

  /// Hands the descriptor to the caller, who must close it.
  [[nodiscard]] int release() noexcept { return std::exchange(fd_, -1); }

  /// Whether there is a descriptor.
  explicit operator bool() const noexcept { return fd_ >= 0; }

 private:
  [[gnu::noinline]] void close() const noexcept {
    const detail::uncancellable to_the_end;
    ::close(fd_);
  }

  int fd_ = -1;
};

}  // namespace hawser

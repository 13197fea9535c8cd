#pragma once

// What sharing does on every backend alike, tested on the host.

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include <doctest/doctest.h>

#include <hawser/hawser.hpp>

#include "support/checks.hpp"
#include "support/peer.hpp"
#include "support/resources.hpp"
#include "support/threads.hpp"

// Not global, or GCC's -Wshadow would hold these against the library's templates.
inline namespace aliases {
using backend = hawser::host_backend;
using device = hawser::device<backend>;
using bytes = std::vector<std::byte>;
using hawser::attach_buffer;
using hawser::attach_signal;
using hawser::cached;
using hawser::channel;
using hawser::errc;
using hawser::share;
using hawser::shareable;
using hawser::wait_only;
using hawser::wait_status;
}  // namespace aliases

/// Long enough that a sleeper has woken to look for dead peers.
inline constexpr std::chrono::milliseconds a_roll_call{70};

/// Also checks that the test leaves no descriptor and no mapping behind.
struct leak_check {
  leak_check() = default;
  leak_check(const leak_check&) = delete;
  leak_check& operator=(const leak_check&) = delete;
  ~leak_check() { CHECK(holdings::now() == before); }

  holdings before = holdings::now();
};

struct with_signal : leak_check {
  device dev;
  hawser::signal s{dev, shareable};
};

struct with_folder : leak_check {
  with_folder() {
    expect(::mkdtemp(folder.data()) != nullptr);
    path = folder + "/socket";
  }

  with_folder(const with_folder&) = delete;
  with_folder& operator=(const with_folder&) = delete;
  ~with_folder() { std::filesystem::remove_all(folder); }

  /// Bound, but not listening.
  [[nodiscard]] hawser::unique_fd bind(int type) const {
    hawser::unique_fd socket{::socket(AF_UNIX, type, 0)};
    sockaddr_un address{.sun_family = AF_UNIX, .sun_path = {}};
    path.copy(address.sun_path, path.size());
    expect(::bind(socket.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0);
    return socket;
  }

  void check_serves(const hawser::listener& door) const {
    CHECK(!door.try_accept());
    send_text(channel::connect(path), "hello");
    CHECK(readable(door.native()));
    CHECK(receive_text(door.accept()) == "hello");
  }

  std::string folder = "/tmp/hawser-XXXXXX";  // a longer one might not fit in a socket's address
  std::string path;
};

inline void check_refusal(const outcome& result, errc code, const char* reason) {
  CHECK(result == code);
  CHECK_MESSAGE(result.mentions(reason), result.message);
}

inline bytes bytes_of(const hawser::ipc_handle& handle) { return {handle.bytes().begin(), handle.bytes().end()}; }

inline hawser::unique_fd memfd(off_t size, int seals) {
  hawser::unique_fd file{::memfd_create("test", MFD_CLOEXEC | MFD_ALLOW_SEALING)};
  expect(::ftruncate(file.get(), size) == 0 && ::fcntl(file.get(), F_ADD_SEALS, seals) == 0);
  return file;
}

/// A handle with this description and a duplicate of this descriptor.
inline hawser::ipc_handle forge(bytes description, int fd) {
  std::vector<hawser::unique_fd> files;
  files.emplace_back(::fcntl(fd, F_DUPFD_CLOEXEC, 0));
  return {std::move(description), std::move(files)};
}

/// Reads or writes a signal's page, as any peer can.
template <class T>
T peek(const hawser::ipc_handle& handle, off_t offset) {
  T value{};
  expect(::pread(handle.native(), &value, sizeof value, offset) == sizeof value);
  return value;
}

template <class T>
void poke(const hawser::ipc_handle& handle, off_t offset, const T& value) {
  expect(::pwrite(handle.native(), &value, sizeof value, offset) == sizeof value);
}

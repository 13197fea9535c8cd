#pragma once

#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstddef>
#include <cstdio>
#include <cstring>
#include <exception>
#include <source_location>
#include <span>
#include <stdexcept>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include <hawser/ipc/channel.hpp>

#include "support/roles.hpp"

/// An assertion for a peer, where doctest does not run.
inline void expect(bool condition, std::source_location where = std::source_location::current()) {
  if (!condition) throw std::logic_error{std::string{where.file_name()} + ":" + std::to_string(where.line())};
}

inline void send_text(const hawser::channel& link, const std::string& text) {
  link.send(std::as_bytes(std::span{text}));
}

inline std::string text_of(const hawser::message& from) {
  return {reinterpret_cast<const char*>(from.bytes.data()), from.bytes.size()};
}

/// Empty at the end of the stream.
inline std::string receive_text(const hawser::channel& link) {
  return text_of(link.receive_message().value_or(hawser::message{}));
}

/// A gate between processes: says that this side has got here, and waits until the other has.
inline void meet(const hawser::channel& link) {
  send_text(link, "here");
  expect(receive_text(link) == "here");
}

/// What a transport that carries no descriptors makes of a handle.
inline hawser::ipc_handle bytes_alone(const hawser::ipc_handle& handle) {
  return {{handle.bytes().begin(), handle.bytes().end()}, {}};
}

/// For a peer that is to be killed: meets the test, and then waits until that closes the channel.
inline void await_fate(const hawser::channel& link) {
  meet(link);
  static_cast<void>(link.receive_message());
}

/// Runs `work` in a forked child that ends with it.
template <class Work>
pid_t fork_to(Work work) {
  const pid_t child = ::fork();
  if (child == 0) {
    try {
      work();
    } catch (const std::exception& failure) {
      std::fprintf(stderr, "a forked child failed: %s\n", failure.what());
      ::_exit(1);
    }
    ::_exit(0);
  }
  expect(child > 0);
  return child;
}

inline bool succeeds(pid_t child) {
  int status = -1;
  return ::waitpid(child, &status, 0) == child && status == 0;
}

/// This program again, running `Work{}(channel)`. It inherits no objects and no threads, as GPU runtimes require.
class peer {
 public:
  template <class Work>
    requires std::is_empty_v<Work>
  explicit peer(Work /*work*/) {
    auto [near, far] = hawser::channel::pair();
    std::string setting = std::string{role_variable} + "=" + std::to_string(number<Work>);
    std::vector<char*> variables{setting.data()};
    for (char** each = environ; *each != nullptr; ++each) variables.push_back(*each);
    variables.push_back(nullptr);
    std::string program = "/proc/self/exe";
    const std::array<char*, 2> arguments{program.data(), nullptr};

    posix_spawn_file_actions_t actions;
    ::posix_spawn_file_actions_init(&actions);
    ::posix_spawn_file_actions_adddup2(&actions, far.native(), inherited_fd);
    const int refusal = ::posix_spawn(&id_, program.c_str(), &actions, nullptr, arguments.data(), variables.data());
    ::posix_spawn_file_actions_destroy(&actions);
    expect(refusal == 0);
    link = std::move(near);
  }

  peer(const peer&) = delete;
  peer& operator=(const peer&) = delete;

  ~peer() { kill(); }

  [[nodiscard]] pid_t id() const { return id_; }

  /// Waits for it to end.
  [[nodiscard]] bool succeeds() { return reap() == 0; }

  /// Waits for the peer to end, and returns what it exited with.
  [[nodiscard]] int exit_status() {
    const int status = reap();
    return WIFEXITED(status) ? WEXITSTATUS(status) : -1;
  }

  /// Returns whether it was still running. It has gone by then.
  bool kill() {
    if (id_ != 0) ::kill(id_, SIGKILL);
    return reap() == SIGKILL;
  }

  hawser::channel link;

 private:
  static constexpr int inherited_fd = 3;

  template <class Work>
  static int play() {
    ::alarm(240);
    try {
      Work{}(hawser::channel{hawser::unique_fd{inherited_fd}});
      return 0;
    } catch (const std::exception& failure) {
      std::fprintf(stderr, "a peer failed: %s\n", failure.what());
      return 1;
    }
  }

  template <class Work>
  static inline const std::size_t number = add_role(&play<Work>);

  int reap() {
    int status = -1;
    if (id_ != 0) ::waitpid(std::exchange(id_, 0), &status, 0);
    return status;
  }

  pid_t id_ = 0;
};

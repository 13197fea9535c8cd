#pragma once

#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdint>
#include <exception>
#include <optional>
#include <string>
#include <system_error>

#include <hawser/hawser.hpp>

namespace soak {

using backend = hawser::host_backend;
using words = hawser::buffer<std::uint32_t, backend, hawser::cached_t>;

/// This program again, as a second process. It is sent a buffer and two signals, and answers once it holds them. When
/// the first signal is reached, it adds 1 to each element and advances the second.
class peer {
 public:
  peer() {
    auto [ours, theirs] = hawser::channel::pair();
    posix_spawn_file_actions_t actions{};
    ::posix_spawn_file_actions_init(&actions);
    std::string role = "peer";
    const std::array<char*, 3> arguments{role.data(), role.data(), nullptr};
    int refusal = ::posix_spawn_file_actions_adddup2(&actions, theirs.native(), STDIN_FILENO);
    if (refusal == 0) refusal = ::posix_spawn(&id_, "/proc/self/exe", &actions, nullptr, arguments.data(), environ);
    ::posix_spawn_file_actions_destroy(&actions);
    if (refusal != 0) throw hawser::error{hawser::errc::out_of_resources, std::generic_category().message(refusal)};
    line_ = std::move(ours);
  }

  peer(const peer&) = delete;
  peer& operator=(const peer&) = delete;

  ~peer() {
    ::kill(id_, SIGKILL);
    ::waitpid(id_, nullptr, 0);
  }

  /// False if it has run short.
  [[nodiscard]] bool hand_over(const words& target, const hawser::signal& start, const hawser::signal& end) const {
    const std::array handles{hawser::share(target), hawser::share(start, hawser::wait_only), hawser::share(end)};
    return line_.try_send({}, handles) == hawser::channel_status::done && line_.receive_message().has_value();
  }

  /// The other process's `main`.
  static int serve() try {
    const hawser::device<backend> dev;
    const hawser::channel line{hawser::unique_fd{STDIN_FILENO}};
    while (std::optional<hawser::message> job = line.receive_message()) {
      const words target = hawser::attach_buffer<std::uint32_t>(dev, job->handles.at(0), hawser::cached);
      const hawser::signal start = hawser::attach_signal(dev, job->handles.at(1));
      const hawser::signal end = hawser::attach_signal(dev, job->handles.at(2));
      job.reset();
      line.send({}, {});
      if (start.at(1).wait_for(std::chrono::hours{1}) != hawser::wait_status::reached) continue;
      for (std::uint32_t& each : target.write()) ++each;
      end.advance_to(1);
    }
    return 0;
  } catch (const std::exception&) {
    return 1;
  }

 private:
  pid_t id_ = 0;
  hawser::channel line_;
};

}  // namespace soak

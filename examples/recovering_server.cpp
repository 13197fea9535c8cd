// A server whose queue outlives its worker process. The worker fills a block of the server's pool for each request, and
// dies at the third. The server sees that when it reads the result, resets its queue, and asks a new worker.
//
//   g++ -std=c++20 -O2 -Iinclude examples/recovering_server.cpp

#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <exception>
#include <memory>
#include <optional>
#include <string>
#include <system_error>
#include <utility>

#include <hawser/hawser.hpp>

namespace {

using device = hawser::device<hawser::default_backend>;

constexpr int link_descriptor = 3;
constexpr std::size_t block_size = 4096;

/// Fills each block that it is sent with the number of blocks so far, and then raises the signal to that.
void work(const hawser::channel& link) {
  const device dev;
  hawser::queue q{dev};
  const hawser::signal filled{dev, hawser::shareable};
  link.send(share(filled, hawser::wait_only));
  for (std::uint64_t turn = 1; const std::optional<hawser::message> request = link.receive_message(); ++turn) {
    if (turn == 3) std::raise(SIGKILL);
    q.fill(hawser::attach_buffer<std::uint64_t>(dev, request->handles.at(0), hawser::device_local), turn);
    q.signal(filled, turn);
  }
}

/// This program again, as a worker.
class worker {
 public:
  explicit worker(const device& dev) : link_{start()}, filled_{attach_signal(dev, link_.receive())} {}
  worker(const worker&) = delete;
  worker& operator=(const worker&) = delete;

  ~worker() {
    link_.close();
    ::waitpid(id_, nullptr, 0);
  }

  /// Returns the point at which the block is filled.
  [[nodiscard]] hawser::point ask(const hawser::ipc_handle& block) {
    link_.send(block);
    return filled_.at(++turn_);
  }

 private:
  [[nodiscard]] hawser::channel start() {
    auto [near, far] = hawser::channel::pair();
    std::array<std::string, 2> words{"/proc/self/exe", "worker"};
    const std::array<char*, 3> arguments{words[0].data(), words[1].data(), nullptr};
    posix_spawn_file_actions_t actions;
    ::posix_spawn_file_actions_init(&actions);
    ::posix_spawn_file_actions_adddup2(&actions, far.native(), link_descriptor);
    const int refusal = ::posix_spawn(&id_, arguments[0], &actions, nullptr, arguments.data(), environ);
    ::posix_spawn_file_actions_destroy(&actions);
    if (refusal != 0) throw std::system_error{refusal, std::generic_category(), "starting a worker"};
    return std::move(near);
  }

  pid_t id_ = 0;
  std::uint64_t turn_ = 0;
  hawser::channel link_;
  hawser::signal filled_;
};

/// Returns whether every request got its answer.
bool serve(int requests) {
  const device dev;
  hawser::queue q{dev};
  const hawser::pool blocks{dev, hawser::device_local, {.shareable = true}};
  const auto answer = hawser::allocate<std::uint64_t>(dev, block_size, hawser::cached);
  auto helper = std::make_unique<worker>(dev);

  for (int request = 1; request <= requests;) {
    try {
      const auto block = hawser::allocate<std::uint64_t>(blocks, block_size);
      const hawser::point filled = helper->ask(share(block));
      q.wait(filled);  // only signals order one process after another
      q.copy(block, answer);
      if (answer.read()[0] != filled.value()) return false;
      std::printf("request %d is served\n", request++);
    } catch (const hawser::error& failure) {
      if (failure.code() != hawser::errc::peer_lost) throw;
      std::printf("request %d goes to a new worker: %s\n", request, failure.what());
      q.reset();
      helper = std::make_unique<worker>(dev);
    }
  }
  return true;
}

}  // namespace

int main(int argc, char** /*argv*/) try {
  if (argc == 1) return serve(5) ? 0 : 1;
  work(hawser::channel{hawser::unique_fd{link_descriptor}});
  return 0;
} catch (const std::exception& failure) {
  std::fprintf(stderr, "%s\n", failure.what());
  return 1;
}

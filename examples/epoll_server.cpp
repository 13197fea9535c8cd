// A server that adds up its clients' numbers in one epoll loop. It survives a client's death, and when the client comes
// back it goes on where it left off.
//
//   epoll_server serve PATH         serves until it is killed
//   epoll_server work PATH NAME     is a client
//   epoll_server                    runs both, and kills the client once

#include <sys/epoll.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <map>
#include <numeric>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>

#include <hawser/hawser.hpp>

namespace {

using backend = hawser::default_backend;

constexpr std::uint64_t jobs = 10;
constexpr std::size_t numbers_per_job = 1000;

/// Sends a name, a signal and a buffer, and gets back a signal whose value is the number of jobs done.
void work(const std::string& path, const std::string& name, std::uint64_t fatal_job = 0) {
  const hawser::device<backend> dev;
  const hawser::signal asked{dev, hawser::shareable};
  const auto numbers = hawser::allocate<std::uint64_t>(dev, numbers_per_job, hawser::cached, hawser::shareable);
  const auto link = hawser::channel::connect(path);
  link.send(std::as_bytes(std::span{name}), {hawser::share(asked, hawser::wait_only), hawser::share(numbers)});
  const hawser::signal done = hawser::attach_signal(dev, link.receive());

  for (std::uint64_t job = done.value() + 1; job <= jobs; ++job) {
    if (job == fatal_job) std::raise(SIGKILL);
    std::ranges::fill(numbers.overwrite(), job);
    asked.advance_to(job);
    done.at(job).wait();
  }
}

class server {
 public:
  explicit server(const std::string& path) : door_{path} { watch(door_.native()); }

  /// Handles one event. What a client does wrong ends its session, and no other.
  void step() {
    epoll_event event{};
    if (::epoll_wait(epoll_.get(), &event, 1, -1) != 1) return;
    const int fd = event.data.fd;
    try {
      if (fd == door_.native()) return admit();
      return newcomers_.contains(fd) ? greet(fd) : serve(sessions_.at(fd));
    } catch (const std::exception& failure) {
      std::printf("a client has gone: %s\n", failure.what());
      newcomers_.erase(fd);
      ended_ += sessions_.erase(fd);
    }
  }

  [[nodiscard]] std::size_t sessions_ended() const { return ended_; }
  [[nodiscard]] std::uint64_t total_of(const std::string& name) const { return accounts_.at(name).total; }

 private:
  /// What outlives a client.
  struct account {
    hawser::signal done;
    std::uint64_t total = 0;
  };

  struct session {
    account* owner;
    hawser::signal asked;
    hawser::buffer<std::uint64_t, backend, hawser::cached_t> numbers;
    std::uint64_t job = owner->done.value() + 1;
    hawser::pollable ready{asked.at(job)};
  };

  /// Until the descriptor is closed.
  void watch(int fd) const {
    epoll_event event{.events = EPOLLIN, .data = {.fd = fd}};
    if (::epoll_ctl(epoll_.get(), EPOLL_CTL_ADD, fd, &event) != 0) throw std::runtime_error{"epoll_ctl failed"};
  }

  void admit() {
    if (std::optional<hawser::channel> link = door_.try_accept()) {
      const int fd = link->native();
      watch(fd);
      newcomers_.emplace(fd, std::move(*link));
    }
  }

  void greet(int fd) {
    const auto [status, hello] = newcomers_.at(fd).try_receive();
    if (status == hawser::channel_status::pending) return;
    if (hello.handles.size() != 2) throw std::runtime_error{"it did not say hello"};

    const std::string name{reinterpret_cast<const char*>(hello.bytes.data()), hello.bytes.size()};
    if (!accounts_.contains(name)) accounts_.emplace(name, account{.done = {dev_, hawser::shareable}});
    session fresh{.owner = &accounts_.at(name),
                  .asked = hawser::attach_signal(dev_, hello.handles[0]),
                  .numbers = hawser::attach_buffer<std::uint64_t>(dev_, hello.handles[1], hawser::cached)};
    newcomers_.at(fd).send(hawser::share(fresh.owner->done, hawser::wait_only));
    std::printf("%s starts at job %llu\n", name.c_str(), static_cast<unsigned long long>(fresh.job));

    const int ready = fresh.ready.native();
    watch(ready);
    sessions_.emplace(ready, std::move(fresh));
    newcomers_.erase(fd);
  }

  static void serve(session& client) {
    client.asked.at(client.job).wait();             // at once; throws peer_lost if it died, and abandoned if it left
    if (client.job > client.owner->done.value()) {  // or it asked just before it died, too
      const auto numbers = client.numbers.read();
      client.owner->total = std::accumulate(numbers.begin(), numbers.end(), client.owner->total);
      client.owner->done.advance_to(client.job);
    }
    client.ready.rearm(client.asked.at(++client.job));
  }

  hawser::device<backend> dev_;
  hawser::unique_fd epoll_{::epoll_create1(EPOLL_CLOEXEC)};
  hawser::listener door_;
  std::map<std::string, account> accounts_;
  std::map<int, hawser::channel> newcomers_;
  std::map<int, session> sessions_;
  std::size_t ended_ = 0;
};

/// Starts this program again as a client.
pid_t start_client(const std::string& path, const char* fatal_job) {
  const pid_t child = ::fork();
  if (child == 0) {
    ::execl("/proc/self/exe", "epoll_server", "work", path.c_str(), "demo", fatal_job, nullptr);
    ::_exit(127);
  }
  if (child < 0) throw std::runtime_error{"fork failed"};
  return child;
}

bool demonstrate() {
  const std::string path = std::filesystem::temp_directory_path() / ("epoll_server." + std::to_string(::getpid()));
  server accountant{path};
  for (const char* fatal_job : std::array{"4", "0"}) {
    const pid_t client = start_client(path, fatal_job);
    for (const std::size_t before = accountant.sessions_ended(); accountant.sessions_ended() == before;)
      accountant.step();
    ::waitpid(client, nullptr, 0);
  }
  std::printf("the total is %llu\n", static_cast<unsigned long long>(accountant.total_of("demo")));
  return accountant.total_of("demo") == numbers_per_job * jobs * (jobs + 1) / 2;
}

}  // namespace

int main(int argc, char** argv) try {
  std::setvbuf(stdout, nullptr, _IOLBF, 0);
  if (argc == 1) return demonstrate() ? 0 : 1;
  const std::string_view mode = argv[1];
  if (mode == "serve" && argc == 3) {
    for (server accountant{argv[2]};;) accountant.step();
  }
  if (mode == "work" && (argc == 4 || argc == 5)) {
    work(argv[2], argv[3], argc == 5 ? std::stoull(argv[4]) : 0);
    return 0;
  }
  std::fputs("usage: epoll_server [serve PATH | work PATH NAME [JOB TO DIE AT]]\n", stderr);
  return 2;
} catch (const std::exception& failure) {
  std::fprintf(stderr, "epoll_server: %s\n", failure.what());
  return 1;
}

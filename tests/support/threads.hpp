#pragma once

#include <unistd.h>

#include <atomic>
#include <cstddef>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <string>
#include <thread>
#include <vector>

/// Runs `work(i)` for each i below `count`, each on a thread of its own, and joins them.
template <class Work>
void on_threads(std::size_t count, Work work) {
  std::vector<std::jthread> threads;
  threads.reserve(count);
  for (std::size_t i = 0; i < count; ++i) threads.emplace_back(work, i);
}

/// A thread that is asleep in a futex by the time that it has been constructed, so that a test meets the slow path.
class sleeping_thread {
 public:
  template <class Block>
  explicit sleeping_thread(Block block)
      : thread_{[this, block]() mutable {
          id_ = ::gettid();
          block();
          ended_ = true;
        }} {
    wait_until_asleep();
  }

  /// Also returns if the thread has ended.
  void wait_until_asleep() const {
    while (!ended_ && !asleep()) std::this_thread::yield();
  }

  [[nodiscard]] bool ended() const { return ended_; }
  [[nodiscard]] pthread_t native() { return thread_.native_handle(); }
  void join() { thread_.join(); }

 private:
  [[nodiscard]] bool asleep() const {
    std::string line;
    std::getline(std::ifstream{"/proc/self/task/" + std::to_string(id_) + "/stat"}, line);
    return line.find(") S ") != std::string::npos;
  }

  std::atomic<pid_t> id_{0};
  std::atomic<bool> ended_{false};
  std::jthread thread_;
};

inline std::ptrdiff_t count_entries(const char* folder) {
  return std::distance(std::filesystem::directory_iterator{folder}, {});
}

#pragma once

#include <sys/stat.h>

#include <atomic>
#include <cstddef>
#include <cstdint>

#include <hawser/base/detail/sanitizer.hpp>
#include <hawser/os/fork.hpp>
#include <hawser/os/per_process.hpp>

namespace hawser::detail {

/// Counts the library's threads that sleep until another thread of the process gives them work. Thread-safe.
class [[gnu::visibility("default")]] thread_census {
 public:
  /// For a thread that is about to sleep.
  static void add_idle() noexcept { per_process<thread_census>().word_.fetch_add(one_change + 1); }

  /// For whoever is about to wake them. They may be slow to wake, and meanwhile must not pass for idle.
  static void remove_idle(unsigned count) noexcept { per_process<thread_census>().word_.fetch_add(one_change - count); }

  /// Whether, at some moment during the call, the process had no threads but the idle ones and `asleep` others, which
  /// the caller keeps from ending. In doubt, false.
  [[nodiscard, gnu::cold]] static bool has_only(std::size_t asleep) noexcept {
    const std::atomic<std::uint64_t>& word = per_process<thread_census>().word_;
    const std::uint64_t before = word.load();
    struct stat tasks{};
    if (::stat("/proc/self/task", &tasks) != 0 || word.load() != before) return false;
    const std::uint64_t threads = tasks.st_nlink - 2;
    const std::uint64_t known = asleep + (before % one_change);
    // ThreadSanitizer starts a thread of its own with the program's second, and a forked child may lack it.
    return threads == known || (thread_sanitizer && fork_depth.load() == 0 && threads == known + 1);
  }

 private:
  static constexpr std::uint64_t one_change = std::uint64_t{1} << 32;

  std::atomic<std::uint64_t> word_{0};  ///< A count of changes, above the count of idle threads.
};

}  // namespace hawser::detail

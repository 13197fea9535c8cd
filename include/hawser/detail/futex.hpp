#pragma once

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <cstdint>
#include <ctime>

#include <hawser/detail/deadline.hpp>

namespace hawser::detail {

using futex_word = std::atomic<std::uint32_t>;

/// Sleeps while `word` holds `expected`, at most until `limit`. May return early, so callers loop. Orders nothing.
inline void futex_wait(const futex_word& word, std::uint32_t expected, deadline limit = never) noexcept {
  const auto seconds = std::chrono::floor<std::chrono::seconds>(limit.time_since_epoch());
  const std::timespec when{.tv_sec = seconds.count(), .tv_nsec = (limit.time_since_epoch() - seconds).count()};
  ::syscall(SYS_futex, &word, FUTEX_WAIT_BITSET_PRIVATE, expected, limit == never ? nullptr : &when, nullptr,
            FUTEX_BITSET_MATCH_ANY);
}

/// Wakes up to `count` sleepers. `word` may be gone already: the kernel uses only its address, and every futex user
/// tolerates a stray wake-up.
inline void futex_wake(const futex_word* word, int count = 1) noexcept {
  ::syscall(SYS_futex, word, FUTEX_WAKE_PRIVATE, count);
}

}  // namespace hawser::detail

#pragma once

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <ctime>

#include <hawser/base/detail/address.hpp>
#include <hawser/base/detail/deadline.hpp>

// Waits may return early, so callers loop. Nothing here orders memory.

namespace hawser::detail {

using futex_word = std::atomic<std::uint32_t>;

/// A word, and who may sleep on it.
struct futex {
  futex(const futex_word* address = nullptr) noexcept : word{address} {}

  [[nodiscard]] static futex between_processes(const futex_word* address) noexcept {
    futex shared{address};
    shared.flags = 0;
    return shared;
  }

  const futex_word* word;
  int flags = FUTEX_PRIVATE_FLAG;
};

/// Sleeps while the word holds `expected`, at most until `limit`.
inline void futex_wait(futex target, std::uint32_t expected, deadline limit = never) noexcept {
  const std::timespec native = to_timespec(limit.time_since_epoch());
  // The call takes two longs, also where the C library's time has 64 bits and a long has 32.
  const std::array when{static_cast<long>(native.tv_sec), static_cast<long>(native.tv_nsec)};
  ::syscall(SYS_futex, target.word, FUTEX_WAIT_BITSET | target.flags, expected, limit == never ? nullptr : when.data(),
            nullptr, FUTEX_BITSET_MATCH_ANY);
}

/// Wakes every sleeper. The word may be gone already: the kernel does not write to it, and every futex user tolerates a
/// stray wake-up.
inline void futex_wake(futex target) noexcept {
  ::syscall(SYS_futex, target.word, FUTEX_WAKE | target.flags, INT32_MAX);
}

/// The kernel's `futex_waitv`, from Linux 5.16. It is spelt out here so that older headers do.
struct futex_waiter {
  static constexpr long system_call = 449;
  static constexpr std::size_t most = 128;

  [[nodiscard]] static futex_waiter on(futex target, std::uint32_t value) noexcept {
    constexpr std::uint32_t four_bytes = 2;
    return {value, address_of(target.word), four_bytes | static_cast<std::uint32_t>(target.flags), 0};
  }

  std::uint64_t expected;
  std::uint64_t address;
  std::uint32_t flags;
  std::uint32_t reserved;
};

/// Sleeps while all of the words hold their values. Returns false at once if the kernel cannot do that.
[[nodiscard]] inline bool futex_wait_any(const futex_waiter* waiters, std::size_t count, deadline limit) noexcept {
  const std::timespec native = to_timespec(limit.time_since_epoch());
  const std::array<std::int64_t, 2> when{native.tv_sec, native.tv_nsec};  // of 64 bits on every architecture
  return ::syscall(futex_waiter::system_call, waiters, count, 0, when.data(), CLOCK_MONOTONIC) >= 0 ||
         errno == EAGAIN || errno == ETIMEDOUT || errno == EINTR;
}

/// How many words a thread can sleep on.
[[nodiscard]] inline std::size_t futex_reach() noexcept {
  const futex_word word{0};
  const futex_waiter unmet = futex_waiter::on(&word, 1);
  return futex_wait_any(&unmet, 1, deadline{}) ? futex_waiter::most : 1;
}

}  // namespace hawser::detail

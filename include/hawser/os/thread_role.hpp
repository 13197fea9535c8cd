#pragma once

#include <atomic>
#include <cstdint>
#include <utility>

#include <hawser/config.hpp>

// Threads are process-wide, so this stays visible across shared libraries.
#pragma GCC visibility push(default)

namespace hawser::detail {

/// Which thread made an access, and when. Time is counted in `call` commands, since only those need to tell it.
class access_stamp {
 public:
  static constexpr unsigned thread_bits = 24;

  constexpr access_stamp() noexcept = default;
  access_stamp(std::uint64_t calls, std::uint32_t thread) noexcept : bits_{(calls << thread_bits) | thread} {}

  [[nodiscard]] std::uint32_t thread() const noexcept { return bits_ & ((1U << thread_bits) - 1); }

  /// The count wraps, after 2^40 calls.
  [[nodiscard]] bool is_before(access_stamp call) const noexcept {
    return static_cast<std::int64_t>((bits_ - thread()) - (call.bits_ - call.thread())) < 0;
  }

  [[nodiscard]] access_stamp just_before() const noexcept { return {(bits_ >> thread_bits) - 1, thread()}; }

  friend bool operator==(access_stamp, access_stamp) noexcept = default;

 private:
  std::uint64_t bits_ = 0;
};

/// On whose behalf a thread is running.
struct thread_role {
  enum class kind : std::uint8_t {
    program,
    call,     ///< The function of a `call` command.
    backend,  ///< The library or a backend, or any other command.
  };

  kind is = kind::program;
  access_stamp call{};  ///< When that command was submitted.
};

inline constinit thread_local thread_role this_threads_role;
inline constinit thread_local const void* this_thread_helps = nullptr;  ///< A `runner_mark`, or null.
inline constinit thread_local std::uint32_t this_threads_number = 0;
inline constinit std::atomic<std::uint32_t> threads_numbered{0};

/// Relaxed order suffices: if one submission happens before another, the second reads the same count or a later one.
inline constinit std::atomic<std::uint64_t> calls_submitted{0};

/// Not 0, and the same for no other of the latest 2^24 - 1 threads to ask.
[[nodiscard]] inline std::uint32_t number_of_this_thread() noexcept {
  if (this_threads_number == 0) [[unlikely]] {
    constexpr std::uint32_t most = (1U << access_stamp::thread_bits) - 1;
    this_threads_number = (threads_numbered.fetch_add(1, std::memory_order_relaxed) % most) + 1;
  }
  return this_threads_number;
}

/// For a command that is being submitted. One that a `call` submits counts as coming just before that call, and from
/// the same thread, so that the call's own guards wait for it.
[[nodiscard]] inline access_stamp stamp_command(bool is_call) noexcept {
  if (this_threads_role.is == thread_role::kind::call) [[unlikely]]
    return this_threads_role.call.just_before();
  return {is_call ? calls_submitted.fetch_add(1, std::memory_order_relaxed) + 1
                  : calls_submitted.load(std::memory_order_relaxed),
          number_of_this_thread()};
}

/// Gives the calling thread a role while it lives.
class role_scope {
 public:
  explicit role_scope(thread_role role) noexcept : outer_{std::exchange(this_threads_role, role)} {}
  role_scope(const role_scope&) = delete;
  role_scope& operator=(const role_scope&) = delete;
  ~role_scope() { this_threads_role = outer_; }

 private:
  thread_role outer_;
};

}  // namespace hawser::detail

#pragma GCC visibility pop

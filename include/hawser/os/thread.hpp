#pragma once

#include <pthread.h>
#include <sys/resource.h>

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <memory>

#include <hawser/base/detail/at_exit.hpp>
#include <hawser/base/error.hpp>
#include <hawser/os/cpu_mask.hpp>
#include <hawser/os/signal_mask.hpp>
#include <hawser/os/thread_role.hpp>

namespace hawser::detail {

/// What the main thread has, or 64 MiB if that is unlimited, and room for the library's own frames.
[[nodiscard]] inline std::size_t stack_size_for_users_code() noexcept {
  constexpr std::size_t unlimited = std::size_t{64} << 20;
  constexpr std::size_t own_frames = std::size_t{512} << 10;
  rlimit limit{.rlim_cur = RLIM_INFINITY, .rlim_max = RLIM_INFINITY};
  ::getrlimit(RLIMIT_STACK, &limit);
  return own_frames + (limit.rlim_cur > SIZE_MAX / 2 ? unlimited : static_cast<std::size_t>(limit.rlim_cur));
}

/// Starts a joinable thread that runs `main(argument)`, and returns 0 or an `errno` value. The thread leaves POSIX
/// signals to the application.
[[nodiscard]] inline int create_thread(pthread_t& thread, void* (*main)(void*), void* argument) noexcept {
  const signal_mask::scope inherited{signal_mask::for_the_library()};
  pthread_attr_t settings;
  ::pthread_attr_init(&settings);
  std::size_t usual = 0;
  ::pthread_attr_getstacksize(&settings, &usual);
  ::pthread_attr_setstacksize(&settings, std::max(usual, stack_size_for_users_code()));
  const int result = ::pthread_create(&thread, &settings, main, argument);
  ::pthread_attr_destroy(&settings);
  return result;
}

/// On one of the library's threads, what it destroys as it ends; elsewhere null. A `thread_local` with a destructor
/// would take the loader's lock, which the constructor of a plug-in holds while it waits for a queue.
[[gnu::visibility("default")]] inline constinit thread_local std::shared_ptr<void>* kept_by_this_thread = nullptr;

/// Starts one of the library's threads, which runs `Main{}(self)` on the process's CPUs. Returns 0 or an `errno` value.
template <class Self, std::default_initializable Main>
// NOLINTNEXTLINE(bugprone-exception-escape): `Main` runs on the new thread
[[nodiscard]] int start_thread(pthread_t& thread, Self& self, Main /*captureless*/) noexcept {
  const auto main = [](void* argument) -> void* {
    ::pthread_setname_np(::pthread_self(), "hawser");
    cpu_mask::of_process().apply_to_this_thread();
    this_threads_role.is = thread_role::kind::backend;
    std::shared_ptr<void> kept;
    kept_by_this_thread = &kept;
    const at_exit forget{[] { kept_by_this_thread = nullptr; }};
    Main{}(*static_cast<Self*>(argument));
    return nullptr;
  };
  return create_thread(thread, main, &self);
}

/// For a handler of any exception: whether that is the unwinding of `pthread_exit` or of a cancellation, which must go
/// on.
[[nodiscard]] inline bool is_thread_ending() noexcept { return !std::current_exception(); }

/// For such a handler around a user's function: what its command fails with.
[[nodiscard, gnu::cold]] inline std::exception_ptr failure_of_command() noexcept {
  if (!is_thread_ending()) return std::current_exception();
  return make_error(errc::invalid_argument, "queue: a command ended its thread, by pthread_exit or a cancellation");
}

[[noreturn]] inline void refuse_thread(const char* call, int cause) {
  throw_error(errc::out_of_resources, call, ": cannot start a thread: ", errno_text(cause),
              "; check the limits on processes and on address space");
}

}  // namespace hawser::detail

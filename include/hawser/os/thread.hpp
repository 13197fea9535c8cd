#pragma once

#include <pthread.h>

#include <concepts>
#include <csignal>

#include <hawser/base/error.hpp>
#include <hawser/os/cpu_mask.hpp>
#include <hawser/os/thread_role.hpp>

namespace hawser::detail {

/// Starts a joinable thread that runs `main(argument)`, and returns 0 or an `errno` value. The thread blocks the POSIX
/// signals that are meant for the application, but not those of faults or of profilers.
[[nodiscard]] inline int create_thread(pthread_t& thread, void* (*main)(void*), void* argument) noexcept {
  sigset_t blocked;
  sigset_t previous;
  ::sigfillset(&blocked);
  for (const int own : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS, SIGABRT, SIGPROF}) ::sigdelset(&blocked, own);
  ::pthread_sigmask(SIG_SETMASK, &blocked, &previous);
  const int result = ::pthread_create(&thread, nullptr, main, argument);
  ::pthread_sigmask(SIG_SETMASK, &previous, nullptr);
  return result;
}

/// Starts one of the library's threads, which runs `Main{}(self)` on the process's CPUs. Returns 0 or an `errno` value.
template <class Self, std::default_initializable Main>
[[nodiscard]] int start_thread(pthread_t& thread, Self& self, Main /*captureless*/) noexcept {
  const auto main = [](void* argument) -> void* {
    ::pthread_setname_np(::pthread_self(), "hawser");
    cpu_mask::of_process().apply_to_this_thread();
    this_threads_role.is = thread_role::kind::backend;
    Main{}(*static_cast<Self*>(argument));
    return nullptr;
  };
  return create_thread(thread, main, &self);
}

[[noreturn]] inline void refuse_thread(const char* call, int cause) {
  throw_error(errc::out_of_resources, call, ": cannot start a thread: ", errno_text(cause),
              "; check the limits on processes and on address space");
}

}  // namespace hawser::detail

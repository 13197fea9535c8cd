#pragma once

#include <pthread.h>

#include <csignal>

#include <hawser/detail/cpu_mask.hpp>
#include <hawser/error.hpp>

namespace hawser::detail {

/// Starts a joinable thread that runs `(self.*Main)()`, and returns 0 or an `errno` value.
///
/// The thread runs on the process's CPUs. It blocks the POSIX signals that are meant for the application, but not
/// those of faults or of profilers.
template <auto Main, class Self>
[[nodiscard]] int start_thread(Self& self, pthread_t& thread) noexcept {
  sigset_t blocked;
  sigset_t previous;
  ::sigfillset(&blocked);
  for (const int own : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS, SIGABRT, SIGPROF}) ::sigdelset(&blocked, own);
  ::pthread_sigmask(SIG_SETMASK, &blocked, &previous);
  const auto main = [](void* argument) -> void* {
    ::pthread_setname_np(::pthread_self(), "hawser");
    cpu_mask::of_process().apply_to_this_thread();
    (static_cast<Self*>(argument)->*Main)();
    return nullptr;
  };
  const int result = ::pthread_create(&thread, nullptr, main, &self);
  ::pthread_sigmask(SIG_SETMASK, &previous, nullptr);
  return result;
}

[[noreturn]] inline void refuse_thread(const char* call, int cause) {
  throw_error(errc::out_of_resources, call, ": cannot start a thread: ", errno_text(cause),
              "; check the limits on processes and on address space");
}

}  // namespace hawser::detail

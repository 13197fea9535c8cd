#pragma once

#include <pthread.h>

#include <csignal>

#include <hawser/base/error.hpp>
#include <hawser/os/cpu_mask.hpp>
#include <hawser/os/process.hpp>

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

/// The one thread that serves an object.
class service_thread {
 public:
  /// Throws `errc::out_of_resources`.
  template <auto Main, class Self>
  void start(const char* call, Self& self) {
    if (const int refusal = start_thread<Main>(self, thread_); refusal != 0) refuse_thread(call, refusal);
    started_ = true;
  }

  /// Calls `ask_to_end()` and waits, unless there is no thread, as in a forked child.
  template <class Ask>
  // NOLINTNEXTLINE(bugprone-exception-escape): what asks throws only in a forked child
  void join(Ask ask_to_end) const noexcept {
    if (!started_ || process_.inherited()) return;
    ask_to_end();
    ::pthread_join(thread_, nullptr);
  }

 private:
  pthread_t thread_{};
  bool started_ = false;
  process_stamp process_;
};

}  // namespace hawser::detail

#pragma once

#include <pthread.h>

#include <atomic>
#include <concepts>
#include <cstdint>

#include <hawser/base/detail/deadline.hpp>
#include <hawser/base/detail/uncancellable.hpp>
#include <hawser/os/futex.hpp>
#include <hawser/os/nap.hpp>
#include <hawser/os/process.hpp>
#include <hawser/os/thread.hpp>

namespace hawser::detail {

/// The one thread that serves an object, and the ways to wake and to stop it.
///
/// The owner calls `stop` in its destructor, while all that the thread uses still exists. The other members are
/// thread-safe and sequentially consistent.
class service_thread {
 public:
  /// Runs `main(self)`, where `main` captures nothing. Throws `errc::out_of_resources`.
  template <class Self, std::invocable<Self&> Main>
  void start(const char* call, Self& self, Main main) {
    if (const int refusal = start_thread(thread_, self, main); refusal != 0) refuse_thread(call, refusal);
    started_ = true;
  }

  /// For the thread, as it is being ended: starts another in its place. `stop` must not be called until that has run.
  template <class Self, std::invocable<Self&> Main>
  void hand_on(Self& self, Main main) noexcept {
    ::pthread_detach(::pthread_self());
    poll_in_bursts([&] { return start_thread(thread_, self, main) == 0; });
  }

  /// For the thread that starts and stops it.
  [[nodiscard]] bool started() const noexcept { return started_; }

  /// Whether the thread should return.
  [[nodiscard]] bool stopping() const noexcept { return stopping_.load(); }

  /// For the thread: sleeps until `limit`, or until `wake` or `stop` is called, also if that was since its last sleep.
  void sleep(deadline limit = never) noexcept {
    futex_wait(&woken_, 0, limit);
    woken_.store(0);
  }

  void wake() noexcept {
    woken_.store(1);
    futex_wake(&woken_);
  }

  /// Asks the thread to return and waits for that, unless there is none, as in a forked child. `interrupt()` must end
  /// any wait of the thread's other than `sleep`.
  template <std::invocable Interrupt>
  // NOLINTNEXTLINE(bugprone-exception-escape): an interruption throws only in a forked child
  void stop(Interrupt interrupt) noexcept {
    if (!started_ || process_.inherited()) return;
    stopping_.store(true);
    wake();
    interrupt();
    const uncancellable to_the_end;
    ::pthread_join(thread_, nullptr);
  }

  void stop() noexcept {
    stop([] {});
  }

 private:
  pthread_t thread_{};
  bool started_ = false;
  std::atomic<bool> stopping_{false};
  futex_word woken_{0};
  process_stamp process_;
};

}  // namespace hawser::detail

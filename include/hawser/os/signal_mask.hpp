#pragma once

#include <pthread.h>

#include <csignal>
#include <cstdint>
#include <cstring>
#include <initializer_list>

#include <hawser/config.hpp>

namespace hawser::detail {

/// The POSIX signals that a thread blocks. Linux has 64, for which `sigset_t` would take 128 bytes of a command.
class signal_mask {
 public:
  [[nodiscard]] static signal_mask of_this_thread() noexcept { return signal_mask{}.change(SIG_BLOCK); }

  /// All that are meant for the application, but not those of faults or of profilers.
  [[nodiscard]] static signal_mask for_the_library() noexcept {
    sigset_t blocked{};
    ::sigfillset(&blocked);
    for (const int own : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS, SIGABRT, SIGPROF})
      ::sigdelset(&blocked, own);
    return of(blocked);
  }

  /// Gives the calling thread a mask while it lives.
  class scope;

 private:
  static signal_mask of(const sigset_t& set) noexcept {
    signal_mask made;
    std::memcpy(&made.bits_, &set, sizeof bits_);
    return made;
  }

  /// As `pthread_sigmask`, and returns the mask from before.
  signal_mask change(int how) const noexcept {  // NOLINT(modernize-use-nodiscard)
    sigset_t next{};
    sigset_t previous{};
    std::memcpy(&next, &bits_, sizeof bits_);
    ::pthread_sigmask(how, &next, &previous);
    return of(previous);
  }

  std::uint64_t bits_ = 0;
};

class signal_mask::scope {
 public:
  explicit scope(signal_mask mask) noexcept : outer_{mask.change(SIG_SETMASK)} {}
  scope(const scope&) = delete;
  scope& operator=(const scope&) = delete;
  ~scope() { outer_.change(SIG_SETMASK); }

 private:
  signal_mask outer_;
};

}  // namespace hawser::detail

#pragma once

#include <pthread.h>

#include <hawser/config.hpp>

namespace hawser::detail {

/// Puts off `pthread_cancel` while it lives. Acting on that unwinds the thread, which ends the process in a `noexcept`
/// function, and elsewhere could lose what a system call had just brought.
class uncancellable {
 public:
  uncancellable() noexcept { ::pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &outer_); }
  uncancellable(const uncancellable&) = delete;
  uncancellable& operator=(const uncancellable&) = delete;
  ~uncancellable() { ::pthread_setcancelstate(outer_, &outer_); }

 private:
  int outer_ = PTHREAD_CANCEL_ENABLE;
};

}  // namespace hawser::detail

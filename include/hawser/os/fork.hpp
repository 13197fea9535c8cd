#pragma once

#include <pthread.h>

#include <atomic>
#include <mutex>

#include <hawser/config.hpp>

// `fork` is process-wide, and so is this. A shared library with hidden symbols has a copy of its own, which is as good.

namespace hawser::detail {

/// Holds off `fork` in every thread, while the process has a descriptor or a mapping that no child may inherit.
inline std::mutex fork_barrier;

/// How many forks lie between this process and the one that loaded the code.
inline std::atomic<unsigned> fork_depth{0};

inline void before_fork() noexcept { fork_barrier.lock(); }
inline void after_fork_in_parent() noexcept { fork_barrier.unlock(); }

inline void after_fork_in_child() noexcept {
  fork_depth.fetch_add(1, std::memory_order_relaxed);
  fork_barrier.unlock();
}

/// Registered at load: doing so at first use could itself race with a fork.
inline const int fork_handlers = ::pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child);

}  // namespace hawser::detail

#pragma once

#include <pthread.h>

#include <atomic>
#include <cstdint>
#include <cstdlib>
#include <new>

#include <hawser/os/per_process.hpp>
#include <hawser/os/thread.hpp>
#include <hawser/os/thread_role.hpp>
#include <hawser/sync/detail/blocking.hpp>
#include <hawser/sync/detail/timeline.hpp>

namespace hawser::detail {

/// The threads that shut down queues that their own commands have destroyed. `exit` waits for them. Thread-safe.
class [[gnu::visibility("default")]] background_drains {
 public:
  /// Runs `shut_down(engine)` on a new thread. Without one it does nothing, as leaking is safe.
  [[gnu::cold]] static void start(void* engine, void (*shut_down)(void*) noexcept) noexcept {
    auto& all = per_process<background_drains>();
    auto* const made = new (std::nothrow) job{engine, shut_down};
    if (made == nullptr) return;
    if (all.started_.fetch_add(1) == 0) std::atexit(await_all);
    if (pthread_t thread{}; start_thread(thread, *made, [](job& self) noexcept { finish(self, true); }) == 0) {
      ::pthread_detach(thread);
    } else {
      finish(*made, false);
    }
  }

 private:
  struct job {
    void* engine;
    void (*shut_down)(void*) noexcept;
  };

  static void finish(job& next, bool run) noexcept {
    if (run) next.shut_down(next.engine);
    delete &next;
    per_process<background_drains>().ended_->increment();
  }

  /// A command that calls `exit` would wait for itself. A drain that cannot end cancels its queue.
  // NOLINTNEXTLINE(bugprone-exception-escape): the timeline is this process's
  static void await_all() noexcept {
    auto& all = per_process<background_drains>();
    if (this_threads_role.is != thread_role::kind::program) return;
    while (!all.ended_->passed(all.started_.load())) block_until_passed({all.ended_.get(), all.started_.load()});
  }

  std::atomic<std::uint64_t> started_{0};
  timeline_ptr ended_ = timeline::make();
};

}  // namespace hawser::detail

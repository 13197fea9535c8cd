#pragma once

#include <pthread.h>

#include <cstddef>
#include <cstdint>
#include <mutex>
#include <new>
#include <vector>

#include <hawser/backend/checked/vector_clock.hpp>
#include <hawser/base/detail/intrusive.hpp>
#include <hawser/base/detail/process_wide.hpp>

// The order of a program is process-wide, since threads and points are: one device's queue may wait for another's. So
// this state is too, and it stays visible across shared libraries.
#pragma GCC visibility push(default)

namespace hawser::detail::checked {

/// A queue, or the host. The host is all threads that are not running a checked queue's command, because the mutexes
/// and joins between those cannot be seen.
struct actor {
  [[nodiscard]] stamp now() const noexcept { return clock.at(slot); }

  std::size_t slot = 0;
  std::uint64_t number = 0;  ///< For reports. The host's is 0.
  vector_clock clock;
};

/// Unlink it while locked. A forked child starts with empty rosters.
struct listed : boost::intrusive::list_base_hook<boost::intrusive::link_mode<boost::intrusive::auto_unlink>> {};
using listing = boost::intrusive::list<listed, boost::intrusive::constant_time_size<false>>;

/// Everything here, and everything in this folder that says "locked", is guarded by the one mutex. No user code runs
/// under it, and nothing waits under it for a point.
class world {
 public:
  [[nodiscard]] static world& get() { return process_wide<world>(); }

  [[nodiscard]] static std::unique_lock<std::mutex> lock() { return std::unique_lock{get().mutex_}; }

  /// For callers that cannot throw. Without memory a check is lost, and the program goes on.
  template <class Check>
  static void quietly(Check check) noexcept try {
    const auto locked = lock();
    check();
  } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch)
  }

  /// Null on the host.
  static inline thread_local actor* running = nullptr;

  [[nodiscard]] actor& caller() noexcept { return running != nullptr ? *running : host; }

  /// What the caller has done so far, for somebody else to come after. A queue's epoch rises only between commands.
  [[nodiscard]] vector_clock release() {
    vector_clock past = caller().clock;
    if (running == nullptr) tick_host();
    return past;
  }

  /// For order that has gone through another process or backend, and could have come from any of these.
  void learn_from_outside(actor& learner) {
    learner.clock.learn(host.clock);
    learner.clock.learn(exported);
    tick_host();
  }

  /// A queue that comes after all that the caller has done. It takes over the slot of one that is known to have ended,
  /// so that clocks do not grow with the number of queues there have been.
  [[nodiscard]] actor add_queue() {
    std::size_t slot = 1;
    while (slot < taken_.size() && (taken_[slot] || !caller().clock.knows(started.at(slot)))) ++slot;
    actor made{.slot = slot, .number = ++queues_, .clock = release()};
    if (slot == taken_.size()) taken_.push_back(false);
    taken_[slot] = true;
    return made;
  }

  void remove_queue(const actor& gone) noexcept { taken_[gone.slot] = false; }

  actor host;
  vector_clock started;   ///< Each queue's latest command.
  vector_clock exported;  ///< All that has been released to shared signals.
  std::uint64_t events = 0;
  std::uint64_t buffers = 0;
  std::uint64_t next_physical_address = std::uint64_t{1} << 32;
  listing memories;     ///< Of `shadow`.
  listing queues;       ///< Of `queue_record`.
  int exit_status = 0;  ///< Not 0 once a hazard has asked for it.

 private:
  friend world& process_wide<world>();

  world() {
    tick_host();
    ::pthread_atfork([] { get().mutex_.lock(); }, [] { get().mutex_.unlock(); },
                     [] {
                       get().exit_status = 0;
                       get().memories.clear();
                       get().queues.clear();
                       get().mutex_.unlock();
                     });
  }

  void tick_host() { host.clock.learn({.slot = 0, .epoch = host.now().epoch + 1}); }

  std::mutex mutex_;
  std::vector<bool> taken_{true};
  std::uint64_t queues_ = 0;
};

}  // namespace hawser::detail::checked

#pragma GCC visibility pop

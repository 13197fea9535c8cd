#pragma once

#include <atomic>
#include <cstdint>
#include <memory>

#include <hawser/base/detail/cpu.hpp>
#include <hawser/device/detail/call_watch.hpp>
#include <hawser/os/process.hpp>
#include <hawser/os/thread_role.hpp>
#include <hawser/sync/detail/counter.hpp>
#include <hawser/sync/detail/signal_plans.hpp>
#include <hawser/sync/order_observer.hpp>
#include <hawser/sync/wait_helper.hpp>

namespace hawser::detail {

class held_steps;

/// Is told when a thread is about to block on a queue's timeline. Thread-safe.
class nested_wait_listener {
 public:
  nested_wait_listener() = default;
  nested_wait_listener(const nested_wait_listener&) = delete;
  nested_wait_listener& operator=(const nested_wait_listener&) = delete;
  virtual ~nested_wait_listener() = default;

  virtual void before_wait(std::uint64_t ticket) noexcept = 0;
};

/// What advances a timeline that stands for something outside the library. Thread-safe.
class timeline_source {
 public:
  timeline_source() = default;
  timeline_source(const timeline_source&) = delete;
  timeline_source& operator=(const timeline_source&) = delete;
  virtual ~timeline_source() = default;

  /// Brings the timeline up to date now, where its own thread would a moment later.
  virtual void look() noexcept = 0;
};

/// Names the thread that runs a queue's commands, and any number that help it.
class runner_mark : public thread_mark {
 public:
  void set_helper() const noexcept { this_thread_helps = this; }
  static void clear_helper() noexcept { this_thread_helps = nullptr; }
  [[nodiscard]] bool includes_this_thread() const noexcept { return is_this_thread() || this_thread_helps == this; }
};

/// Whose a timeline is, and who looks on. None of it bears on the value.
struct timeline_context {
  timeline_context() = default;
  timeline_context(const timeline_context&) = delete;
  timeline_context& operator=(const timeline_context&) = delete;

  ~timeline_context() {
    source.reset();
    delete observer();
    delete nested.load();
  }

  /// Null unless a backend that checks programs has met the timeline.
  [[nodiscard]] order_observer* observer() const noexcept { return owned_observer.load(std::memory_order_acquire); }

  std::atomic<order_observer*> owned_observer{nullptr};  ///< Set once at most.
  std::atomic<nested_wait_listener*> nested{nullptr};    ///< Owned, and set once at most.

  /// Who watches the waits on the device; null if there is none. Set before any other thread has the timeline.
  std::shared_ptr<const call_watch> calls;
  std::unique_ptr<wait_helper> helper;  ///< Likewise.
  process_stamp process;
  bool of_a_queue = false;

  /// For a queue: the first command that may be held by a signal. Written by the `hold_graph`.
  std::atomic<std::uint64_t> held_from{unreachable};
  held_steps* holds = nullptr;  ///< Guarded by the `hold_graph`, and null unless there is such a command.
  /// The threads, if any, that must go on running for the value to rise.
  alignas(sharing_distance) runner_mark runner;

  alignas(sharing_distance) signal_plans plans;  ///< For a signal that is not shared.

  /// Null as a rule, and set before any other thread has the timeline. It is destroyed first.
  std::unique_ptr<timeline_source> source;
};

}  // namespace hawser::detail

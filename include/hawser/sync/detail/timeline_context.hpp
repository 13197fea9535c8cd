#pragma once

#include <atomic>
#include <memory>

#include <hawser/base/detail/cpu.hpp>
#include <hawser/device/detail/call_watch.hpp>
#include <hawser/os/process.hpp>
#include <hawser/sync/order_observer.hpp>

namespace hawser::detail {

/// Whose a timeline is, and who looks on. None of it bears on the value.
struct timeline_context {
  timeline_context() = default;
  timeline_context(const timeline_context&) = delete;
  timeline_context& operator=(const timeline_context&) = delete;
  ~timeline_context() { delete observer(); }

  /// Null unless a backend that checks programs has met the timeline.
  [[nodiscard]] order_observer* observer() const noexcept { return owned_observer.load(std::memory_order_acquire); }

  std::atomic<order_observer*> owned_observer{nullptr};  ///< Set once at most.
  /// Who watches the waits on the device; null if there is none. Set before any other thread has the timeline.
  std::shared_ptr<const call_watch> calls;
  process_stamp process;
  /// The thread, if any, that must go on running for the value to rise.
  alignas(sharing_distance) thread_mark runner;
};

}  // namespace hawser::detail

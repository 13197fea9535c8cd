#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <mutex>

#include <hawser/backend/gpu/api.hpp>
#include <hawser/backend/gpu/fenced_stream.hpp>
#include <hawser/backend/gpu/runtime.hpp>
#include <hawser/base/detail/deadline.hpp>
#include <hawser/base/detail/uncancellable.hpp>
#include <hawser/os/nap.hpp>
#include <hawser/queue/progress.hpp>
#include <hawser/sync/wait_helper.hpp>

namespace hawser::detail::gpu {

/// Completes a queue's commands, on one thread at a time: the queue's own, or one that has just begun to wait.
/// Thread-safe.
///
/// A waiter polls an event. The runtime's wait for the whole stream can be cheaper, but on HIP it blocks submitters.
template <class Api>
class collector final : public wait_helper {
 public:
  collector(fenced_stream<Api>& stream, queue_progress progress) noexcept : stream_{&stream}, progress_{progress} {}

  /// For the queue's thread. It does nothing while a waiter is at it.
  void collect() noexcept {
    if (const std::unique_lock lock{mutex_, std::try_to_lock}) stream_->collect();
  }

  /// For the queue's thread, and a command that it has run. A waiter may have completed a later one already.
  void complete(std::uint64_t ticket) noexcept {
    const std::lock_guard lock{mutex_};
    if (ticket > progress_.completed()) progress_.complete(ticket);
  }

  /// For when the stream goes.
  void detach() noexcept {
    const std::lock_guard lock{mutex_};
    stream_ = nullptr;
  }

  void help(std::uint64_t ticket, deadline limit) noexcept override {
    const std::unique_lock lock{mutex_, std::try_to_lock};
    if (!lock || stream_ == nullptr || ticket > stream_->issued() || runtime<Api>::inherited()) return;
    const uncancellable to_the_end;
    const device_scope<Api> current{stream_->ordinal()};
    const overlooking_captures<Api> allowed;
    for (const deadline end = std::min(limit, clock::now() + longest);; yield_cpu()) {
      if (ticket > stream_->fenced()) stream_->try_to_fence();
      stream_->collect();
      if (progress_.completed() >= ticket || !stream_->has_fences() || clock::now() >= end) return;
    }
  }

 private:
  static constexpr clock::duration longest = std::chrono::milliseconds{1};

  std::mutex mutex_;
  fenced_stream<Api>* stream_;
  queue_progress progress_;
};

}  // namespace hawser::detail::gpu

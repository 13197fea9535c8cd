#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <mutex>
#include <utility>

#include <hawser/backend/host/context.hpp>
#include <hawser/backend/host/job.hpp>
#include <hawser/backend/host/team.hpp>
#include <hawser/backend/host/worker_pool.hpp>
#include <hawser/base/detail/cpu.hpp>
#include <hawser/os/nap.hpp>
#include <hawser/queue/progress.hpp>

namespace hawser::detail::host {

/// How many slots ahead both sides fetch: enough to hide a trip between two distant cores.
inline constexpr std::size_t prefetch_distance = 32;

/// What an entry of a ring can use while it runs.
struct run_context {
  run_context(queue_progress reports, helper_pool& helpers) noexcept : progress{reports}, threads{helpers, reports} {}

  queue_progress progress;
  team threads;
};

/// Has the device's workers run the entries of a ring, one at a time. The producers' side is thread-safe.
///
/// The entry with a given id has the ticket id + 1, and the read index is the number completed, so a slot is its
/// entry's own until then. `Ring` has `write_index()`, `is_published(id)`, `prefetch(id)`, and `run(id, context)`,
/// which runs and completes an entry.
///
/// `state_` says whether the ring is posted or being served. The doorbell sets it after publishing, and the worker
/// clears it before one last look at the ring. Both exchange it, so whichever comes second sees what the other did.
///
/// If `Ring::publishes_under_lock`, the queue's lock stands in for the doorbell's exchange. The producer publishes and
/// reads the state under it, and the worker looks at the ring and clears the state under it. But on one CPU, waking the
/// worker stops the producer with the lock held. So until the doorbell returns the state is `ringing`, and the worker
/// may clear that without the lock.
template <class Ring>
class processor final : job {
 public:
  processor(context& device, Ring& ring, queue_progress progress)
      : ring_{&ring}, workers_{&device.workers()}, context_{progress, device.helpers()} {
    workers_->add_thread();
    device.helpers().recount();
  }

  processor(const processor&) = delete;
  processor& operator=(const processor&) = delete;

  ~processor() override {
    if (workers_->inherited()) return;
    workers_->withdraw(*this);
    workers_->remove_thread();
  }

  void ring_doorbell() noexcept {
    if constexpr (Ring::publishes_under_lock) {
      if (state_.load(std::memory_order_acquire) == state::asleep) [[unlikely]]
        wake_under_lock();
    } else if (state_.exchange(state::awake, std::memory_order_acq_rel) == state::asleep) [[unlikely]] {
      workers_->post(*this);
    }
  }

 private:
  enum class state : std::uint8_t { asleep, ringing, awake };

  static constexpr clock::duration batch_period = std::chrono::microseconds{10};

  /// A submitter that deals to many rings takes longer to give each a batch.
  static constexpr clock::duration period_per_rival = std::chrono::nanoseconds{250};

  [[nodiscard]] bool ready(std::uint64_t id) const noexcept { return ring_->is_published(id); }

  [[gnu::noinline]] void wake_under_lock() noexcept {
    state_.store(state::ringing, std::memory_order_relaxed);
    workers_->post(*this);
    state expected = state::ringing;
    state_.compare_exchange_strong(expected, state::awake);
  }

  sequel serve() override try {
    std::uint64_t id = context_.progress.completed();
    context_.progress.enter();
    context_.threads.mode().apply();
    for (;;) {
      while (gathering(id)) relax(4);
      id = run_batch(id);
      if (next_batch_ != deadline{} && workers_->is_alone_with_waker() && !ready(id)) step_aside(id);
      workers_->linger([&] { return withdrawn() || (!gathering(id) && ready(id)); });
      if (!ready(id) && try_to_leave(id)) return sequel::move_on;
      workers_->stay_busy();
    }
  } catch (...) {
    context_.progress.leave();
    workers_->post(*this);
    throw;
  }

  /// Whether to leave the ring alone for now.
  ///
  /// A worker that keeps up with a stream of commands polls the very line that the submitter is writing, and each
  /// command then pays for that line's trip between the cores and back. So once commands come faster than one at a
  /// time, they are taken in batches, which both sides can prefetch. Anybody who waits for one ends the pause.
  [[nodiscard]] bool gathering(std::uint64_t id) noexcept {
    if (next_batch_ == deadline{}) return false;
    if (!context_.progress.is_awaited_beyond(id) && clock::now() < next_batch_) return true;
    next_batch_ = {};
    return false;
  }

  /// Gathers a batch from a submitter that needs this very CPU. Leaving the ring would have it wake the worker, and
  /// lose the CPU, every few commands.
  void step_aside(std::uint64_t id) noexcept {
    if (!Ring::publishes_under_lock) return;
    workers_->stay_busy();
    context_.progress.nap_unless_awaited(id, std::exchange(next_batch_, {}) + (4 * batch_period));
  }

  /// Runs what is in the ring now, and returns the next id. A lone entry is run without reading the write index, which
  /// would take that line from the producer.
  std::uint64_t run_batch(std::uint64_t id) {
    if (!ready(id)) return id;
    run(id++);
    if (!ready(id)) return count_commands(1), id;
    next_batch_ = clock::now() + batch_period + (period_per_rival * workers_->listed());
    const std::uint64_t end = ring_->write_index();
    count_commands(end - id + 1);
    for (std::uint64_t ahead = id; ahead < std::min(end, id + prefetch_distance); ++ahead) fetch(ahead);
    for (; id < end && ready(id); ++id) {
      if (id + prefetch_distance < end) fetch(id + prefetch_distance);
      run(id);
    }
    return id;
  }

  void count_commands(std::uint64_t count) noexcept {
    if (!Ring::publishes_under_lock) return;
    fenced_commands_ += static_cast<std::uint32_t>(count);
    if (context_.progress.try_to_report_quietly(fenced_commands_)) fenced_commands_ = 0;
  }

  void fetch(std::uint64_t id) const noexcept { ring_->prefetch(id); }
  void run(std::uint64_t id) { ring_->run(id, context_); }

  /// Fails if an entry came in whose doorbell counted on this worker. Another worker may have taken the ring up and
  /// left again meanwhile, so `id` is read anew.
  bool try_to_leave(std::uint64_t& id) noexcept {
    if constexpr (Ring::publishes_under_lock) {
      if (const std::unique_lock lock{context_.progress, std::try_to_lock}; lock && !ready(id)) {
        context_.progress.leave();
        state_.store(state::asleep, std::memory_order_release);
        return true;
      }
      if (state expected = state::ringing; state_.load(std::memory_order_relaxed) == expected && !ready(id)) {
        context_.progress.leave();
        if (state_.compare_exchange_strong(expected, state::asleep)) return true;
        context_.progress.enter();
      }
    } else {
      context_.progress.leave();
      state_.exchange(state::asleep);
      if (!ready(id) || state_.exchange(state::awake, std::memory_order_acq_rel) == state::awake) return true;
      id = context_.progress.completed();
      context_.progress.enter();
    }
    // Its producer is about to publish, or else is off its CPU.
    for (unsigned left = 32; left != 0 && !ready(id); --left) relax();
    if (!ready(id)) nap(batch_period);
    return false;
  }

  // Read by both sides.
  alignas(sharing_distance) Ring* ring_;
  worker_pool* workers_;
  // The producers'.
  alignas(sharing_distance) std::atomic<state> state_{state::asleep};
  // The worker's.
  alignas(sharing_distance) run_context context_;
  std::uint32_t fenced_commands_ = 0;
  deadline next_batch_;  ///< The epoch while commands come one at a time.
};

}  // namespace hawser::detail::host

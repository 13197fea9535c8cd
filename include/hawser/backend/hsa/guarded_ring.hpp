#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <functional>
#include <mutex>
#include <optional>
#include <utility>

#include <hawser/aql/backend.hpp>
#include <hawser/aql/detail/packet_ring.hpp>
#include <hawser/aql/packet.hpp>
#include <hawser/backend/hsa/context.hpp>
#include <hawser/backend/hsa/counter_table.hpp>
#include <hawser/backend/hsa/hardware_queue.hpp>
#include <hawser/backend/hsa/signal.hpp>
#include <hawser/os/nap.hpp>
#include <hawser/os/service_thread.hpp>
#include <hawser/os/spin_lock.hpp>
#include <hawser/queue/progress.hpp>
#include <hawser/sync/detail/blocking.hpp>

namespace hawser::detail::hsa {

/// A GPU's ring for users' own packets, and a thread that sleeps until it stops. The thread then takes the GPU's place,
/// and fails the signals of the packets that are left and of those that still come. Thread-safe.
class guarded_ring {
 public:
  guarded_ring(context& device, const aql::ring_options& options, queue_progress progress)
      : progress_{progress},
        on_error_{options.on_error},
        queue_{device.hardware(), options, [this](std::exception_ptr error) { fail(std::move(error)); }} {
    thread_.start("aql::ring", *this, [](guarded_ring& self) { self.keep_watch(); });
  }

  guarded_ring(const guarded_ring&) = delete;
  guarded_ring& operator=(const guarded_ring&) = delete;

  ~guarded_ring() {
    thread_.stop([this] { changes_->increment(); });
  }

  [[nodiscard]] const hardware_queue& queue() const noexcept { return queue_; }
  [[nodiscard]] std::uint64_t read_index() const noexcept { return std::max(queue_.read_index(), discarded_.load()); }

  [[nodiscard]] std::optional<std::uint64_t> try_reserve(std::size_t count) noexcept {
    return queue_.try_reserve(count, [this] { return note_last_taken(); });
  }

  void ring_doorbell(std::uint64_t id) noexcept {
    if (progress_.has_stopped()) [[unlikely]]
      return changes_->increment();
    rung_.store(table_->now(), std::memory_order_relaxed);
    queue_.ring_doorbell(id);
    queue_.prefetch_after(id);
  }

  /// Waits for the packets up to the first gap, with a barrier in that gap or after them. Producers have finished.
  void drain() noexcept {
    const std::uint64_t written = queue_.write_index();
    if (written == 0 || progress_.has_stopped()) return;
    queue_.ring_doorbell(written - 1);
    const std::uint64_t id = await_standstill(written);
    if (progress_.has_stopped()) return;
    for (std::uint64_t later = id + 1; later < written; ++later) invalidate(queue_.slot(later));
    if (id == written) ::hsa_queue_store_write_index_screlease(queue_.native(), id + 1);
    write_packet(queue_.slot(id), aql::barrier_and_packet{.completion_signal = drained_.handle()});
    queue_.ring_doorbell(std::max(id, written - 1));
    poll_until([this] { return drained_.load() < 1 || progress_.has_stopped(); });
  }

 private:
  /// The GPU empties a slot just before it advances the read index, so an empty one is a gap only if it stays so.
  static constexpr std::chrono::milliseconds gap_patience{50};

  void fail(std::exception_ptr error) noexcept {
    if (!progress_.has_stopped()) faulted_ = true;
    progress_.fail(1, std::move(error));
  }

  /// Returns the read index. A packet may run for long after it has left its slot, so the signal of the last to leave
  /// is noted before a producer can overwrite it.
  [[gnu::noinline]] std::uint64_t note_last_taken() noexcept {
    const std::lock_guard lock{lock_};
    if (const std::uint64_t taken = queue_.read_index(); taken > taken_) {
      taken_ = taken;
      last_taken_ = queue_.slot(taken - 1).completion_signal;
    }
    return std::max(taken_, discarded_.load());
  }

  [[nodiscard]] std::uint64_t await_standstill(std::uint64_t written) const noexcept {
    std::uint64_t id = 0;
    deadline moved = clock::now();
    poll_until([&] {
      const std::uint64_t previous = std::exchange(id, queue_.read_index());
      if (id >= written || progress_.has_stopped()) return true;
      if (id != previous || is_published(queue_.slot(id))) moved = clock::now();
      return clock::now() - moved > gap_patience;
    });
    return id;
  }

  [[nodiscard]] point_view next_change() const noexcept { return {changes_.get(), changes_->counter().load() + 1}; }

  void keep_watch() noexcept {  // NOLINT(bugprone-exception-escape): only a forked child's wait throws
    block_until(std::array{point_view{progress_.timeline(), unreachable}, point_view{changes_.get(), 1}},
                [this] { return progress_.has_stopped() || thread_.stopping(); });
    if (!progress_.has_stopped()) return;
    queue_.inactivate();
    progress_.enter();
    if (faulted_) report(on_error_, progress_.error());
    progress_.leave();
    std::uint64_t id = note_last_taken();
    table_->fail_if_counting(last_taken_, rung_.load(std::memory_order_relaxed));
    // A producer that has not seen the failure yet rings the GPU's doorbell, so its packet has to be polled for.
    for (bool first_look = true, last_look = false; !last_look; first_look = false) {
      const point_view change = next_change();
      last_look = thread_.stopping();
      id = discard_from(id);
      const deadline limit = first_look || id < queue_.write_index() ? clock::now() + gap_patience : never;
      if (!last_look) block_until(std::array{change}, [change] { return change.passed(); }, limit);
    }
  }

  std::uint64_t discard_from(std::uint64_t id) noexcept {
    while (is_published(queue_.slot(id))) {
      const aql::signal_handle completion = queue_.slot(id).completion_signal;
      invalidate(queue_.slot(id));
      discarded_.store(++id);
      if (completion) table_->fail(completion);
    }
    return id;
  }

  queue_progress progress_;
  std::function<void(std::exception_ptr)> on_error_;
  counter_table* table_ = &counter_table::get();
  std::atomic<std::uint64_t> rung_{0};  ///< On the table's clock.

  spin_lock lock_;
  std::uint64_t taken_ = 0;
  aql::signal_handle last_taken_;

  std::atomic<bool> faulted_{false};
  std::atomic<std::uint64_t> discarded_{0};  ///< The read index once the GPU has stopped.
  timeline_ptr changes_ = timeline::make();  ///< Counts the reasons to wake the thread.

  signal drained_{1};
  hardware_queue queue_;
  service_thread thread_;
};

}  // namespace hawser::detail::hsa

#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <mutex>
#include <span>
#include <utility>

#include <hawser/aql/detail/packet_ring.hpp>
#include <hawser/aql/packet.hpp>
#include <hawser/backend/hsa/hardware_queue.hpp>
#include <hawser/backend/hsa/packet_run.hpp>
#include <hawser/backend/hsa/signal.hpp>
#include <hawser/os/nap.hpp>

namespace hawser::detail::hsa {

/// The GPU's side of a queue: a ring with one producer, and one signal that falls as its *counted* packets complete.
///
/// Whatever writes packets, or asks for room, is for one thread at a time.
class packet_writer {
 public:
  packet_writer(const gpu& home, std::size_t size)
      : queue_{home, {.size = size, .producers = aql::producers::one}, [this](std::exception_ptr error) {
                 fail(std::move(error));
               }} {}

  [[nodiscard]] const hardware_queue& queue() const noexcept { return queue_; }

  [[nodiscard]] bool has_room(std::size_t count) noexcept {
    return queue_.admits(next_id_ + count, [this] { return queue_.read_index(); });
  }

  /// For a command's packet, which must have the barrier bit. Write its body, and then `publish` it.
  [[nodiscard]] aql::packet& next_slot() const noexcept { return queue_.slot(next_id_); }

  void publish(aql::packet& slot, std::uint32_t head) noexcept { publish(slot, head, countdown_.handle()); }

  /// Publishes a packet that nobody waits for by itself. It raises no interrupt, and releases only to this GPU.
  void publish_uncounted(aql::packet& slot, std::uint32_t head) noexcept {
    aql::header header = aql::header::from_bits(head);
    header.release = aql::fence_scope::agent;
    publish(slot, (head & 0xFFFF'0000U) | header.bits(), {});
  }

  /// Writes a command's whole packets, of which the last is counted. If that has a signal of its own, it takes a second
  /// slot, for a barrier to do the count.
  void write(const packet_run& packets) noexcept {
    write_together(packets.leading, packets.last);
    if (packets.last.completion_signal) write(aql::barrier_and_packet{}, countdown_.handle());
  }

  /// Writes whole packets, with one doorbell. The last is counted, unless it has a signal of its own.
  void write_together(std::span<const aql::packet> leading, const aql::packet& last) noexcept {
    for (const aql::packet& each : leading) {
      queue_.prefetch_after(next_id_);
      write_packet(queue_.slot(next_id_++), each);
    }
    write(last, last.completion_signal ? last.completion_signal : countdown_.handle());
  }

  /// Writes any number of packets that have no signals, as there is room, and waits for them.
  void run(std::span<const aql::packet> packets) {
    for (const aql::packet& each : packets) {
      await_room();
      write(each, {});
    }
    if (!packets.empty()) take_back();
  }

  /// Lets `issue(queue)` write packets of its own, and waits for them even if it throws.
  template <class Issue>
  void lend(Issue& issue) {
    try {
      issue(queue_.native());
    } catch (...) {
      take_back();
      throw;
    }
    take_back();
  }

  /// How many counted packets have completed. Acquires their writes.
  [[nodiscard]] std::uint64_t count_completed() const noexcept {
    return static_cast<std::uint64_t>(start - (countdown_.load() & ~interrupted));
  }

  /// Waits for that number to differ from `count`, or for an interruption. It may return early. For one thread.
  void wait(std::uint64_t count) const noexcept {
    const std::int64_t seen =
        countdown_.wait(aql::condition::not_equal, start - static_cast<std::int64_t>(count), never);
    if ((seen & interrupted) != 0) countdown_.change(::hsa_signal_and_scacq_screl, ~interrupted);
  }

  /// Ends the current `wait`, or the next.
  void interrupt() const noexcept { countdown_.change(::hsa_signal_or_screlease, interrupted); }

  /// Why no more packets will complete; null if they will. A failure interrupts.
  [[nodiscard]] std::exception_ptr failure() const noexcept { return failed_.load() ? failure_ : nullptr; }

 private:
  /// Far from negative values, which tools take for errors.
  static constexpr std::int64_t start = std::int64_t{1} << 60;

  /// A bit of the same signal, since ROCr 6.4 and 7 write beyond a heap block in their wait for one of several.
  static constexpr std::int64_t interrupted = start << 1;

  void write(const aql::packet& packet, aql::signal_handle completion) noexcept {
    next_slot().body = packet.body;
    publish(next_slot(), packet.head, completion);
  }

  void publish(aql::packet& slot, std::uint32_t head, aql::signal_handle completion) noexcept {
    const std::uint64_t id = next_id_++;
    slot.completion_signal = completion;
    store_head(slot, head);
    ::hsa_queue_store_write_index_screlease(queue_.native(), id + 1);
    queue_.ring_doorbell(id);
    queue_.prefetch_after(id);
  }

  void throw_if_failed() const {
    if (const std::exception_ptr error = failure()) std::rethrow_exception(error);
  }

  void await_room() {
    poll_until([this] { return throw_if_failed(), has_room(1); });
  }

  void take_back() {
    next_id_ = queue_.write_index();
    await_room();
    returned_.store(1);
    write(aql::barrier_and_packet{}, returned_.handle());
    returned_.await_completion([this] { throw_if_failed(); });
  }

  void fail(std::exception_ptr error) noexcept {
    std::call_once(first_failure_, [&] { failure_ = std::move(error); });
    failed_.store(true);
    interrupt();
  }

  std::uint64_t next_id_ = 0;
  signal countdown_{start};
  signal returned_{0};

  std::once_flag first_failure_;
  std::exception_ptr failure_;
  std::atomic<bool> failed_{false};

  hardware_queue queue_;  ///< Last, so that it stops before its signals go.
};

}  // namespace hawser::detail::hsa

#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <mutex>
#include <span>
#include <utility>
#include <vector>

#include <hawser/aql/packet.hpp>
#include <hawser/backend/common/held_queue.hpp>
#include <hawser/backend/hsa/code_in_use.hpp>
#include <hawser/backend/hsa/packet_writer.hpp>
#include <hawser/backend/hsa/timestamps.hpp>
#include <hawser/base/detail/cpu.hpp>
#include <hawser/base/detail/function_ref.hpp>
#include <hawser/os/nap.hpp>
#include <hawser/queue/progress.hpp>

namespace hawser::detail::hsa {

/// Writes one queue's packets into a GPU's ring, in order, and reports on them. Submitters hold the queue's lock.
///
/// The queue's thread waits on the GPU's signal, so a launch does not have to wake it.
///
/// A counted packet costs the GPU an interrupt and a release to the whole system. So a launch is counted only if the
/// one before it turned out to be named by a point or an access record, or if the GPU may be idle. Where that guess is
/// wrong, a counted barrier follows it: from the next submitter or, once all that is counted has ended, from the
/// thread.
class feeder {
 public:
  feeder(const gpu& home, std::size_t size, queue_progress progress)
      : progress_{progress},
        longest_run_{std::max<std::size_t>(size / 8, 1)},
        tickets_(size),
        code_{progress},
        stamps_{home},
        ring_{home, size},
        held_{*this, size, progress} {
    held_.start();
  }

  feeder(const feeder&) = delete;
  feeder& operator=(const feeder&) = delete;
  ~feeder() { held_.stop(); }

  [[nodiscard]] hsa_queue_t* native() const noexcept { return ring_.queue().native(); }
  [[nodiscard]] bool is_broken() const noexcept { return ring_.failure() != nullptr; }
  [[nodiscard]] code_in_use& code() noexcept { return code_; }

  /// Returns the ticket, or 0 if the queue is full. `write(ticket, packet)` writes a packet's body and returns its
  /// head; it may run twice. `watch` may be null. `is_awaited` says that the packet is only there to be waited for.
  template <class Write>
  [[nodiscard]] std::uint64_t try_submit_packet(Write write, const stopwatch* watch, bool is_awaited) {
    const std::uint64_t ticket = held_.next_ticket();
    if (ticket == 0) return 0;
    // One slot is for a barrier before it, and one stays free for a barrier after it.
    if (watch == nullptr && !held_.is_holding() && ring_.has_room(3)) [[likely]] {
      const bool follows_named = progress_.has_points() || progress_.is_named(ticket - 1);
      if (follows_named) count_tail();
      aql::packet& slot = ring_.next_slot();
      const std::uint32_t head = write(ticket, slot);
      if (progress_.start(ticket)) [[likely]] {
        held_.accept(handed_over_ = ticket);
        if (is_awaited || follows_named || ticket - counted_ >= longest_run_ || counted_ <= progress_.completed()) {
          note_counted();
          ring_.publish(slot, head);
        } else {
          ring_.publish_uncounted(slot, head);
        }
        return ticket;
      }
    }
    return submit_draft(
        ticket, [&](std::uint64_t /*same*/, packet_run& packets) { packets.last.head = write(ticket, packets.last); },
        watch);
  }

  /// For a command of several packets, which `write(ticket, packet_run)` writes whole. Returns the ticket, or 0 if the
  /// queue is full.
  template <class Write>
  [[nodiscard]] std::uint64_t try_submit_packets(const Write& write, const stopwatch* watch) {
    const std::uint64_t ticket = held_.next_ticket();
    return ticket != 0 ? submit_draft(ticket, write, watch) : 0;
  }

  /// Whether `try_submit_ready` takes so many: there are some, and they leave half of the ring.
  [[nodiscard]] bool has_room_for(std::span<const aql::packet> packets) const noexcept {
    return !packets.empty() && packets.size() <= native()->size / 2;
  }

  /// For a command of whole packets that have no signals. Returns the ticket, or 0 if the queue is full.
  [[nodiscard, gnu::noinline]] std::uint64_t try_submit_ready(std::span<const aql::packet> packets,
                                                              const stopwatch* watch) {
    const std::uint64_t ticket = held_.next_ticket();
    if (ticket == 0) return 0;
    if (watch == nullptr && !held_.is_holding() && ring_.has_room(packets.size() + 2) && progress_.start(ticket)) {
      count_tail();
      held_.accept(handed_over_ = ticket);
      note_counted();
      ring_.write_together(packets.first(packets.size() - 1), packets.back());
      return ticket;
    }
    const auto copy = [packets](std::uint64_t /*same*/, packet_run& run) {
      run = {.leading = {packets.begin(), packets.end() - 1}, .last = packets.back()};
    };
    return submit_draft(ticket, copy, watch);
  }

  /// Holds the step that `make(ring)` returns. Returns the ticket, or 0 if the queue is full.
  template <class Make>
  [[nodiscard]] std::uint64_t try_submit_step(Make make) {
    const std::uint64_t ticket = held_.next_ticket();
    if (ticket == 0) return 0;
    count_tail();
    return held_.hold(ticket, {.work = make(ring_)});
  }

 private:
  friend held_queue<feeder, packet_run>;

  /// How late a point may turn reached while nobody waits for one. The runtime's wait would spin meanwhile.
  static constexpr std::chrono::microseconds longest_nap{100};

  [[nodiscard]] bool may_start(std::uint64_t ticket, const packet_run& packets) noexcept {
    return ring_.has_room(packets.leading.size() + (packets.last.completion_signal ? 2 : 1)) && progress_.start(ticket);
  }

  /// Says that the next counted packet ends all that the GPU has been given.
  void note_counted() noexcept {
    const std::uint64_t count = packets_counted_.load(std::memory_order_relaxed);
    tickets_[count & (tickets_.size() - 1)].store(counted_ = handed_over_, std::memory_order_relaxed);
    packets_counted_.store(count + 1, std::memory_order_relaxed);
  }

  void write_counted(std::uint64_t ticket, const packet_run& packets) noexcept {
    handed_over_ = ticket;
    note_counted();
    ring_.write(packets);
  }

  void count_tail() noexcept {
    if (counted_ != handed_over_) [[unlikely]]
      write_barrier();
  }

  [[gnu::noinline]] void write_barrier() noexcept {
    write_counted(handed_over_, {.leading = {}, .last = aql::barrier_and_packet{}});
  }

  /// For packets that cannot be written in their slots.
  [[gnu::noinline]] std::uint64_t submit_draft(std::uint64_t ticket,
                                               function_ref<void(std::uint64_t, packet_run&)> write,
                                               const stopwatch* watch) {
    count_tail();
    packet_run packets;
    write(ticket, packets);
    if (watch != nullptr) stamps_.add(ticket, *watch, packets);
    if (held_.is_holding() || !may_start(ticket, packets)) return held_.hold(ticket, {.draft = std::move(packets)});
    held_.accept(ticket);
    write_counted(ticket, packets);
    return ticket;
  }

  // What `held_queue` asks of a device.

  void begin_serving() const noexcept { progress_.enter(); }

  /// Reports what the GPU has completed and, if it has failed, gives up the rest of what it was handed.
  void collect() noexcept {
    completed_before_ = completed_;
    const std::exception_ptr failure = ring_.failure();
    const std::uint64_t count = ring_.count_completed();
    const bool has_news = count != std::exchange(packets_completed_, count);
    if (abandoned_) return;
    if (has_news) complete(tickets_[(count - 1) & (tickets_.size() - 1)].load(std::memory_order_relaxed));
    if (!failure) return;
    progress_.fail(completed_ + 1, failure);
    std::unique_lock lock{progress_};  // whoever takes it next cannot start
    const std::uint64_t last = counted_ = handed_over_;
    lock.unlock();
    ring_.queue().inactivate();
    abandoned_ = true;
    if (last > completed_) complete(last);
  }

  [[nodiscard]] handover hand_over(std::uint64_t ticket, const held_command<packet_run>& next) noexcept {
    const bool is_idle = ticket == completed_ + 1;
    if (!next.draft) return is_idle ? handover::on_host : handover::later;
    const aql::packet& last = next.draft->last;
    const bool is_blank = last.type() == aql::packet_type::barrier_and && !last.completion_signal;
    if (is_idle && (is_blank || progress_.has_failed(ticket))) return handover::on_host;
    if (const std::lock_guard lock{progress_}; may_start(ticket, *next.draft)) {
      write_counted(ticket, *next.draft);
      return handover::taken;
    }
    if (is_idle) {  // the read index lags behind the completions, and no more of those will come
      yield_cpu();
      interrupt();
    }
    return handover::later;
  }

  /// Packets that a step wrote itself may have failed the ring.
  void pass_over(std::uint64_t /*ticket*/) noexcept { collect(); }

  void complete(std::uint64_t ticket) noexcept {
    stamps_.deliver(ticket);
    code_.release_up_to(ticket);
    progress_.complete(completed_ = ticket);
  }

  /// Whoever takes the lock after this finds all that is counted completed, and counts its own packet.
  [[nodiscard]] bool pause(bool is_holding) noexcept {
    if (packets_counted_.load(std::memory_order_relaxed) == packets_completed_) {
      const std::unique_lock lock{progress_, std::try_to_lock};  // its holder may be waiting for this thread to stop
      if (!lock) return yield_cpu(), true;
      count_tail();
    }
    if (!is_holding && completed_ != completed_before_) {
      progress_.nap_unless_awaited(completed_before_, clock::now() + longest_nap);
    }
    ring_.wait(packets_completed_);
    return true;
  }

  void interrupt() const noexcept { ring_.interrupt(); }

  // Written under the queue's lock.
  alignas(sharing_distance) queue_progress progress_;
  std::size_t longest_run_;        ///< Of uncounted packets, so that room and dropped buffers come back.
  std::uint64_t handed_over_ = 0;  ///< The latest command that the GPU was given.
  std::uint64_t counted_ = 0;      ///< The latest that a counted packet covers.
  std::atomic<std::uint64_t> packets_counted_{0};
  std::vector<std::atomic<std::uint64_t>>
      tickets_;  ///< What each counted packet covers. Its completion publishes that.
  code_in_use code_;
  // The thread's.
  alignas(sharing_distance) std::uint64_t completed_ = progress_.completed();
  std::uint64_t completed_before_ = completed_;  ///< At the look before the last.
  std::uint64_t packets_completed_ = 0;
  bool abandoned_ = false;
  timestamps stamps_;
  alignas(sharing_distance) packet_writer ring_;
  held_queue<feeder, packet_run> held_;
};

}  // namespace hawser::detail::hsa

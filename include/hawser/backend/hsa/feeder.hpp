#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <mutex>
#include <utility>

#include <hawser/aql/packet.hpp>
#include <hawser/backend/common/held_queue.hpp>
#include <hawser/backend/hsa/code_in_use.hpp>
#include <hawser/backend/hsa/packet_writer.hpp>
#include <hawser/backend/hsa/timestamps.hpp>
#include <hawser/base/detail/cpu.hpp>
#include <hawser/os/nap.hpp>
#include <hawser/queue/progress.hpp>

namespace hawser::detail::hsa {

/// Writes one queue's packets into a GPU's ring, in order, and reports on them. Submitters hold the queue's lock.
///
/// The queue's thread waits on the GPU's signal, so a launch does not have to wake it.
class feeder {
 public:
  feeder(const gpu& home, std::size_t size, queue_progress progress)
      : progress_{progress}, code_{progress}, stamps_{home}, ring_{home, size}, held_{*this, size, progress} {
    held_.start();
  }

  feeder(const feeder&) = delete;
  feeder& operator=(const feeder&) = delete;
  ~feeder() { held_.stop(); }

  [[nodiscard]] hsa_queue_t* native() const noexcept { return ring_.queue().native(); }
  [[nodiscard]] bool is_broken() const noexcept { return ring_.failure() != nullptr; }
  [[nodiscard]] code_in_use& code() noexcept { return code_; }

  /// Returns the ticket, or 0 if the queue is full. `write(ticket, packet)` writes a packet's body and returns its
  /// head; it may run twice. `watch` may be null.
  template <class Write>
  [[nodiscard]] std::uint64_t try_submit_packet(Write write, const stopwatch* watch) {
    const std::uint64_t ticket = held_.next_ticket();
    if (ticket == 0) return 0;
    if (watch == nullptr && !held_.is_holding() && ring_.has_room(1)) [[likely]] {
      aql::packet& slot = ring_.next_slot();
      const std::uint32_t head = write(ticket, slot);
      if (progress_.start(ticket)) [[likely]] {
        held_.accept(handed_over_ = ticket);
        ring_.publish(slot, head);
        return ticket;
      }
    }
    return submit_draft(ticket, write, watch);
  }

  /// Holds the step that `make(ring)` returns. Returns the ticket, or 0 if the queue is full.
  template <class Make>
  [[nodiscard]] std::uint64_t try_submit_step(Make make) {
    const std::uint64_t ticket = held_.next_ticket();
    return ticket != 0 ? held_.hold(ticket, {.work = make(ring_)}) : 0;
  }

 private:
  friend held_queue<feeder, aql::packet>;

  /// How late a point may turn reached while nobody waits for one. The runtime's wait would spin meanwhile.
  static constexpr std::chrono::microseconds longest_nap{100};

  [[nodiscard]] bool may_start(std::uint64_t ticket, const aql::packet& packet) noexcept {
    return ring_.has_room(packet.completion_signal ? 2 : 1) && progress_.start(ticket);
  }

  /// For a packet that cannot be written in its slot.
  template <class Write>
  [[gnu::noinline]] std::uint64_t submit_draft(std::uint64_t ticket, Write write, const stopwatch* watch) {
    aql::packet packet;
    packet.head = write(ticket, packet);
    if (watch != nullptr) packet.completion_signal = stamps_.add(ticket, *watch);
    if (held_.is_holding() || !may_start(ticket, packet)) return held_.hold(ticket, {.draft = packet});
    held_.accept(handed_over_ = ticket);
    ring_.write(packet);
    return ticket;
  }

  // What `held_queue` asks of a device.

  void begin_serving() const noexcept { progress_.enter(); }

  /// Reports what the GPU has completed and, if it has failed, gives up the rest of what it was handed.
  void collect() noexcept {
    completed_before_ = completed_;
    const std::exception_ptr failure = ring_.failure();
    const std::uint64_t count = ring_.count_completed();
    const std::uint64_t news = count - std::exchange(packets_completed_, count);
    if (abandoned_) return;
    if (news != 0) complete(completed_ + news);
    if (!failure) return;
    progress_.fail(completed_ + 1, failure);
    std::unique_lock lock{progress_};  // whoever takes it next cannot start
    const std::uint64_t last = handed_over_;
    lock.unlock();
    ring_.queue().inactivate();
    abandoned_ = true;
    if (last > completed_) complete(last);
  }

  [[nodiscard]] handover hand_over(std::uint64_t ticket, const held_command<aql::packet>& next) noexcept {
    const bool is_idle = ticket == completed_ + 1;
    if (!next.draft) return is_idle ? handover::on_host : handover::later;
    const bool is_blank = next.draft->type() == aql::packet_type::barrier_and && !next.draft->completion_signal;
    if (is_idle && (is_blank || progress_.has_failed(ticket))) return handover::on_host;
    if (const std::lock_guard lock{progress_}; may_start(ticket, *next.draft)) {
      handed_over_ = ticket;
      ring_.write(*next.draft);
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

  [[nodiscard]] bool pause(bool is_holding) noexcept {
    if (!is_holding && completed_ != completed_before_) {
      progress_.nap_unless_awaited(completed_before_, clock::now() + longest_nap);
    }
    ring_.wait(packets_completed_);
    return true;
  }

  void interrupt() const noexcept { ring_.interrupt(); }

  // Written under the queue's lock.
  alignas(sharing_distance) queue_progress progress_;
  std::uint64_t handed_over_ = 0;  ///< The latest command that the GPU was given.
  code_in_use code_;
  // The thread's.
  alignas(sharing_distance) std::uint64_t completed_ = progress_.completed();
  std::uint64_t completed_before_ = completed_;  ///< At the look before the last.
  std::uint64_t packets_completed_ = 0;
  bool abandoned_ = false;
  timestamps stamps_;
  alignas(sharing_distance) packet_writer ring_;
  held_queue<feeder, aql::packet> held_;
};

}  // namespace hawser::detail::hsa

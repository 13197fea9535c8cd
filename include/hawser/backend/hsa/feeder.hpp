#pragma once

#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <exception>
#include <memory>
#include <mutex>
#include <thread>
#include <utility>

#include <hawser/aql/packet.hpp>
#include <hawser/backend/common/step.hpp>
#include <hawser/backend/hsa/packet_writer.hpp>
#include <hawser/backend/hsa/timestamps.hpp>
#include <hawser/base/detail/cpu.hpp>
#include <hawser/os/spin_lock.hpp>
#include <hawser/os/thread.hpp>
#include <hawser/queue/detail/slot_limit.hpp>
#include <hawser/queue/progress.hpp>
#include <hawser/sync/detail/ledger.hpp>

namespace hawser::detail::hsa {

/// Keeps one queue's packets and steps in order, and reports on them. Thread-safe.
///
/// A submitter writes its packet straight into the ring, unless something is held. A step is always held, and holds all
/// that follows it, so the GPU never waits for the host and what is held can still be cancelled. The queue's thread
/// runs a step once the GPU is idle, and then hands over the packets up to the next.
///
/// The thread waits on the GPU's signal, so a launch does not have to wake it.
class feeder {
 public:
  feeder(const gpu& home, std::size_t size, queue_progress progress)
      : size_{size}, progress_{progress}, account_{internals::state_of(progress)}, stamps_{home}, ring_{home, size} {
    thread_.start<&feeder::serve>("queue", *this);
  }

  feeder(const feeder&) = delete;
  feeder& operator=(const feeder&) = delete;

  ~feeder() {
    thread_.join([this] {
      closing_ = true;
      ring_.interrupt();
    });
  }

  [[nodiscard]] hsa_queue_t* native() const noexcept { return ring_.queue().native(); }
  [[nodiscard]] ledger& account() const noexcept { return *account_; }
  [[nodiscard]] std::uint64_t submitted() const noexcept { return submitted_.load(std::memory_order_acquire); }

  /// Returns the ticket, or 0 if the queue is full. `write(ticket, packet)` writes a packet's body and returns its
  /// head; it runs under the queue's lock, perhaps twice. `watch` may be null.
  template <class Write>
  [[nodiscard]] std::uint64_t try_submit_packet(Write write, const stopwatch* watch) {
    if (watch == nullptr) {
      const std::lock_guard lock{account_->turn()};
      const std::uint64_t ticket = next_ticket();
      if (ticket == 0) return 0;
      if (held_.empty() && ring_.has_room(1)) [[likely]] {
        aql::packet& slot = ring_.next_slot();
        const std::uint32_t head = write(ticket, slot);
        if (account_->start_in_turn(ticket)) [[likely]] {
          submitted_.store(ticket, std::memory_order_release);
          ring_.publish(slot, head);
          return ticket;
        }
      }
    }
    return try_submit_draft(write, watch);
  }

  /// The same for the step that `make(ticket, ring)` returns.
  template <class Make>
  [[nodiscard]] std::uint64_t try_submit_step(Make make) {
    std::unique_lock lock{account_->turn()};
    const std::uint64_t ticket = next_ticket();
    if (ticket != 0) hold(lock, ticket, {.packet = {}, .on_host = make(ticket, ring_)});
    return ticket;
  }

 private:
  /// How late a point may turn reached while nobody waits for one. The runtime's wait would spin meanwhile.
  static constexpr std::chrono::microseconds nap{100};

  struct held_command {
    /// Whether it does nothing but keep its place.
    [[nodiscard]] bool is_blank() const noexcept {
      return packet.type() == aql::packet_type::barrier_and && !packet.completion_signal;
    }

    aql::packet packet;
    std::unique_ptr<step> on_host;
  };

  [[nodiscard]] std::uint64_t next_ticket() noexcept {
    const std::uint64_t ticket = submitted_.load(std::memory_order_relaxed) + 1;
    return limit_.admits(ticket, size_, [this] { return progress_.completed(); }) ? ticket : 0;
  }

  [[nodiscard]] bool may_start(std::uint64_t ticket, const aql::packet& packet) noexcept {
    return ring_.has_room(packet.completion_signal ? 2 : 1) && account_->start_in_turn(ticket);
  }

  /// For a packet that cannot be written in its slot.
  template <class Write>
  [[gnu::noinline]] std::uint64_t try_submit_draft(Write write, const stopwatch* watch) {
    std::unique_lock lock{account_->turn()};
    const std::uint64_t ticket = next_ticket();
    if (ticket == 0) return 0;
    aql::packet packet;
    packet.head = write(ticket, packet);
    if (watch != nullptr) packet.completion_signal = stamps_.add(ticket, *watch);
    if (held_.empty() && may_start(ticket, packet)) {
      submitted_.store(ticket, std::memory_order_release);
      ring_.write(packet);
    } else {
      hold(lock, ticket, {.packet = packet, .on_host = nullptr});
    }
    return ticket;
  }

  void hold(std::unique_lock<spin_lock>& lock, std::uint64_t ticket, held_command command) {
    held_.push_back(std::move(command));
    submitted_.store(ticket, std::memory_order_release);
    if (held_.size() != 1) return;
    lock.unlock();
    account_->line().note_awaited(ticket);
    ring_.interrupt();
  }

  void serve() noexcept {
    progress_.enter();
    while (!closing_) {
      const std::uint64_t before = completed_;
      collect();
      const auto [ticket, next] = hand_over();
      if (next != nullptr && ticket == completed_ + 1) {
        run(ticket, *next);
        continue;
      }
      if (next == nullptr && completed_ != before) account_->line().nap_unless_awaited(before, clock::now() + nap);
      ring_.wait(packets_completed_);
    }
    progress_.leave();
  }

  /// Reports what the GPU has completed and, if it has failed, gives up the rest of what it was handed.
  void collect() noexcept {
    const std::exception_ptr failure = ring_.failure();
    const std::uint64_t count = ring_.count_completed();
    const std::uint64_t news = count - std::exchange(packets_completed_, count);
    if (abandoned_) return;
    if (news != 0) complete(completed_ + news);
    if (!failure) return;

    progress_.fail(completed_ + 1, failure);
    std::unique_lock lock{account_->turn()};  // whoever takes it next cannot start
    const std::uint64_t handed_over = submitted() - held_.size();
    lock.unlock();
    ring_.queue().inactivate();
    abandoned_ = true;
    if (handed_over > completed_) complete(handed_over);
  }

  /// Writes held packets into the ring, and returns the command that it stopped at, if any, with its ticket.
  std::pair<std::uint64_t, held_command*> hand_over() noexcept {
    const std::lock_guard lock{account_->turn()};
    for (; !held_.empty(); held_.pop_front()) {
      const std::uint64_t ticket = submitted() - held_.size() + 1;
      held_command& next = held_.front();
      if (next.on_host || (next.is_blank() && ticket == completed_ + 1) || !may_start(ticket, next.packet))
        return {ticket, &next};
      ring_.write(next.packet);
    }
    return {0, nullptr};
  }

  /// For the first command that is held, once all before it have completed. It stays in the list meanwhile.
  void run(std::uint64_t ticket, held_command& next) noexcept {
    if (next.on_host) {
      next.on_host->perform(progress_, ticket);
      next.on_host.reset();
      collect();
    } else if (next.is_blank()) {
      static_cast<void>(progress_.start(ticket));
    } else if (ticket <= account_->line().bound()) {
      return std::this_thread::yield();  // the read index lags behind the completions
    }
    {
      const std::lock_guard lock{account_->turn()};
      held_.pop_front();
    }
    complete(ticket);
  }

  void complete(std::uint64_t ticket) noexcept {
    stamps_.deliver(ticket);
    progress_.complete(completed_ = ticket);
  }

  // The submitters'.
  alignas(sharing_distance) std::atomic<std::uint64_t> submitted_{0};
  slot_limit limit_;
  std::size_t size_;
  queue_progress progress_;
  ledger* account_;
  std::deque<held_command> held_;

  // The thread's.
  alignas(sharing_distance) std::uint64_t completed_ = 0;
  std::uint64_t packets_completed_ = 0;
  bool abandoned_ = false;
  std::atomic<bool> closing_{false};
  timestamps stamps_;

  alignas(sharing_distance) packet_writer ring_;
  service_thread thread_;
};

}  // namespace hawser::detail::hsa

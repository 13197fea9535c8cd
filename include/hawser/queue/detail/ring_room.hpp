#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include <hawser/base/detail/fifo.hpp>
#include <hawser/sync/detail/ledger.hpp>

namespace hawser::detail {

/// Counts a queue's unfinished commands against its size, for the holder of its lock.
///
/// The waits that Hawser adds take places in the stream, but do not count. So the stream has a larger `capacity`.
class ring_room {
 public:
  ring_room(const ledger& queue, std::size_t size, std::size_t capacity) noexcept
      : queue_{&queue}, size_{size}, capacity_{capacity} {}

  /// Whether a command is known to fit if it gets that ticket, with no added wait before it.
  [[nodiscard]] bool admits(std::uint64_t ticket) const noexcept { return ticket <= last_; }

  /// Whether a command fits after that many added waits. It seldom reads the counter that the worker writes.
  [[nodiscard, gnu::noinline]] bool fits(std::size_t waits = 0) noexcept {
    const std::uint64_t ticket = queue_->submitted() + 1;
    if (admits(ticket) && ticket + waits <= completed_ + capacity_) return true;
    completed_ = queue_->completed();
    while (!waits_.empty() && waits_.front() <= completed_) waits_.pop_front();
    update();
    return admits(ticket) && ticket + waits <= completed_ + capacity_;
  }

  /// Whether an added wait with that ticket fits, as of the latest count.
  [[nodiscard]] bool admits_wait(std::uint64_t ticket) const noexcept { return ticket <= completed_ + capacity_; }
  [[nodiscard]] std::size_t capacity() const noexcept { return capacity_; }

  /// How many commands had completed at the latest count.
  [[nodiscard]] std::uint64_t completed() const noexcept { return completed_; }

  void add_wait(std::uint64_t ticket) {
    waits_.push_back(ticket);
    update();
  }

 private:
  void update() noexcept { last_ = completed_ + std::min(size_ + waits_.size(), capacity_); }

  std::uint64_t last_ = 0;
  std::uint64_t completed_ = 0;
  const ledger* queue_;
  std::size_t size_;
  std::size_t capacity_;
  fifo<std::uint64_t> waits_;  ///< The tickets of the added ones that may be unfinished.
};

}  // namespace hawser::detail

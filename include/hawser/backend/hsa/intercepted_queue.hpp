#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <exception>
#include <functional>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include <hawser/aql/detail/handler_chain.hpp>
#include <hawser/aql/handler.hpp>
#include <hawser/aql/packet.hpp>
#include <hawser/backend/hsa/counter_table.hpp>
#include <hawser/backend/hsa/signal.hpp>
#include <hawser/base/error.hpp>
#include <hawser/os/nap.hpp>

namespace hawser::detail::hsa {

/// Keeps an intercept queue's hidden ring from overflowing, which before ROCm 6 aborts or reorders packets.
///
/// The ring's read index is out of reach, so a barrier that waits for nothing follows each quarter of a ring of
/// packets.
class overflow_guard {
 public:
  explicit overflow_guard(std::size_t ring_size) : size_{ring_size} {}

  /// Waits until there is room for the packets, and may add a barrier to them.
  void admit(std::vector<aql::packet>& packets) {
    if (packets.size() > size_ / 2) {
      throw_error(errc::not_supported, "aql: this runtime takes up to ", size_ / 2, " packets for one, not ",
                  packets.size());
    }
    poll_until([&] { return written_ + packets.size() + slack <= taken() + size_; });
    written_ += packets.size();
    if (written_ - (barriers_.empty() ? taken_ : barriers_.back()) < size_ / 4) return;
    const aql::header passing{aql::packet_type::barrier_and, false, aql::fence_scope::none, aql::fence_scope::none};
    packets.emplace_back(aql::barrier_and_packet{.header = passing.bits(), .completion_signal = countdown_.handle()});
    barriers_.push_back(++written_);
  }

 private:
  /// For that barrier, the slot that the runtime keeps free, and a read index that lags.
  static constexpr std::size_t slack = 4;

  std::uint64_t taken() noexcept {
    for (const std::int64_t value = countdown_.load(); counted_ > value; --counted_) {
      taken_ = barriers_.front();
      barriers_.pop_front();
    }
    return taken_;
  }

  std::size_t size_;
  std::uint64_t written_ = 0;
  std::uint64_t taken_ = 0;
  std::deque<std::uint64_t> barriers_;  ///< How many packets had been written with each that is still to come.
  std::int64_t counted_ = std::int64_t{1} << 62;
  signal countdown_{counted_};
};

/// The handlers of one of the runtime's intercept queues, which calls `rewrite` on one thread at a time.
class intercepted_queue {
 public:
  using writer = void (*)(const void* packets, std::uint64_t count);

  intercepted_queue(std::vector<aql::handler> handlers, std::function<void(std::exception_ptr)> on_error)
      : on_error_{std::move(on_error)} {
    for (aql::handler& each : handlers) {
      if (!each) throw_error(errc::invalid_argument, "hsa::intercept_queues: a handler is empty");
      chain_.add(std::move(each));
    }
  }

  void guard_against_overflow(std::size_t ring_size) { guard_.emplace(ring_size); }

  /// The writer is called once, since a second call can reorder packets.
  static void rewrite(const void* packets, std::uint64_t count, std::uint64_t id, void* data, writer write) noexcept {
    auto& self = *static_cast<intercepted_queue*>(data);
    const std::span inputs{static_cast<const aql::packet*>(packets), count};
    try {
      self.output_.clear();
      for (const aql::packet& each : inputs) {
        const std::span<const aql::packet> rewritten = self.chain_.rewrite(each, id);
        self.output_.insert(self.output_.end(), rewritten.begin(), rewritten.end());
      }
      if (self.guard_) self.guard_->admit(self.output_);
    } catch (...) {
      report(self.on_error_, std::current_exception());
      for (const aql::packet& each : inputs) {
        if (each.completion_signal) counter_table::get().fail(each.completion_signal);
      }
      return;
    }
    if (!self.output_.empty()) write(self.output_.data(), self.output_.size());
  }

 private:
  handler_chain chain_;
  std::function<void(std::exception_ptr)> on_error_;
  std::vector<aql::packet> output_;
  std::optional<overflow_guard> guard_;
};

}  // namespace hawser::detail::hsa

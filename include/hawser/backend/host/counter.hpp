#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <memory>
#include <optional>
#include <utility>

#include <hawser/aql/packet.hpp>
#include <hawser/base/detail/address.hpp>
#include <hawser/sync/detail/blocking.hpp>
#include <hawser/sync/detail/timeline.hpp>

namespace hawser::detail::host {

/// The host's `counting_signal`. Its value may move either way, so waiters watch a timeline that counts the changes:
/// they take `next_change()`, then test the value, then block on that point.
class counter {
 public:
  counter(std::shared_ptr<const void> device, std::int64_t initial) : device_{std::move(device)}, value_{initial} {}

  [[nodiscard]] aql::signal_handle handle() const noexcept { return {address_of(this)}; }
  [[nodiscard]] static counter& from(aql::signal_handle signal) noexcept { return *pointer_at<counter>(signal.handle); }

  /// Marks the packet that would have completed the signal as failed.
  static void fail(aql::signal_handle signal) noexcept { from(signal).exchange(-1); }

  [[nodiscard]] std::int64_t load() const noexcept { return value_.load(); }
  [[nodiscard]] point_view next_change() const noexcept { return {changes_.get(), changes_->counter().load() + 1}; }

  std::int64_t exchange(std::int64_t value) noexcept {
    return change([&] { return value_.exchange(value); });
  }
  void add(std::int64_t operand) noexcept {
    change([&] { return value_.fetch_add(operand); });
  }
  void subtract(std::int64_t operand) noexcept {
    change([&] { return value_.fetch_sub(operand); });
  }
  void bit_and(std::int64_t operand) noexcept {
    change([&] { return value_.fetch_and(operand); });
  }
  void bit_or(std::int64_t operand) noexcept {
    change([&] { return value_.fetch_or(operand); });
  }
  void bit_xor(std::int64_t operand) noexcept {
    change([&] { return value_.fetch_xor(operand); });
  }

  std::int64_t compare_exchange(std::int64_t expected, std::int64_t desired) noexcept {
    return change([&] { return value_.compare_exchange_strong(expected, desired), expected; });
  }

  [[nodiscard]] std::optional<std::int64_t> wait(aql::condition test, std::int64_t operand, deadline limit) const {
    for (;;) {
      const point_view change = next_change();
      if (const std::int64_t seen = load(); meets(seen, test, operand)) return seen;
      if (limit != never && clock::now() >= limit) return std::nullopt;
      block_until(std::array{change}, [change] { return change.passed(); }, limit);
    }
  }

 private:
  /// A waiter that sees the new value may destroy this object at once, so the timeline is held apart from it.
  template <class Change>
  std::int64_t change(Change apply) noexcept {
    const timeline_ptr changes = changes_;
    const std::int64_t old = apply();
    changes->increment();
    return old;
  }

  std::shared_ptr<const void> device_;
  timeline_ptr changes_ = timeline::make();
  std::atomic<std::int64_t> value_;
};

}  // namespace hawser::detail::host

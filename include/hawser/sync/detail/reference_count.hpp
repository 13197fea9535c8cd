#pragma once

#include <atomic>
#include <cstdint>
#include <utility>

#include <hawser/os/nap.hpp>
#include <hawser/os/thread_bias.hpp>

namespace hawser::detail {

/// A count of references, one of whose holders may be an *issuer* that hands out further ones. Thread-safe, but the
/// issuer's members are for one thread at a time.
///
/// The issuer pays for references in bulk, and those that its thread drops go back to it. So a point that is made and
/// dropped by a queue's submitter costs no locked instruction.
class reference_count {
 public:
  void add(std::uint64_t count) noexcept { paid_.fetch_add(count, std::memory_order_relaxed); }

  /// Returns whether it was the last.
  [[nodiscard]] bool drop_one() noexcept {
    thread_bias::mark* const inside = issuer_.try_enter(1);
    if (inside == nullptr) return paid_.fetch_sub(1, std::memory_order_acq_rel) == 1;
    returned_.store(returned_.load(std::memory_order_relaxed) + 1, std::memory_order_relaxed);
    inside->store(0, std::memory_order_release);
    return false;
  }

  /// For the issuer, or if there is none: how many references exist, or more.
  [[nodiscard]] std::uint64_t count() const noexcept {
    const std::uint64_t returned = returned_.load(std::memory_order_relaxed);
    return paid_.load(std::memory_order_acquire) - spare_ - returned;
  }

  /// For the issuer: makes a reference.
  void issue() noexcept {
    if (spare_ == 0) [[unlikely]]
      restock();
    --spare_;
  }

  /// For the issuer, before it drops its own reference.
  [[gnu::cold]] void stop_issuing() noexcept {
    poll_in_bursts([this] { return issuer_.try_evict(); });
    paid_.fetch_sub(std::exchange(spare_, 0) + returned_.exchange(0, std::memory_order_relaxed),
                    std::memory_order_acq_rel);
  }

 private:
  /// It also moves the bias to the calling thread.
  [[gnu::noinline]] void restock() noexcept {
    constexpr std::uint64_t bulk = 1U << 16U;
    stop_issuing();
    add(spare_ = bulk);
    if (thread_bias::mark* const inside = issuer_.grant(1)) inside->store(0, std::memory_order_release);
  }

  std::uint64_t spare_ = 0;                 ///< Paid for, and not yet issued.
  std::atomic<std::uint64_t> returned_{0};  ///< Dropped, and still paid for.
  std::atomic<std::uint64_t> paid_{0};
  thread_bias issuer_;
};

}  // namespace hawser::detail

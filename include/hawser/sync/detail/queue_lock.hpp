#pragma once

#include <cstdint>

#include <hawser/os/biased_lock.hpp>

namespace hawser::detail {

/// A queue's spin lock, which also stands in for the locks of the access records that only this queue has lately used.
///
/// A submitter takes it *noting*, finds that a record is the queue's own, updates that, and calls `stop_noting`.
/// Whoever else needs the record takes it from the queue and then calls `await_notes`. One of the two then sees the
/// other. Nothing blocks while noting.
class queue_lock {
 public:
  [[nodiscard, gnu::noinline]] bool try_lock() noexcept { return lock_.try_lock(); }
  [[gnu::noinline]] void lock() noexcept { lock_.lock(); }
  void unlock() noexcept { lock_.unlock(); }

  [[gnu::always_inline]] void lock_noting() noexcept { lock_.lock(noting); }
  void stop_noting() noexcept { lock_.set_phase(biased_lock::held); }

  /// Acquires what submitters have noted.
  void await_notes() noexcept { lock_.wait_out(noting); }

 private:
  static constexpr std::uint8_t noting = 2;

  biased_lock lock_;
};

}  // namespace hawser::detail

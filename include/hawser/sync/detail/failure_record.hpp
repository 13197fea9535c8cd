#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <mutex>
#include <utility>

#include <hawser/base/error.hpp>
#include <hawser/sync/detail/counter.hpp>
#include <hawser/sync/wait_status.hpp>

namespace hawser::detail {

/// Which targets of a rising value have failed, and why. Thread-safe.
///
/// A failure has a bound. Targets above it have failed whatever the value does later, and targets up to it are reached
/// as usual. So a cancelled queue fails what has not started, lets the running command finish, and goes on
/// counting the commands that it throws away.
///
/// The flag is sequentially consistent, as the value must be. A reader loads the value and then the flag; `add` sets
/// the flag and then reads the bound. A target that anybody saw as reached is therefore never above the bound.
class failure_record {
 public:
  struct failure {
    std::uint64_t bound = unreachable;
    std::uint64_t shows_at = 0;  ///< Targets stay pending until the value gets to them or to this.
    wait_status status = wait_status::failed;
    std::exception_ptr error;
  };

  [[nodiscard]] bool any() const noexcept { return any_.load(); }

  /// The highest target that has not failed.
  [[nodiscard]] std::uint64_t bound() const noexcept { return any() ? lowest_bound() : unreachable; }

  /// Null unless `target` has failed. Only the bound of the result ever changes.
  [[nodiscard]] const failure* of(std::uint64_t target) const noexcept { return any() ? find(target) : nullptr; }

  /// Fails every target that has not failed yet and is above both `spared` and `*reached`, and returns that bound. The
  /// failure shows once the value gets to `*running`. Either pointer may be null.
  [[gnu::cold]] std::uint64_t add(std::uint64_t spared, const std::atomic<std::uint64_t>* reached,
                                  const std::atomic<std::uint64_t>* running, std::exception_ptr error) noexcept {
    const std::lock_guard lock{mutex_};
    any_.store(true);
    const std::uint64_t bound = reached != nullptr ? std::max(spared, reached->load()) : spared;
    if (count_ != 0 && bound >= failures_[count_ - 1].bound) return bound;
    if (count_ != failures_.size()) {
      failure& added = failures_[count_++];
      if (running != nullptr) added.shows_at = running == reached ? bound : std::max(bound, running->load());
      if (has_code(error, errc::peer_lost)) added.status = wait_status::peer_lost;
      added.error = std::move(error);
    }
    failures_[count_ - 1].bound = bound;
    return bound;
  }

 private:
  [[gnu::noinline]] const failure* find(std::uint64_t target) const noexcept {
    const std::lock_guard lock{mutex_};
    for (const failure& recorded : failures_) {
      if (target > recorded.bound) return &recorded;
    }
    return nullptr;
  }

  [[gnu::noinline]] std::uint64_t lowest_bound() const noexcept {
    const std::lock_guard lock{mutex_};
    return std::min(failures_[0].bound, failures_[1].bound);
  }

  std::atomic<bool> any_{false};
  mutable std::mutex mutex_;
  /// A cancellation, and then the failure of a command that had started. Any further one shares the second's error.
  std::array<failure, 2> failures_;
  std::size_t count_ = 0;
};

}  // namespace hawser::detail

#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <mutex>
#include <system_error>
#include <utility>

#include <hawser/base/error.hpp>
#include <hawser/sync/detail/counter.hpp>
#include <hawser/sync/wait_status.hpp>

namespace hawser::detail {

/// Which targets of a rising value have failed, and why. Thread-safe.
///
/// A failure has a bound. Targets above it have failed whatever the value does later, and targets up to it are reached
/// as usual. So a cancelled queue fails what has not started at once, lets the running command finish, and goes on
/// counting the commands that it throws away.
///
/// The flag is sequentially consistent, as the value must be. A reader loads the value and then the flag; `add` sets
/// the flag and then reads the bound. A target that anybody saw as reached is therefore never above the bound.
class failure_record {
 public:
  struct failure {
    std::uint64_t bound = unreachable;
    wait_status status = wait_status::failed;
    std::exception_ptr error;
  };

  [[nodiscard]] bool any() const noexcept { return any_.load(); }

  /// The highest target that has not failed.
  [[nodiscard]] std::uint64_t bound() const noexcept { return any() ? lowest_bound() : unreachable; }

  /// Null unless `target` has failed. The status and the error of the result never change.
  [[nodiscard]] const failure* of(std::uint64_t target) const noexcept { return any() ? find(target) : nullptr; }

  /// Fails every target that has not failed yet and is above both `spared` and `*reached`, and returns that bound.
  /// `reached` may be null.
  [[gnu::noinline]] std::uint64_t add(std::uint64_t spared, const std::atomic<std::uint64_t>* reached,
                                      std::exception_ptr error) noexcept {
    const std::lock_guard lock{mutex_};
    any_.store(true);
    const std::uint64_t bound = reached != nullptr ? std::max(spared, reached->load()) : spared;
    if (count_ == 0 || bound < failures_[count_ - 1].bound) {
      if (count_ != failures_.size()) failures_[count_++] = {.status = status_for(error), .error = std::move(error)};
      failures_[count_ - 1].bound = bound;
    }
    return bound;
  }

 private:
  static wait_status status_for(const std::exception_ptr& error) noexcept {
    try {
      std::rethrow_exception(error);
    } catch (const std::system_error& cause) {
      return cause.code() == errc::peer_lost ? wait_status::peer_lost : wait_status::failed;
    } catch (...) {
      return wait_status::failed;
    }
  }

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

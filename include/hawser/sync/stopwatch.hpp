#pragma once

#include <chrono>
#include <concepts>
#include <memory>
#include <mutex>
#include <optional>
#include <utility>

#include <hawser/base/detail/internals.hpp>
#include <hawser/os/spin_lock.hpp>

namespace hawser {

/// When a command ran. A device's times are converted to this clock.
struct time_span {
  std::chrono::steady_clock::time_point start;  ///< When it began.
  std::chrono::steady_clock::time_point end;    ///< When it ended.

  /// The time from start to end.
  [[nodiscard]] std::chrono::nanoseconds elapsed() const noexcept { return end - start; }

  friend bool operator==(const time_span&, const time_span&) = default;
};

/// Takes the times of a command, as in `q.timed(watch).launch(...)`. Copies share it. Thread-safe, and never empty.
class stopwatch {
 public:
  stopwatch() = default;

  /// Makes another handle to the same object. Moving copies too, so there is no empty state.
  stopwatch(const stopwatch&) = default;

  /// Makes this a handle to the other's object.
  stopwatch& operator=(const stopwatch&) = default;
  ~stopwatch() = default;

  /// The times of the latest command that ran to its end, which are here before its point is reached. Does not wait.
  [[nodiscard]] std::optional<time_span> reading() const noexcept {
    const std::lock_guard lock{state_->lock};
    return state_->latest;
  }

  /// For backends: stores a command's times.
  void record(time_span times) const noexcept {
    for (state* each = state_.get(); each != nullptr;) {
      const std::lock_guard lock{each->lock};
      each->latest = times;
      each = each->also.get();
    }
  }

  /// For backends: records how long the calling thread spends in `work()`, unless that throws.
  void time(std::invocable auto&& work) const {
    const std::chrono::steady_clock::time_point start = std::chrono::steady_clock::now();
    work();
    record({.start = start, .end = std::chrono::steady_clock::now()});
  }

 private:
  friend detail::internals;

  struct state {
    detail::spin_lock lock;
    std::optional<time_span> latest;
    std::shared_ptr<state> also;  ///< The stopwatch that a monitor has replaced by this one.
  };

  explicit stopwatch(std::shared_ptr<state> taken) noexcept : state_{std::move(taken)} {}

  std::shared_ptr<state> state_ = std::make_shared<state>();
};

}  // namespace hawser

#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <exception>

#include <hawser/backend/host/job.hpp>
#include <hawser/base/detail/address.hpp>
#include <hawser/os/float_mode.hpp>
#include <hawser/os/thread.hpp>
#include <hawser/queue/progress.hpp>

namespace hawser::detail::host {

/// A borrowed function of a half-open range of items.
class loop_body {
 public:
  template <class Body>
  loop_body(const Body& body, std::uint64_t variant) noexcept
      : body_{&body}, run_{&run<Body>}, identity_{address_of(run_) + variant} {}

  void operator()(std::size_t begin, std::size_t end) const { run_(body_, begin, end); }

  /// Equal for all bodies of one type and variant.
  [[nodiscard]] std::uint64_t identity() const noexcept { return identity_; }

 private:
  template <class Body>
  static void run(const void* body, std::size_t begin, std::size_t end) {
    (*static_cast<const Body*>(body))(begin, end);
  }

  const void* body_;
  void (*run_)(const void*, std::size_t, std::size_t);
  std::uint64_t identity_;
};

/// What a thread must take on in order to run a queue's kernels.
struct queue_identity {
  queue_progress progress;
  float_mode mode;
};

/// One loop that several threads work through. Each claims a share of what is left, so claims start large, to keep
/// memory streaming, and end small, so that the threads finish together.
class shared_loop final : public job {
 public:
  /// A thread looks for another's failure after every `stride` items at most.
  shared_loop(const queue_identity& queue, loop_body body, std::size_t begin, std::size_t end, unsigned threads,
              std::size_t stride) noexcept
      : queue_{&queue}, body_{body}, end_{end}, shares_{std::size_t{2} * threads}, next_{begin} {
    constexpr std::size_t finest_split = 32;
    constexpr std::size_t whole_lines = 64;
    step_ = divide_up(end - begin, shares_ * finest_split);
    if (step_ > whole_lines) step_ = round_up(step_, whole_lines);
    stride_ = stride == SIZE_MAX ? stride : std::min(stride, step_);
  }

  /// Runs items until none is left or one has thrown, and returns how many.
  std::size_t take_part() {
    std::size_t done = 0;
    std::size_t begin = next_.load(std::memory_order_relaxed);
    while (begin < end_) {
      const std::size_t count = std::min(end_ - begin, round_up(divide_up(end_ - begin, shares_), step_));
      if (!next_.compare_exchange_weak(begin, begin + count, std::memory_order_relaxed)) continue;
      run(begin, begin + count);
      done += count;
      begin = next_.load(std::memory_order_relaxed);
    }
    return done;
  }

  /// For after the job has been withdrawn, which orders the helpers' writes.
  void rethrow() const {
    if (error_) std::rethrow_exception(error_);
  }

 private:
  sequel serve() override {
    queue_->progress.enter_as_helper();
    queue_->mode.apply();
    take_part();
    queue_progress::leave_as_helper();
    return sequel::linger;
  }

  void run(std::size_t begin, std::size_t end) {
    try {
      for (std::size_t count = 0; begin != end && !failed_.load(std::memory_order_relaxed); begin += count) {
        count = std::min(stride_, end - begin);
        body_(begin, begin + count);
      }
    } catch (...) {
      next_.store(end_, std::memory_order_relaxed);
      if (!failed_.exchange(true, std::memory_order_relaxed)) error_ = failure_of_command();
      if (is_thread_ending()) throw;
    }
  }

  const queue_identity* queue_;
  loop_body body_;
  std::size_t end_;
  std::size_t shares_;
  std::size_t step_;
  std::size_t stride_;
  std::atomic<std::size_t> next_;
  std::atomic<bool> failed_{false};
  std::exception_ptr error_;
};

}  // namespace hawser::detail::host

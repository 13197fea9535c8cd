#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <exception>

#include <hawser/backend/host/job.hpp>
#include <hawser/backend/host/worker_pool.hpp>
#include <hawser/base/detail/address.hpp>
#include <hawser/base/detail/deadline.hpp>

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

/// One loop that several threads work through. Each claims a share of what is left, so claims start large, to keep
/// memory streaming, and end small, so that the threads finish together.
class shared_loop final : public job {
 public:
  shared_loop(loop_body body, std::size_t begin, std::size_t end, unsigned threads) noexcept
      : body_{body}, end_{end}, shares_{std::size_t{2} * threads}, next_{begin} {
    constexpr std::size_t finest_split = 32;
    constexpr std::size_t whole_lines = 64;
    step_ = divide_up(end - begin, shares_ * finest_split);
    if (step_ > whole_lines) step_ = round_up(step_, whole_lines);
  }

  /// Runs items until none is left or one has thrown, and returns how many.
  std::size_t take_part() noexcept {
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
  sequel serve() noexcept override {
    take_part();
    return sequel::linger;
  }

  void run(std::size_t begin, std::size_t end) noexcept {
    try {
      body_(begin, end);
    } catch (...) {
      next_.store(end_, std::memory_order_relaxed);
      if (!failed_.exchange(true, std::memory_order_relaxed)) error_ = std::current_exception();
    }
  }

  loop_body body_;
  std::size_t end_;
  std::size_t shares_;
  std::size_t step_;
  std::atomic<std::size_t> next_;
  std::atomic<bool> failed_{false};
  std::exception_ptr error_;
};

/// Runs one ring's loops, on all CPUs when they take long enough to pay for it. Used by one thread at a time.
///
/// A count alone cannot tell that: eight items may be eight tiles of an image. So loops are timed. As reading the clock
/// would double the cost of a tiny one, a kind of loop that proved quick is trusted for a while.
class team {
 public:
  explicit team(worker_pool& workers) noexcept : workers_{&workers} {}

  /// Calls `body(begin, end)` on disjoint ranges that cover [0, count), and throws the first thing that it throws.
  /// `variant` tells apart bodies of one type whose items differ in cost.
  template <class Body>
  void run(std::size_t count, const Body& body, std::uint64_t variant = 0) {
    const loop_body erased{body, variant};
    record& known = records_[static_cast<std::size_t>(erased.identity()) % records_.size()];
    if (known.identity == erased.identity() && count <= known.quick_count && known.trust != 0) {
      --known.trust;
      erased(0, count);
    } else if (count != 0) {
      run_timed(count, erased, known);
    }
  }

  /// Runs a loop that is known to be long on all threads, without timing it.
  template <class Body>
  void share(std::size_t count, const Body& body) {
    run_shared(loop_body{body, 0}, 0, count, [](std::size_t /*done*/) {});
  }

  /// A loop of this many items, or terms, is long whatever they do.
  static constexpr std::size_t always_shared = std::size_t{1} << 18;

 private:
  struct record {
    std::uint64_t identity = 0;
    std::size_t quick_count = 0;  ///< How many items ran in the time that sharing would cost.
    unsigned trust = 0;           ///< How many more loops may go untimed.
  };

  static constexpr std::chrono::duration<double> worth_sharing = std::chrono::microseconds{40};
  static constexpr std::size_t sample_fraction = 16;
  static constexpr unsigned full_trust = 63;

  [[gnu::noinline]] void run_timed(std::size_t count, loop_body body, record& known) {
    const deadline start = clock::now();
    const auto learn = [&](std::size_t done) {
      const double quick = static_cast<double>(done) * (worth_sharing / (clock::now() - start + clock::duration{1}));
      known = {.identity = body.identity(),
               .quick_count = static_cast<std::size_t>(std::min(quick, double{always_shared - 1})),
               .trust = full_trust};
    };
    std::size_t done = 0;
    if (known.identity != body.identity() && count < always_shared) {
      done = divide_up(count, sample_fraction);
      body(0, done);
      learn(done);
    }
    if (done == count) return;
    if (known.identity != body.identity() || count > known.quick_count) return run_shared(body, done, count, learn);
    body(done, count);
    learn(count);
  }

  /// Runs the items from `done` on, and tells `learn` how many this thread has run by the end of its part.
  template <class Learn>
  void run_shared(loop_body body, std::size_t done, std::size_t count, Learn learn) {
    const unsigned helpers = count - done < 2 ? 0 : workers_->helpers();
    if (helpers == 0) {
      body(done, count);
      return learn(count);
    }
    shared_loop loop{body, done, count, helpers + 1};
    workers_->post(loop, static_cast<unsigned>(std::min<std::size_t>(helpers, count - done - 1)));
    learn(done + loop.take_part());
    workers_->withdraw(loop);
    loop.rethrow();
  }

  worker_pool* workers_;
  std::array<record, 31> records_{};
};

}  // namespace hawser::detail::host

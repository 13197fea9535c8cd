#pragma once

#include <algorithm>
#include <array>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <utility>

#include <hawser/backend/host/helper_pool.hpp>
#include <hawser/backend/host/shared_loop.hpp>
#include <hawser/base/detail/address.hpp>
#include <hawser/base/detail/at_exit.hpp>
#include <hawser/base/detail/deadline.hpp>

namespace hawser::detail::host {

/// Runs one ring's loops, on all CPUs when they take long enough to pay for it. Used by one thread at a time.
///
/// A count alone cannot tell that: eight items may be eight tiles of an image. So loops are timed. As reading the exact
/// clock would double the cost of a tiny one, a kind of loop that proved quick is trusted for a while, or until the
/// coarse clock has moved.
class team {
 public:
  /// Its loops run in the floating-point mode of the calling thread.
  team(helper_pool& helpers, queue_progress queue) noexcept
      : helpers_{&helpers}, queue_{.progress = queue, .mode = {}} {}

  [[nodiscard]] const float_mode& mode() const noexcept { return queue_.mode; }

  /// Calls `body(begin, end)` on disjoint ranges that cover [0, count), and throws the first thing that it throws.
  /// `variant` tells apart bodies of one type whose items differ in cost.
  template <class Body>
  void run(std::size_t count, const Body& body, std::uint64_t variant = 0) {
    const loop_body erased{body, variant};
    record& known = records_[static_cast<std::size_t>(erased.identity()) % records_.size()];
    if (known.identity == erased.identity() && count <= known.quick_count && known.trust != 0) {
      erased(0, count);
      const std::int64_t now = coarse_time();
      known.trust = std::exchange(tick_, now) == now ? known.trust - 1 : 0;
    } else if (count != 0) {
      run_timed(count, erased, known);
    }
  }

  /// Runs a loop that is known to be long on all threads, without timing it.
  template <class Body>
  void share(std::size_t count, const Body& body) {
    constexpr bool may_throw = !std::is_nothrow_invocable_v<const Body&, std::size_t, std::size_t>;
    run_shared(loop_body{body, 0}, 0, count, may_throw ? longest_stride : SIZE_MAX, nullptr);
  }

  /// A loop of this many items, or terms, is long whatever they do.
  static constexpr std::size_t always_shared = std::size_t{1} << 18;

 private:
  struct record {
    /// Notes that one thread has run `done` items since `start`.
    void learn(std::size_t done, deadline start) noexcept {
      const clock::duration taken = clock::now() - start + clock::duration{1};
      const double quick = static_cast<double>(done) * (worth_sharing / taken);
      quick_count = static_cast<std::size_t>(std::min(quick, double{always_shared - 1}));
    }

    std::uint64_t identity = 0;
    std::size_t quick_count = 0;  ///< How many items ran in the time that sharing would cost.
    unsigned trust = 0;           ///< How many more loops may go untimed.
  };

  static constexpr std::chrono::duration<double> worth_sharing = std::chrono::microseconds{40};
  static constexpr std::size_t sample_fraction = 16;
  static constexpr unsigned full_trust = 63;
  static constexpr std::size_t longest_stride = std::size_t{1} << 14;

  /// Runs parts that double in size for as long as the whole promises to be quick, and shares the rest.
  [[gnu::noinline]] void run_timed(std::size_t count, loop_body body, record& known) {
    if (known.identity != body.identity()) known = {.identity = body.identity(), .quick_count = always_shared - 1};
    known.trust = 0;
    const deadline start = clock::now();
    std::size_t done = 0;
    while (done != count && count <= known.quick_count) {
      const std::size_t next = std::min(count, done == 0 ? divide_up(count, sample_fraction) : 2 * done);
      body(done, next);
      known.learn(done = next, start);
    }
    if (done != count) return run_shared(body, done, count, longest_stride, &known);
    known.trust = full_trust;
    tick_ = coarse_time();
  }

  /// Runs the items from `done` on. `learner`, unless it is null, is told how fast this thread's part went.
  [[gnu::noinline]] void run_shared(loop_body body, std::size_t done, std::size_t count, std::size_t stride,
                                    record* learner) {
    const auto helpers =
        static_cast<unsigned>(count - done < 2 ? 0 : std::min<std::size_t>(helpers_->hire(), count - done - 1));
    shared_loop loop{queue_, body, done, count, helpers + 1, stride};
    if (helpers != 0) helpers_->post(loop, helpers);
    {
      const at_exit withdraw{[&] {
        if (helpers != 0) helpers_->withdraw(loop);
      }};
      const deadline start = clock::now();
      const std::size_t own = loop.take_part();
      if (learner != nullptr && own != 0) learner->learn(own, start);
    }
    loop.rethrow();
  }

  helper_pool* helpers_;
  queue_identity queue_;
  std::int64_t tick_ = 0;  ///< The coarse time at the end of the latest quick loop.
  std::array<record, 31> records_{};
};

}  // namespace hawser::detail::host

#pragma once

#include <array>
#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <memory>

#include <hawser/base/detail/deadline.hpp>
#include <hawser/os/futex.hpp>
#include <hawser/sync/detail/counter.hpp>
#include <hawser/sync/detail/signal_plans.hpp>

namespace hawser {
class point;
}  // namespace hawser

namespace hawser::detail {

/// Has a thread wait for one point of a shared signal, so that the watchers of its timeline are told.
class remote_watch {
 public:
  remote_watch() = default;
  remote_watch(const remote_watch&) = delete;
  remote_watch& operator=(const remote_watch&) = delete;
  virtual ~remote_watch() = default;

  /// `target` is a shared signal's, or a default point.
  virtual void watch(point target) noexcept = 0;
};

/// What a timeline needs of a counter that other processes advance too. Thread-safe.
///
/// Advancing and polling reach the shared words directly. Sleeps and failures are virtual calls, so that a program that
/// shares nothing does not compile them.
///
/// A sleeper reads `wakes()`, calls `want` and then reads the value. Whoever advances stores the value, reads the
/// wanted one and, if that is due, resets it and then moves the futex. All of that is sequentially consistent, so
/// either the sleeper sees the value or its futex has moved. All are woken, and those who go back to sleep say again
/// what they want.
///
/// A dead process wakes nobody. So sleepers wake every `longest_sleep` and check the holders, which also makes up for a
/// process that was stopped or killed on its way to the futex.
class remote_counter {
 public:
  static constexpr clock::duration longest_sleep = std::chrono::milliseconds{50};
  static constexpr std::size_t most_failures = 2;

  /// Where and when a sleeper was last woken. These are hints.
  struct wake_note {
    int cpu = -1;
    deadline when;
  };

  remote_counter(const remote_counter&) = delete;
  remote_counter& operator=(const remote_counter&) = delete;

  [[nodiscard]] const std::atomic<std::uint64_t>& value() const noexcept { return *words_.value; }

  [[nodiscard]] signal_plans& plans() const noexcept { return *plans_; }

  void raise(std::uint64_t value) noexcept {
    plans_->note_advance();
    raise_to(*words_.value, value);
    if (words_.wanted->load() <= value) [[unlikely]]
      wake_all();
  }

  /// A bit for each failure that has been recorded.
  [[nodiscard]] unsigned failures() const noexcept {
    return (words_.causes[0]->load() != 0 ? 1U : 0U) | (words_.causes[1]->load() != 0 ? 2U : 0U);
  }

  [[nodiscard]] virtual std::exception_ptr error(std::size_t failure) const noexcept = 0;

  /// The highest value that a recorded failure leaves alone.
  [[nodiscard]] virtual std::uint64_t bound(std::size_t failure) const noexcept = 0;

  /// Fails every value that is neither reached nor at most `spared`, unless another failure came first.
  virtual void fail(const std::exception_ptr& error, std::uint64_t spared) noexcept = 0;

  /// Fails the counter if one of those who may advance it has died, or if none is left.
  virtual void check_holders() noexcept = 0;

  /// A number that is the same for counters whose holders have the same process ids, and 0 if there are none. It takes
  /// no system call.
  [[nodiscard]] virtual std::uint64_t digest_of_holders() const noexcept = 0;

  /// Whether another process may yet advance the counter. If none can, the holders have been checked. In doubt, true.
  [[nodiscard]] virtual bool may_change() noexcept = 0;

  /// Whether this process has left the advancing to peers, and all of them had gone at the latest check of the holders.
  /// Sharing the signal again undoes it.
  [[nodiscard]] bool deserted() const noexcept { return deserted_->load() && !plans_->advances.load(); }

  /// Checks the holders once in a tick of the coarse clock, which is cheap enough for a spinning thread. Returns
  /// whether it did.
  [[nodiscard]] bool check_holders_if_due() noexcept {
    const std::int64_t tick = coarse_time();
    if (last_check_.load(std::memory_order_relaxed) == tick) [[likely]]
      return false;
    last_check_.store(tick, std::memory_order_relaxed);
    check_holders();
    return true;
  }

  [[nodiscard]] futex wake_futex() const noexcept { return futex::between_processes(words_.wakes); }
  [[nodiscard]] std::uint32_t wakes() const noexcept { return words_.wakes->load(); }

  /// Asks to be woken when the value gets to `target`. Read `wakes()` first.
  virtual void want(std::uint64_t target) noexcept = 0;

  /// Moves the futex, and leaves it to the caller to wake that.
  [[nodiscard]] virtual futex move_futex() noexcept = 0;

  [[nodiscard]] virtual wake_note latest_wake() const noexcept = 0;

  /// Throws `errc::out_of_resources` if that takes a thread and there is none to be had.
  [[nodiscard]] virtual std::unique_ptr<remote_watch> make_watch() = 0;

 protected:
  struct shared_words {
    std::atomic<std::uint64_t>* value;
    const std::atomic<std::uint64_t>* wanted;
    const futex_word* wakes;
    std::array<const std::atomic<std::uint64_t>*, most_failures> causes;  ///< Each is 0 until it is recorded.
  };

  remote_counter(const shared_words& words, signal_plans& plans, const std::atomic<bool>& deserted) noexcept
      : words_{words}, plans_{&plans}, deserted_{&deserted} {}
  virtual ~remote_counter() = default;

  virtual void wake_all() noexcept = 0;

 private:
  shared_words words_;
  signal_plans* plans_;
  const std::atomic<bool>* deserted_;
  std::atomic<std::int64_t> last_check_{0};
};

}  // namespace hawser::detail

#pragma once

#include <atomic>
#include <cstdint>
#include <utility>

#include <hawser/os/nap.hpp>
#include <hawser/os/process.hpp>
#include <hawser/os/thread_bias.hpp>
#include <hawser/os/thread_fence.hpp>

namespace hawser::detail {

/// A spin lock that costs a thread no locked instruction once that has taken it many times in a row. The next other
/// thread to take it then pays a system call.
///
/// Its holder has a *phase*, a number above 0 that other threads can wait out.
class biased_lock {
 public:
  static constexpr std::uint8_t held = 1;

  biased_lock() noexcept { static_cast<void>(can_fence_all_threads()); }  // while the process may have one thread

  [[nodiscard, gnu::always_inline]] bool try_lock(std::uint8_t phase = held) noexcept {
    thread_bias::mark* const own = bias_.try_enter(phase);
    if (own == nullptr) [[unlikely]]
      return try_take(phase);
    holder_ = own;
    pacing_.count(1);
    return true;
  }

  [[gnu::always_inline]] void lock(std::uint8_t phase = held) noexcept {
    if (!try_lock(phase)) [[unlikely]]
      contend(phase);
  }

  /// Releases the holder's writes so far to those who wait its earlier phase out.
  void set_phase(std::uint8_t phase) noexcept { holder_->store(phase, std::memory_order_release); }

  void unlock() noexcept { set_phase(0); }

  /// Waits until no other thread is in that phase. One that enters it later sees what the caller has stored before
  /// this, if both are sequentially consistent.
  [[gnu::noinline]] void wait_out(std::uint8_t phase) noexcept {
    const auto wait = [phase](const thread_bias::mark& mark) {
      if (mark.load() == phase) poll_in_bursts([&] { return mark.load() != phase; });
    };
    wait(state_);
    if (const thread_bias::mark* const owner = bias_.look_at_other_owner()) {
      wait(*owner);
      if (try_lock()) unlock();  // so that the next such wait is cheap
    }
  }

 private:
  [[nodiscard, gnu::noinline]] bool try_take(std::uint8_t phase) noexcept {
    if (std::uint8_t expected = 0; !state_.compare_exchange_strong(expected, phase)) return false;
    if (!bias_.is_vacant() && !try_evict()) [[unlikely]]
      return state_.store(0, std::memory_order_release), false;
    holder_ = &state_;
    run_ = std::exchange(latest_thread_, id_of_this_thread()) == id_of_this_thread() ? run_ + 1 : 0;
    if (pacing_.is_due(run_)) [[unlikely]]
      become_owner(phase);
    return true;
  }

  [[nodiscard, gnu::cold]] bool try_evict() noexcept {
    if (bias_.has_owner()) evicted_at_ = clock::now();
    if (!bias_.try_evict()) return false;
    pacing_.note_end(evicted_at_);
    return true;
  }

  [[gnu::cold]] void become_owner(std::uint8_t phase) noexcept {
    run_ = 0;
    thread_bias::mark* const own = bias_.grant(phase);
    if (own == nullptr) return;
    holder_ = own;
    state_.store(0, std::memory_order_release);
  }

  [[gnu::noinline]] void contend(std::uint8_t phase) noexcept {
    poll_in_bursts([this, phase] { return state_.load(std::memory_order_relaxed) == 0 && try_lock(phase); });
  }

  thread_bias::mark* holder_ = nullptr;  ///< The holder's phase: `state_`, or the owner's mark.
  fence_pacing pacing_;
  thread_bias bias_;
  thread_bias::mark state_{0};  ///< The plain lock, which guards what follows.
  std::uint32_t run_ = 0;
  std::uintptr_t latest_thread_ = 0;
  deadline evicted_at_;
};

}  // namespace hawser::detail

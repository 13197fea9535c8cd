#pragma once

#include <atomic>
#include <cstdint>

#include <hawser/base/detail/intrusive.hpp>
#include <hawser/os/futex.hpp>
#include <hawser/os/spinner.hpp>

namespace hawser::detail::host {

/// Something for a worker to do: serve a ring, or help with a launch. It must be withdrawn before it is destroyed.
class job : public boost::intrusive::list_base_hook<boost::intrusive::link_mode<boost::intrusive::normal_link>> {
 public:
  job(const job&) = delete;
  job& operator=(const job&) = delete;

 protected:
  /// What the worker does after `serve`.
  enum class sequel : std::uint8_t { linger, move_on, exit };

  job() = default;
  virtual ~job() = default;

  /// Whether the owner is waiting for the workers to let go.
  [[nodiscard]] bool withdrawn() const noexcept { return (holders_.load(std::memory_order_relaxed) & awaited) != 0; }

 private:
  friend class worker_pool;

  static constexpr std::uint32_t awaited = 1U << 31U;
  static constexpr std::uint32_t asleep = 1U << 30U;

  /// Called once each time that a worker takes the job up, not once a command. Nothing unwinds it but the end of the
  /// thread, which a user's function may bring about.
  virtual sequel serve() = 0;

  void hold() noexcept { holders_.fetch_add(1, std::memory_order_relaxed); }

  /// Releases the worker's writes. The job may be gone as soon as the count falls.
  void let_go(spinner& owner) noexcept {
    const futex_word* const word = &holders_;
    if (holders_.fetch_sub(1, std::memory_order_release) != (awaited | asleep | 1U)) return;
    owner.note_wake();
    futex_wake(word);
  }

  void wait_for_holders(spinner& owner) noexcept {
    const auto none = [](std::uint32_t word) { return (word & ~(awaited | asleep)) == 0; };
    if (none(holders_.fetch_or(awaited, std::memory_order_acquire))) return;
    if (owner.spin([&] { return none(holders_.load(std::memory_order_acquire)); })) return;
    std::uint32_t word = holders_.fetch_or(asleep, std::memory_order_acquire) | asleep;
    for (; !none(word); word = holders_.load(std::memory_order_acquire)) futex_wait(&holders_, word);
  }

  unsigned wanted_ = 0;    ///< How many more workers should take it up. Guarded by the pool's lock.
  futex_word holders_{0};  ///< How many have, and the two flags.
};

}  // namespace hawser::detail::host

#pragma once

#include <sched.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstdint>
#include <ctime>
#include <exception>
#include <memory>
#include <new>
#include <utility>

#include <hawser/base/detail/deadline.hpp>
#include <hawser/ipc/detail/holder_locks.hpp>
#include <hawser/ipc/detail/shared_failure.hpp>
#include <hawser/ipc/detail/signal_layout.hpp>
#include <hawser/memory/detail/shared_object.hpp>
#include <hawser/os/futex.hpp>
#include <hawser/os/mapping.hpp>
#include <hawser/os/sealed_file.hpp>
#include <hawser/sync/detail/counter.hpp>

namespace hawser::detail {

class relay_crew;

/// The file of a new signal.
[[nodiscard]] inline unique_fd make_signal_file(const char* call) {
  unique_fd file = make_sealed_file(call, "hawser-signal", signal_layout::size);
  const mapping pages = mapping::of_file(call, file.get(), signal_layout::size);
  auto* const page = ::new (pages.bytes().data()) signal_layout;
  std::ranges::copy(wire_writer{signal_format}.finish(), page->magic_and_version.begin());
  return file;
}

/// One mapping of a shared signal. Thread-safe.
///
/// A sleeper reads the bell, lowers `wanted` and then reads the value. Whoever advances stores the value, reads
/// `wanted` and, if that is due, resets it and then rings. All of that is sequentially consistent, so either the
/// sleeper sees the value or its bell has moved. A ring wakes all, and those who go back to sleep say again what they
/// want.
///
/// A dead process rings no bell. So sleepers wake every `longest_sleep` and call the roll, which also makes up for a
/// process that was stopped or killed on its way to the bell.
class signal_page {
 public:
  static constexpr clock::duration longest_sleep = std::chrono::milliseconds{50};

  /// Throws `errc::bad_handle` unless the object's file is a signal's.
  signal_page(const char* call, const shared_object& object, std::shared_ptr<relay_crew> relays)
      : object_{object.source, {.file = open(call, object.exported.file), .token = {}}},
        pages_{mapping::of_file(call, object_.exported.file.get(), signal_layout::size)},
        relays_{std::move(relays)} {
    const auto header = page_->magic_and_version;
    wire_reader{call, signal_format, header}.expect_end();
  }

  [[nodiscard]] const shared_object& object() const noexcept { return object_; }
  [[nodiscard]] const std::atomic<std::uint64_t>& value() const noexcept { return page_->value; }
  [[nodiscard]] const detail::verdicts& verdicts() const noexcept { return verdicts_; }
  [[nodiscard]] detail::roll roll() const noexcept { return {*page_, object_.exported.file}; }
  [[nodiscard]] relay_crew& relays() const noexcept { return *relays_; }

  void raise(std::uint64_t value) noexcept {
    raise_to(page_->value, value);
    if (page_->wanted.load() <= value) [[unlikely]]
      wake_all();
  }

  void fail(const std::exception_ptr& error, std::uint64_t spared = 0) noexcept {
    verdicts_.give(error, spared);
    wake_all();
  }

  void report_death(pid_t process) noexcept {
    fail(make_error(errc::peer_lost, "signal: process ", process, " ended without releasing it, at value ",
                    value().load()));
  }

  /// Fails the signal if a holder has died, or if none is left.
  [[gnu::noinline]] void call_roll() noexcept {
    if (verdicts_.conclusive()) return;
    if (const roll::finding found = roll().call(); found.dead) {
      report_death(*found.dead);
    } else if (found.empty) {
      fail(abandoned_at(value().load()));
    }
  }

  /// The same, but only once in a tick of the coarse clock, so that it is cheap enough for a spinning thread. Returns
  /// whether it did.
  [[nodiscard]] bool call_roll_if_due() noexcept {
    std::timespec now{};
    ::clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
    const std::int64_t tick = (std::int64_t{now.tv_sec} * std::nano::den) + now.tv_nsec;
    if (last_roll_call_.load(std::memory_order_relaxed) == tick) [[likely]]
      return false;
    last_roll_call_.store(tick, std::memory_order_relaxed);
    call_roll();
    return true;
  }

  [[nodiscard]] futex bell() const noexcept { return futex::between_processes(&page_->bell); }
  [[nodiscard]] std::uint32_t rings() const noexcept { return page_->bell.load(); }

  /// Asks for a ring when the value gets to `target`. Read `rings()` first.
  void want(std::uint64_t target) noexcept {
    std::uint64_t lowest = page_->wanted.load();
    while (target < lowest && !page_->wanted.compare_exchange_weak(lowest, target)) {
    }
  }

  /// Moves the bell, and leaves it to the caller to wake the futex.
  [[nodiscard]] futex ring() noexcept {
    page_->ringer_cpu.store(::sched_getcpu(), std::memory_order_relaxed);
    page_->rung_at.store(clock::now().time_since_epoch().count(), std::memory_order_relaxed);
    page_->bell.fetch_add(1);
    return bell();
  }

  /// Hints about the latest ring.
  [[nodiscard]] int ringer_cpu() const noexcept { return page_->ringer_cpu.load(std::memory_order_relaxed); }
  [[nodiscard]] deadline rung_at() const noexcept {
    return deadline{clock::duration{page_->rung_at.load(std::memory_order_relaxed)}};
  }

 private:
  /// A handle's own open file may have a lock, which must not live on in this mapping.
  static unique_fd open(const char* call, const unique_fd& file) {
    check_sealed_file(call, file, signal_layout::size);
    return reopen(call, file);
  }

  [[gnu::noinline]] void wake_all() noexcept {
    page_->wanted.store(signal_layout::none);
    futex_wake(ring());
  }

  shared_object object_;
  mapping pages_;
  signal_layout* page_ = std::launder(reinterpret_cast<signal_layout*>(pages_.bytes().data()));
  std::atomic<std::int64_t> last_roll_call_{0};
  detail::verdicts verdicts_{*page_};
  std::shared_ptr<relay_crew> relays_;
};

}  // namespace hawser::detail

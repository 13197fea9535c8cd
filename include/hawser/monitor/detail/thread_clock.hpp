#pragma once

#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <mutex>
#include <optional>
#include <utility>

#include <hawser/monitor/detail/intervals.hpp>
#include <hawser/monitor/detail/quick_clock.hpp>
#include <hawser/monitor/source.hpp>
#include <hawser/os/process.hpp>
#include <hawser/os/spin_lock.hpp>

namespace hawser::detail::monitoring {

/// What a thread does when it is not being useful.
enum class phase : std::uint8_t { runtime, communication };

/// Running totals, of which regions take differences.
struct thread_totals {
  /// Adds `later - earlier`. A counter that either lacks becomes absent for good.
  void add_difference(const thread_totals& later, const thread_totals& earlier) noexcept {
    time += later.time - earlier.time;
    runtime += later.runtime - earlier.runtime;
    communication += later.communication - earlier.communication;
    calls += later.calls - earlier.calls;
    add_counts(later.counters, earlier.counters);
  }

  void add_counts(const counter_values& later, const counter_values& earlier) noexcept {
    for (const counter each : all_counters) {
      const std::optional<std::uint64_t> to = later[each];
      const std::optional<std::uint64_t> from = earlier[each];
      std::optional<std::uint64_t>& sum = counters[each];
      sum = sum && to && from ? std::optional{*sum + *to - std::min(*from, *to)} : std::nullopt;
    }
  }

  [[nodiscard]] static counter_values zeros() noexcept {
    counter_values all;
    for (const counter each : all_counters) all[each] = 0;
    return all;
  }

  instant time = 0;
  std::int64_t runtime = 0;
  std::int64_t communication = 0;
  std::uint64_t calls = 0;
  counter_values counters = zeros();  ///< Of the useful time.
};

/// Divides one thread's time for one monitor. `totals` and `skip_counts` are for any thread, and the rest for its own.
///
/// Calls nest, and the outermost decides the phase. `entered_` is only ever compared with the clock, so it is relaxed.
class thread_clock {
 public:
  thread_clock(counter_reader reader, quick_clock time) noexcept
      : time_{time}, reader_{std::move(reader)}, last_counts_{read_counts()} {
    owner_.set();
    totals_.add_counts(last_counts_, last_counts_);
  }

  [[nodiscard]] std::uint32_t id() const noexcept { return id_; }

  /// Returns the time, or 0 if the call does not count.
  instant enter(phase next, bool counts) noexcept {
    const instant time = counts ? time_.now() : 0;
    if (depth_++ != 0 || !counts) return time;
    if (reader_) take_counts();
    phase_.store(next, std::memory_order_relaxed);
    entered_.store(time, std::memory_order_relaxed);
    return time;
  }

  [[nodiscard]] instant now() noexcept { return time_.now(); }

  /// Returns how long the outermost call took; an empty interval if this is another.
  interval leave() noexcept {
    const instant entered = entered_.load(std::memory_order_relaxed);
    if (--depth_ != 0 || entered == 0) return {};
    if (reader_) last_counts_ = read_counts();
    const std::lock_guard lock{lock_};
    const instant now = time_.now();
    charge(totals_, now - entered);
    totals_.calls += phase_.load(std::memory_order_relaxed) == phase::runtime ? 1U : 0U;
    entered_.store(0, std::memory_order_relaxed);
    return {entered, now};
  }

  /// Another thread's counters are as of its last call.
  [[nodiscard]] thread_totals totals(instant now) noexcept {
    if (owner_.is_this_thread()) {
      time_.catch_up();
      if (reader_ && entered_.load(std::memory_order_relaxed) == 0) take_counts();
    }
    const std::lock_guard lock{lock_};
    thread_totals found = totals_;
    found.time = now;
    if (const instant entered = entered_.load(std::memory_order_relaxed); entered != 0)
      charge(found, std::max<instant>(now - entered, 0));
    return found;
  }

  /// What it has counted since its last call is to be left out.
  void skip_counts() noexcept { skipping_.store(true, std::memory_order_relaxed); }

  void stop_counting() noexcept {
    if (reader_) take_counts();
    owner_.clear();
    reader_ = nullptr;
  }

 private:
  void charge(thread_totals& to, std::int64_t time) const noexcept {
    (phase_.load(std::memory_order_relaxed) == phase::runtime ? to.runtime : to.communication) += time;
  }

  [[nodiscard]] counter_values read_counts() const noexcept try {
    return reader_ ? reader_() : counter_values{};
  } catch (...) {
    return {};
  }

  [[gnu::noinline]] void take_counts() noexcept {
    const counter_values now = read_counts();
    const std::lock_guard lock{lock_};
    if (!skipping_.exchange(false, std::memory_order_relaxed)) totals_.add_counts(now, last_counts_);
    last_counts_ = now;
  }

  quick_clock time_;
  counter_reader reader_;
  counter_values last_counts_;
  std::uint32_t id_ = static_cast<std::uint32_t>(::gettid());
  unsigned depth_ = 0;
  thread_mark owner_;
  std::atomic<instant> entered_{0};
  std::atomic<phase> phase_{phase::runtime};
  std::atomic<bool> skipping_{false};
  spin_lock lock_;
  thread_totals totals_;
};

}  // namespace hawser::detail::monitoring

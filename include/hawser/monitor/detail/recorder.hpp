#pragma once

#include <pthread.h>

#include <array>
#include <atomic>
#include <cstddef>
#include <exception>
#include <functional>
#include <memory>
#include <mutex>
#include <string_view>
#include <type_traits>
#include <utility>

#include <hawser/device/detail/call_watch.hpp>
#include <hawser/monitor/detail/device_log.hpp>
#include <hawser/monitor/detail/regions.hpp>
#include <hawser/monitor/detail/thread_clocks.hpp>
#include <hawser/os/process.hpp>

namespace hawser::detail::monitoring {

/// All that a monitor has recorded.
struct records {
  explicit records(std::size_t trace_limit) : traced{trace_limit} {}
  records(const records&) = delete;
  records& operator=(const records&) = delete;

  const instant origin = right_now();
  trace traced;
  timesheet sheet;
  regions places{sheet, traced};
  device_log devices{sheet, traced};
  std::function<counter_reader()> open_counters;
};

/// What a monitor shares with its interceptors, scopes and devices, any of which may outlive it. Thread-safe.
///
/// A command or a call takes the mutex only to hand over a batch, or a slice for the trace. Nothing waits under it.
class recorder final : public call_observer {
 public:
  explicit recorder(std::size_t trace_limit) : records_{trace_limit} {}

  /// Relaxed, so a command that is submitted during a switch may go either way.
  [[nodiscard]] bool enabled() const noexcept { return enabled_.load(std::memory_order_relaxed); }

  void set_enabled(bool on) {
    with([&](records& all) {
      if (enabled_.exchange(on, std::memory_order_relaxed) != on) all.places.set_enabled(on);
    });
  }

  /// Returns `work(records)`, called under the mutex.
  template <class Work>
  std::invoke_result_t<Work&, records&> with(Work work) {
    process_.refuse_if_forked("monitor: it");
    const std::lock_guard lock{mutex_};
    return work(records_);
  }

  /// For callers that must go on. Without memory, or in a forked child, the record is lost.
  template <class Work>
  void quietly(Work work) noexcept try {
    with(work);
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch)
  }

  /// The calling thread's, which is made at the first call. Null while the thread ends.
  [[nodiscard]] const std::shared_ptr<thread_clock>* clock() {
    thread_clocks* const own = thread_clocks::of_this_thread();
    if (own == nullptr) return nullptr;
    const std::shared_ptr<thread_clock>* const found = own->find(key_);
    return found != nullptr ? found : &meet_thread(*own);
  }

  /// Ends a call that `thread` has entered.
  void leave(thread_clock& thread, const char* call, const char* category) noexcept {
    const interval took = thread.leave();
    if (took.end == 0) return;
    quietly([&](records& all) {
      all.traced.add(slice{.name = call, .category = category, .on_thread = took, .thread = thread.id()});
    });
  }

  // A thread that has never met the monitor, such as a queue's own, is not counted.
  void enter_call() noexcept override {
    if (thread_clock* const thread = known_clock()) thread->enter(phase::runtime, enabled());
  }

  void leave_call(const char* call) noexcept override {
    if (thread_clock* const thread = known_clock()) leave(*thread, call, "runtime");
  }

  /// For when the monitor goes.
  void stop() noexcept {
    enabled_.store(false, std::memory_order_relaxed);
    quietly([](records& all) { all.open_counters = nullptr; });
    if (thread_clocks* const own = thread_clocks::existing()) own->prune(key_);
  }

  [[nodiscard]] bool inherited() const noexcept { return process_.inherited(); }

 private:
  [[nodiscard]] thread_clock* known_clock() const noexcept {
    const thread_clocks* const own = thread_clocks::existing();
    const std::shared_ptr<thread_clock>* const found = own != nullptr ? own->find(key_) : nullptr;
    return found != nullptr ? found->get() : nullptr;
  }

  [[gnu::noinline]] const std::shared_ptr<thread_clock>& meet_thread(thread_clocks& own) {
    own.prune();
    std::array<char, 16> name{};
    ::pthread_getname_np(::pthread_self(), name.data(), name.size());
    return with([&](records& all) -> decltype(auto) {
      counter_reader reader;
      try {
        if (all.open_counters) reader = all.open_counters();
      } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): this thread's regions then have no counters
      }
      auto made = std::make_shared<thread_clock>(std::move(reader), time_);
      all.traced.add(thread_label{made->id(), name.data()});
      return own.add(key_, std::move(made));
    });
  }

  std::atomic<bool> enabled_{false};
  thread_clocks::key key_ = std::make_shared<const char>();
  quick_clock time_{quick_clock::can_count_ticks()};
  process_stamp process_;
  alignas(sharing_distance) std::mutex mutex_;
  records records_;
};

/// A forked child leaks it, since another thread may have been changing it.
[[nodiscard]] inline std::shared_ptr<recorder> make_recorder(std::size_t trace_limit) {
  return {new recorder{trace_limit}, [](const recorder* self) {
            if (!self->inherited()) delete self;
          }};
}

}  // namespace hawser::detail::monitoring

#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <memory>
#include <mutex>
#include <utility>

#include <boost/smart_ptr/intrusive_ptr.hpp>

#include <hawser/base/detail/cpu.hpp>
#include <hawser/base/error.hpp>
#include <hawser/device/detail/call_watch.hpp>
#include <hawser/ipc/detail/signal_page.hpp>
#include <hawser/memory/observer.hpp>
#include <hawser/os/futex.hpp>
#include <hawser/os/process.hpp>
#include <hawser/os/spinner.hpp>
#include <hawser/sync/detail/counter.hpp>
#include <hawser/sync/detail/watch_list.hpp>
#include <hawser/sync/wait_status.hpp>

namespace hawser::detail {

/// Is told, once, that its target on a timeline has been passed or has failed.
struct watcher : watch_node {
  /// Runs under the list's lock, and returns a futex, if any, to wake after that is released. Waking under the lock
  /// would, on one CPU, switch to a thread whose first act is to block on it.
  futex (*notify)(watcher&) noexcept = nullptr;
};

/// What stands behind every signal and queue: a rising value, a failure, and those who wait for them. Thread-safe.
///
/// A failure has a bound. Targets above it have failed whatever the value does later, and targets up to it are reached
/// as usual. So a cancelled queue fails what has not started at once, lets the running command finish, and goes on
/// counting the commands that it throws away.
///
/// `value_` and `failed_` are sequentially consistent. A reader loads the value and then the flag; `fail` sets the flag
/// and then reads the bound. A target that anybody saw as reached is therefore never above the bound.
///
/// The timeline of a shared signal is a copy of its page. Changes go to the page, and whoever finds a target undecided
/// brings the copy up to date. So what is decided here stays decided, whatever a peer writes there.
class timeline {
 public:
  [[nodiscard]] static boost::intrusive_ptr<timeline> make(std::shared_ptr<signal_page> page = nullptr) {
    return new timeline{std::move(page)};
  }

  /// Null unless this is a shared signal's.
  [[nodiscard]] signal_page* page() const noexcept { return page_.get(); }

  /// The counter that those who advance write to.
  [[nodiscard]] const std::atomic<std::uint64_t>& native() const noexcept { return page_ ? page_->value() : value_; }

  /// The raw counter of a timeline that is not shared. It may run past a failure.
  [[nodiscard]] const std::atomic<std::uint64_t>& counter() const noexcept { return value_; }

  [[nodiscard]] bool passed(std::uint64_t target) noexcept {
    if (passed_here(target)) return true;
    if (!page_) [[likely]]
      return false;
    catch_up();
    return passed_here(target);
  }

  [[nodiscard]] bool failed() const noexcept { return failed_.load(); }

  /// The highest target that is reached.
  [[nodiscard]] std::uint64_t value() noexcept {
    if (page_) catch_up();
    const std::uint64_t raw = value_.load();
    return std::min(raw, bound());
  }

  /// The highest target that has not failed.
  [[nodiscard]] std::uint64_t bound() const noexcept { return failed() ? lowest_bound() : unreachable; }

  [[nodiscard]] wait_status status(std::uint64_t target) noexcept {
    if (page_ && !passed(target) && page_->call_roll_if_due()) catch_up();
    const wait_status unless_failed = passed(target) ? wait_status::reached : wait_status::pending;
    if (!failed()) [[likely]]
      return unless_failed;
    const failure* found = failure_of(target);
    return found != nullptr ? found->status : unless_failed;
  }

  /// Why `target` failed, or null. Only `status` looks at the page.
  [[nodiscard]] std::exception_ptr error(std::uint64_t target) const noexcept {
    const failure* found = failed() ? failure_of(target) : nullptr;
    return found != nullptr ? found->error : nullptr;
  }

  /// Sets the value. For a timeline with one writer.
  void publish(std::uint64_t value) noexcept {
    value_.store(value);
    notify_up_to(value);
  }

  /// Raises the value to at least `value`. For any number of writers.
  void raise(std::uint64_t value) noexcept {
    if (page_) {
      page_->raise(value);
      if (watchers_.due(value)) catch_up();
    } else {
      raise_to(value_, value);
      notify_up_to(value);
    }
  }

  /// Copies the page's value and failures, and tells the watchers. It reads the value first, as any reader does.
  ///
  /// Like every change, it returns only when they have been told, even if another thread got there first.
  void catch_up() noexcept {
    const std::uint64_t value = page_->value().load();
    if ((page_->verdicts().given() & ~copied_verdicts_.load()) != 0) [[unlikely]]
      copy_verdicts();
    if (!passed_here(value)) raise_to(value_, value);
    notify_up_to(value);
  }

  void increment() noexcept { notify_up_to(value_.fetch_add(1) + 1); }

  /// Fails every target above `read_bound()` that has not failed yet, in this process.
  template <class ReadBound>
  void fail_above(ReadBound read_bound, std::exception_ptr error) noexcept {
    std::unique_lock lock{failure_mutex_};
    failed_.store(true);
    const std::uint64_t bound = read_bound();
    if (failure_count_ == 0 || bound < failures_[failure_count_ - 1].bound) {
      if (failure_count_ != failures_.size()) {
        failures_[failure_count_++] = {.status = status_for(error), .error = std::move(error)};
      }
      failures_[failure_count_ - 1].bound = bound;
    }
    lock.unlock();
    if (bound != unreachable) notify(bound + 1, unreachable);
  }

  /// Fails every target that is neither reached nor at most `spared`.
  void fail(std::exception_ptr error, std::uint64_t spared = 0) noexcept {
    if (!page_) return fail_here(std::move(error), spared);
    page_->fail(error, spared);
    catch_up();
  }

  /// Lists the watcher unless the counter has passed `target`. Look at the status afterwards: the watcher is not told
  /// of a failure that came first, nor of anything in a page until somebody looks.
  void watch(watcher& node, std::uint64_t target) noexcept {
    watchers_.add_unless(node, target, [this, target] { return passed_here(target); });
  }

  void unwatch(watcher& node) noexcept { watchers_.remove(node); }

  /// The target that somebody last began to wait for. A hint that lets a queue's worker batch commands until then.
  [[nodiscard]] std::uint64_t awaited() const noexcept { return awaited_.load(std::memory_order_relaxed); }

  void note_awaited(std::uint64_t target) noexcept {
    awaited_.store(target, std::memory_order_relaxed);
    if (napping_.load(std::memory_order_relaxed) != 0) [[unlikely]]
      end_nap();
  }

  /// Whether somebody seems to be waiting for more than `value`.
  [[nodiscard]] bool is_awaited_beyond(std::uint64_t value) const noexcept {
    return awaited() > value || watchers_.due(unreachable - 1);
  }

  /// For the one thread that advances the value: sleeps until `limit`, unless somebody waits for more than `value`.
  /// A waiter that comes at the same moment may go unnoticed, so keep it short.
  void nap_unless_awaited(std::uint64_t value, deadline limit) noexcept {
    napping_.store(1);
    if (!is_awaited_beyond(value)) futex_wait(&napping_, 1, limit);
    napping_.store(0, std::memory_order_relaxed);
  }

  /// Whether the caller holds the only reference, so that nobody else can see what happens next.
  [[nodiscard]] bool unshared() const noexcept { return references_.load(std::memory_order_acquire) == 1; }

  [[nodiscard]] detail::spinner& spinner() noexcept { return spinner_; }
  [[nodiscard]] const process_stamp& process() const noexcept { return process_; }

  /// Who watches the waits on its device; null if it has none.
  [[nodiscard]] const call_watch* calls() const noexcept { return calls_.get(); }

  /// Only before any other thread has it.
  void set_calls(std::shared_ptr<const call_watch> device) noexcept { calls_ = std::move(device); }

  /// Null unless the checked backend has met this timeline.
  [[nodiscard]] detail::witness* witness() const noexcept { return witness_.load(std::memory_order_acquire); }

  /// Once at most.
  void set_witness(std::unique_ptr<detail::witness> only) noexcept {
    witness_.store(only.release(), std::memory_order_release);
  }

  /// The thread, if any, that must go on running for the value to rise.
  [[nodiscard]] thread_mark& runner() noexcept { return runner_; }

 private:
  struct failure {
    std::uint64_t bound = unreachable;
    wait_status status = wait_status::failed;
    std::exception_ptr error;
  };

  explicit timeline(std::shared_ptr<signal_page> page) noexcept : page_{std::move(page)} {}

  [[nodiscard]] bool passed_here(std::uint64_t target) const noexcept { return value_.load() >= target; }

  [[gnu::noinline]] void end_nap() noexcept {
    napping_.store(0, std::memory_order_relaxed);
    futex_wake(&napping_);
  }

  void fail_here(std::exception_ptr error, std::uint64_t spared) noexcept {
    fail_above([this, spared] { return std::max(spared, value_.load()); }, std::move(error));
  }

  [[gnu::noinline]] void copy_verdicts() noexcept {
    const verdicts& source = page_->verdicts();
    const unsigned given = source.given();
    for (std::size_t i = 0; i < verdicts::count; ++i) {
      if ((given & (1U << i)) != 0) fail_here(source.error(i), source.bound(i));
    }
    copied_verdicts_.fetch_or(given);
  }

  static wait_status status_for(const std::exception_ptr& error) noexcept {
    try {
      std::rethrow_exception(error);
    } catch (const std::system_error& cause) {
      return cause.code() == errc::peer_lost ? wait_status::peer_lost : wait_status::failed;
    } catch (...) {
      return wait_status::failed;
    }
  }

  /// A recorded status and error never change, so they may be read after the lock is released.
  [[gnu::noinline]] const failure* failure_of(std::uint64_t target) const noexcept {
    const std::lock_guard lock{failure_mutex_};
    for (const failure& recorded : failures_) {
      if (target > recorded.bound) return &recorded;
    }
    return nullptr;
  }

  [[gnu::noinline]] std::uint64_t lowest_bound() const noexcept {
    const std::lock_guard lock{failure_mutex_};
    return std::min(failures_[0].bound, failures_[1].bound);
  }

  void notify_up_to(std::uint64_t value) noexcept {
    if (watchers_.due(value)) [[unlikely]]
      notify(0, value);
  }

  [[gnu::noinline]] void notify(std::uint64_t first, std::uint64_t last) noexcept {
    if (!page_) spinner_.note_wake();  // those who sleep on a page learn from its bell
    futex sleeper;
    const auto tell = [&sleeper](watcher& node) {
      sleeper = node.notify(node);
      return &sleeper;
    };
    while (watchers_.take(first, last, tell) != nullptr) {
      if (sleeper.word != nullptr) futex_wake(sleeper);
    }
  }

  friend void intrusive_ptr_add_ref(timeline* self) noexcept {
    self->references_.fetch_add(1, std::memory_order_relaxed);
  }

  friend void intrusive_ptr_release(timeline* self) noexcept {
    if (self->references_.fetch_sub(1, std::memory_order_acq_rel) == 1) [[unlikely]]
      self->destroy();
  }

  [[gnu::noinline]] void destroy() noexcept {
    delete witness();
    delete this;
  }

  // Written by whoever advances.
  alignas(sharing_distance) std::atomic<std::uint64_t> value_{0};

  // Written by whoever copies points.
  alignas(sharing_distance) std::atomic<std::size_t> references_{0};

  // Written by whoever waits.
  alignas(sharing_distance) std::atomic<std::uint64_t> awaited_{0};
  futex_word napping_{0};

  // Written only around sleeps and failures.
  alignas(sharing_distance) std::atomic<bool> failed_{false};
  std::atomic<unsigned> copied_verdicts_{0};
  std::shared_ptr<signal_page> page_;
  std::atomic<detail::witness*> witness_{nullptr};
  std::shared_ptr<const call_watch> calls_;
  detail::spinner spinner_;
  watch_list<watcher> watchers_;
  process_stamp process_;
  mutable std::mutex failure_mutex_;
  /// A cancellation, and then the failure of a command that had started. Any further one shares the second's error.
  std::array<failure, 2> failures_;
  std::size_t failure_count_ = 0;

  // Written when a queue changes threads.
  alignas(sharing_distance) thread_mark runner_;
};

using timeline_ptr = boost::intrusive_ptr<timeline>;

}  // namespace hawser::detail

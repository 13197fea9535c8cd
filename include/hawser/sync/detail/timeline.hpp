#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <memory>
#include <utility>

#include <hawser/base/detail/cpu.hpp>
#include <hawser/base/detail/intrusive.hpp>
#include <hawser/sync/detail/counter.hpp>
#include <hawser/sync/detail/failure_record.hpp>
#include <hawser/sync/detail/remote_counter.hpp>
#include <hawser/sync/detail/timeline_context.hpp>
#include <hawser/sync/detail/waiter_list.hpp>
#include <hawser/sync/wait_status.hpp>

namespace hawser::detail {

/// What stands behind every signal and queue: a rising value, which tells its waiters when their targets are reached or
/// have failed. Thread-safe, and the value is sequentially consistent.
///
/// The timeline of a shared signal is a copy of a `remote_counter`. Changes go there, and whoever finds a target
/// undecided brings the copy up to date. So what is decided here stays decided, whatever a peer writes.
class timeline {
 public:
  [[nodiscard, gnu::noinline]] static boost::intrusive_ptr<timeline> make(
      std::shared_ptr<remote_counter> remote = nullptr) {
    return new timeline{std::move(remote)};
  }

  /// Null unless this is a shared signal's.
  [[nodiscard]] remote_counter* remote() const noexcept { return remote_.get(); }

  [[nodiscard]] waiter_list& waiters() noexcept { return waiters_; }
  [[nodiscard]] timeline_context& context() noexcept { return context_; }

  /// The counter that those who advance write to.
  [[nodiscard]] const std::atomic<std::uint64_t>& native() const noexcept {
    return remote_ ? remote_->value() : value_;
  }

  /// The raw counter of a timeline that is not shared. It may run past a failure.
  [[nodiscard]] const std::atomic<std::uint64_t>& counter() const noexcept { return value_; }

  /// Whether the counter has got to `target`, which may have failed all the same.
  [[nodiscard]] bool passed(std::uint64_t target) noexcept {
    if (passed_here(target)) return true;
    if (!remote_) [[likely]]
      return false;
    catch_up();
    return passed_here(target);
  }

  [[nodiscard]] bool failed() const noexcept { return failures_.any(); }

  /// The highest target that has not failed.
  [[nodiscard]] std::uint64_t bound() const noexcept { return failures_.bound(); }

  /// The highest target that is reached.
  [[nodiscard]] std::uint64_t value() noexcept {
    if (remote_) catch_up();
    const std::uint64_t raw = value_.load();
    return std::min(raw, bound());
  }

  [[nodiscard]] wait_status status(std::uint64_t target) noexcept {
    if (remote_ && !passed(target) && remote_->check_holders_if_due()) catch_up();
    const wait_status unless_failed = passed(target) ? wait_status::reached : wait_status::pending;
    const failure_record::failure* const found = failures_.of(target);
    return found != nullptr ? found->status : unless_failed;
  }

  /// Why `target` failed, or null. Only `status` looks at other processes.
  [[nodiscard]] std::exception_ptr error(std::uint64_t target) const noexcept {
    const failure_record::failure* const found = failures_.of(target);
    return found != nullptr ? found->error : nullptr;
  }

  /// Sets the value. For a timeline with one writer.
  void publish(std::uint64_t value) noexcept {
    value_.store(value);
    notify_up_to(value);
  }

  /// Raises the value to at least `value`. For any number of writers.
  void raise(std::uint64_t value) noexcept {
    if (remote_) {
      remote_->raise(value);
      if (waiters_.due(value)) catch_up();
    } else {
      raise_to(value_, value);
      notify_up_to(value);
    }
  }

  void increment() noexcept { notify_up_to(value_.fetch_add(1) + 1); }

  /// Copies the remote value and failures, and tells the watchers. It reads the value first, as any reader does.
  ///
  /// Like every change, it returns only when they have been told, even if another thread got there first.
  [[gnu::noinline]] void catch_up() noexcept {
    const std::uint64_t value = remote_->value().load();
    if (const unsigned recorded = remote_->failures(); (recorded & ~copied_failures_.load()) != 0) [[unlikely]] {
      for (std::size_t i = 0; i < remote_counter::most_failures; ++i) {
        if ((recorded & (1U << i)) != 0) fail_above(remote_->bound(i), &value_, remote_->error(i));
      }
      copied_failures_.fetch_or(recorded);
    }
    if (!passed_here(value)) raise_to(value_, value);
    notify_up_to(value);
  }

  /// Fails, in this process, every target above both `spared` and `*reached`, unless it has failed already. `reached`
  /// may be null, and is read only once the failure shows.
  [[gnu::noinline]] void fail_above(std::uint64_t spared, const std::atomic<std::uint64_t>* reached,
                                    std::exception_ptr error) noexcept {
    const std::uint64_t bound = failures_.add(spared, reached, std::move(error));
    if (bound != unreachable) notify(bound + 1, unreachable);
  }

  /// Fails every target that is neither reached nor at most `spared`.
  void fail(std::exception_ptr error, std::uint64_t spared = 0) noexcept {
    if (!remote_) return fail_above(spared, &value_, std::move(error));
    remote_->fail(error, spared);
    catch_up();
  }

  /// Lists the watcher unless the counter has passed `target`. Look at the status afterwards: the watcher is not told
  /// of a failure that came first, nor of anything in another process until somebody looks.
  void watch(watcher& node, std::uint64_t target) noexcept { waiters_.add(node, target, value_); }

  /// How many `timeline_ptr`s there are, with those that have been paid for in advance.
  [[nodiscard]] std::size_t references() const noexcept { return references_.load(std::memory_order_acquire); }

  void add_references(std::size_t count) noexcept { references_.fetch_add(count, std::memory_order_relaxed); }

  void drop_references(std::size_t count) noexcept {
    if (references_.fetch_sub(count, std::memory_order_acq_rel) == count) [[unlikely]]
      destroy();
  }

 private:
  explicit timeline(std::shared_ptr<remote_counter> remote) noexcept : remote_{std::move(remote)} {}

  [[nodiscard]] bool passed_here(std::uint64_t target) const noexcept { return value_.load() >= target; }

  void notify_up_to(std::uint64_t value) noexcept {
    if (waiters_.due(value)) [[unlikely]]
      notify(0, value);
  }

  [[gnu::noinline]] void notify(std::uint64_t first, std::uint64_t last) noexcept {
    if (!remote_) waiters_.spinner().note_wake();  // those who sleep on a remote counter learn from that
    waiters_.notify(first, last);
  }

  [[gnu::noinline]] void destroy() noexcept { delete this; }

  friend void intrusive_ptr_add_ref(timeline* self) noexcept { self->add_references(1); }
  friend void intrusive_ptr_release(timeline* self) noexcept { self->drop_references(1); }

  // Written by whoever advances.
  alignas(sharing_distance) std::atomic<std::uint64_t> value_{0};
  // Written by whoever copies points.
  alignas(sharing_distance) std::atomic<std::size_t> references_{0};
  // Written only at failures.
  alignas(sharing_distance) std::shared_ptr<remote_counter> remote_;
  std::atomic<unsigned> copied_failures_{0};
  failure_record failures_;
  waiter_list waiters_;
  timeline_context context_;
};

using timeline_ptr = boost::intrusive_ptr<timeline>;

}  // namespace hawser::detail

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
#include <hawser/os/recycled.hpp>
#include <hawser/sync/detail/counter.hpp>
#include <hawser/sync/detail/counter_fence.hpp>
#include <hawser/sync/detail/failure_record.hpp>
#include <hawser/sync/detail/reference_count.hpp>
#include <hawser/sync/detail/remote_counter.hpp>
#include <hawser/sync/detail/timeline_context.hpp>
#include <hawser/sync/detail/waiter_list.hpp>
#include <hawser/sync/wait_status.hpp>

namespace hawser::detail {

/// What stands behind every signal and queue: a rising value, which tells its waiters when their targets are reached or
/// have failed. Thread-safe, and the value is sequentially consistent for those who `watch` it.
///
/// The timeline of a shared signal is a copy of a `remote_counter`. Changes go there, and whoever finds a target
/// undecided brings the copy up to date. So what is decided here stays decided, whatever a peer writes.
///
/// A queue's own timeline counts the commands that have ended, and never fails. Its points are on a *generation* of
/// that base, which has the same value, waiters and context but failures of its own, and which `reset` replaces.
class timeline : public recycled {
 public:
  [[nodiscard, gnu::noinline]] static boost::intrusive_ptr<timeline> make(
      std::shared_ptr<remote_counter> remote = nullptr) {
    return new timeline{std::move(remote)};
  }

  /// A generation of `base`, for the commands after those that have ended.
  [[nodiscard, gnu::cold]] static boost::intrusive_ptr<timeline> make_generation(timeline& base) {
    boost::intrusive_ptr<timeline> made = make();
    made->base_ = &base;
    made->start_ = base.value_.load();
    base.references_.add(1);
    return made;
  }

  /// Itself, unless it is a generation.
  [[nodiscard]] timeline& base() const noexcept { return *base_; }

  /// The value that a generation began with.
  [[nodiscard]] std::uint64_t start() const noexcept { return start_; }

  /// Null unless this is a shared signal's.
  [[nodiscard]] remote_counter* remote() const noexcept { return remote_.get(); }

  [[nodiscard]] waiter_list& waiters() const noexcept { return base_->waiters_; }
  [[nodiscard]] counter_fence& fence() const noexcept { return base_->fence_; }
  [[nodiscard]] timeline_context& context() const noexcept { return base_->context_; }

  /// For a signal. All attachments of a shared one in this process have the same.
  [[nodiscard]] signal_plans& plans() const noexcept { return remote_ ? remote_->plans() : context().plans; }

  /// The counter that those who advance write to.
  [[nodiscard]] const std::atomic<std::uint64_t>& native() const noexcept {
    return remote_ ? remote_->value() : counter();
  }

  /// The raw counter of a timeline that is not shared. It may run past a failure.
  [[nodiscard]] const std::atomic<std::uint64_t>& counter() const noexcept { return base_->value_; }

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
    const std::uint64_t raw = counter().load();
    return std::min(raw, bound());
  }

  [[nodiscard]] wait_status status(std::uint64_t target) noexcept {
    const bool has_passed = passed_here(target);
    if (failed() || (remote_ && !has_passed)) return status_slowly(target);
    return has_passed ? wait_status::reached : wait_status::pending;
  }

  /// Why `target` has failed, whether or not that shows yet; or null. Only `status` looks at other processes.
  [[nodiscard, gnu::noinline]] std::exception_ptr error(std::uint64_t target) const noexcept {
    const failure_record::failure* const found = failures_.of(target);
    return found != nullptr ? found->error : nullptr;
  }

  /// The error that goes with `status`: null unless that is a failure.
  [[nodiscard, gnu::noinline]] std::exception_ptr shown_error(std::uint64_t target) noexcept {
    if (const wait_status found = status(target); found == wait_status::pending || found == wait_status::reached)
      return nullptr;
    if (std::exception_ptr recorded = error(target)) return recorded;
    return make_error(errc::peer_lost, "signal: at value ", value_.load(), " of ", target,
                      ", every other process that could advance it has died or dropped it");
  }

  /// Sets the value. For a timeline with one writer.
  void publish(std::uint64_t value) noexcept {
    fence_.store(value_, value);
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
        if ((recorded & (1U << i)) != 0) fail_here(remote_->error(i), remote_->bound(i));
      }
      copied_failures_.fetch_or(recorded);
    }
    if (!passed_here(value)) raise_to(value_, value);
    notify_up_to(value);
  }

  /// For a generation: fails every target above `spared`, or with `spare_started` above `started`. That shows, and the
  /// watchers must be told by `reveal`, once the commands that have started have ended.
  void stop(std::exception_ptr error, std::uint64_t spared, const std::atomic<std::uint64_t>& started,
            bool spare_started) noexcept {
    failures_.add(spared, spare_started ? &started : nullptr, &started, std::move(error));
  }

  /// For a generation that has been stopped: tells the watchers, if the failure shows.
  [[gnu::cold]] void reveal() noexcept {
    if (status(refused_ticket) != wait_status::pending) base_->notify(counter().load() + 1, unreachable);
  }

  /// For a signal: fails every target that is neither reached nor at most `spared`.
  void fail(std::exception_ptr error, std::uint64_t spared = 0) noexcept {
    if (!remote_) return fail_here(std::move(error), spared);
    remote_->fail(error, spared);
    catch_up();
  }

  /// Lists the watcher unless the counter has passed `target`. Look at the status afterwards: the watcher is not told
  /// of a failure that came first, nor of anything in another process until somebody looks.
  void watch(watcher& node, std::uint64_t target) const noexcept { waiters().add(node, target, counter(), fence()); }

  /// Counts the `timeline_ptr`s.
  [[nodiscard]] reference_count& references() noexcept { return references_; }

 private:
  explicit timeline(std::shared_ptr<remote_counter> remote) noexcept : remote_{std::move(remote)} {}

  [[nodiscard]] bool passed_here(std::uint64_t target) const noexcept { return counter().load() >= target; }

  [[gnu::cold]] void fail_here(std::exception_ptr error, std::uint64_t spared) noexcept {
    const std::uint64_t bound = failures_.add(spared, &value_, nullptr, std::move(error));
    if (bound != unreachable) notify(bound + 1, unreachable);
  }

  [[gnu::noinline]] wait_status status_slowly(std::uint64_t target) noexcept {
    const bool is_deserted = remote_ && !passed(target) && look_for_peers();
    const bool has_passed = passed_here(target);
    if (const failure_record::failure* const found = failures_.of(target)) [[unlikely]]
      return has_passed || passed_here(found->shows_at) ? found->status : wait_status::pending;
    if (has_passed) return wait_status::reached;
    return is_deserted ? wait_status::peer_lost : wait_status::pending;
  }

  /// Returns whether the signal is deserted. Read the value afterwards, as the last peer may have raised it.
  bool look_for_peers() noexcept {
    if (remote_->check_holders_if_due()) catch_up();
    if (!remote_->deserted()) return false;
    catch_up();
    if (!failed()) notify(0, unreachable);
    return true;
  }

  void notify_up_to(std::uint64_t value) noexcept {
    if (waiters_.due(value)) [[unlikely]]
      notify(0, value);
  }

  [[gnu::noinline]] void notify(std::uint64_t first, std::uint64_t last) noexcept {
    if (!remote_) waiters_.spinner().note_wake();  // those who sleep on a remote counter learn from that
    waiters_.notify(first, last);
  }

  [[gnu::noinline]] void destroy() noexcept {  // NOLINT(misc-no-recursion): a base is no generation
    if (base_ != this) intrusive_ptr_release(base_);
    delete this;
  }

  friend void intrusive_ptr_add_ref(timeline* self) noexcept { self->references_.add(1); }
  // NOLINTNEXTLINE(misc-no-recursion)
  [[gnu::noinline]] friend void intrusive_ptr_release(timeline* self) noexcept {
    if (self->references_.drop_one()) [[unlikely]]
      self->destroy();
  }

  // Written by whoever advances.
  alignas(sharing_distance) std::atomic<std::uint64_t> value_{0};
  // Written by whoever copies points.
  alignas(sharing_distance) reference_count references_;
  // Written only at failures.
  alignas(sharing_distance) std::shared_ptr<remote_counter> remote_;
  timeline* base_ = this;
  std::uint64_t start_ = 0;
  std::atomic<unsigned> copied_failures_{0};
  counter_fence fence_;
  failure_record failures_;
  waiter_list waiters_;
  timeline_context context_;
};

using timeline_ptr = boost::intrusive_ptr<timeline>;

}  // namespace hawser::detail

#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <mutex>
#include <new>
#include <optional>
#include <utility>

#include <hawser/backend/gpu/api.hpp>
#include <hawser/backend/gpu/device_clock.hpp>
#include <hawser/backend/gpu/fences.hpp>
#include <hawser/base/detail/cpu.hpp>
#include <hawser/base/detail/intrusive.hpp>
#include <hawser/base/detail/process_wide.hpp>
#include <hawser/os/nap.hpp>
#include <hawser/queue/progress.hpp>

namespace hawser::detail::gpu {

template <class Api>
class fenced_stream;

/// All streams of one runtime.
template <class Api>
struct [[gnu::visibility("default")]] stream_list {
  std::mutex mutex;
  boost::intrusive::list<fenced_stream<Api>> streams;
};

/// How to issue a command.
struct handling {
  bool uses_device = true;
  bool follows_others = false;  ///< It must come after what the program has issued to the default stream.
  bool has_followers = false;   ///< Somebody waits for it who holds no point.
  bool follows_named = false;   ///< An access may come to wait for the command before it.
  const stopwatch* watch = nullptr;
  const point* dependency = nullptr;
};

/// A stream, and the events that tell how far it has got.
///
/// An event costs about as much as a launch, so a command gets one only if somebody could tell the difference. That is
/// known when the next command comes: if no point or access record names this one by then, none ever will. The
/// queue's thread fences the last one.
///
/// Those who issue or fence hold the queue's lock, and have the device current. One thread at a time collects,
/// without that lock.
template <class Api>
class fenced_stream : public boost::intrusive::list_base_hook<> {
 public:
  fenced_stream(int ordinal, typename Api::stream stream, std::size_t size, queue_progress progress, copier<Api>& side)
      : ordinal_{ordinal},
        stream_{stream},
        longest_run_{std::max<std::size_t>(size / 8, 1)},
        progress_{progress},
        clock_{ordinal, side} {
    const std::lock_guard lock{all().mutex};
    all().streams.push_back(*this);
  }

  fenced_stream(const fenced_stream&) = delete;
  fenced_stream& operator=(const fenced_stream&) = delete;

  ~fenced_stream() {
    const std::lock_guard lock{all().mutex};
    all().streams.erase(all().streams.iterator_to(*this));
  }

  /// Whether a device may be working for any queue of the process.
  [[nodiscard]] static bool any_busy() noexcept {
    const std::lock_guard lock{all().mutex};
    return std::ranges::any_of(all().streams, [](const fenced_stream& each) { return each.last_work_ > each.passed_; });
  }

  /// What this stream must wait for in place of `target`, which is null if the device is past that already. Nothing
  /// unless `target` is a command that some device has been given, which then only a fault can fail.
  ///
  /// A submitter fences its own stream first. So two that ask for each other's events never need each other's locks.
  [[nodiscard]] static std::optional<event_ptr<Api>> event_for(const point& target) noexcept {
    const std::lock_guard lock{all().mutex};
    for (fenced_stream& each : all().streams) {
      if (each.progress_.timeline() == target.timeline()) return each.lend_event(target.value());
    }
    return std::nullopt;
  }

  [[nodiscard]] typename Api::stream stream() const noexcept { return stream_; }
  [[nodiscard]] int ordinal() const noexcept { return ordinal_; }

  /// Throws `errc::not_supported` while the program is capturing the stream, since nothing that is issued would run.
  void refuse_if_captured() const {
    if (is_captured()) [[unlikely]]
      throw_error(errc::not_supported, "queue: its stream is being captured into a graph; end the capture first");
  }

  /// Declares that others may issue to the stream, whose work a command's point must neither miss nor wait for.
  void expose() noexcept {
    if (exposed_.exchange(true, std::memory_order_relaxed) || progress_.is_entered()) return;
    const device_scope<Api> current{ordinal_};
    const std::lock_guard lock{progress_};
    fence_own();
  }

  /// Runs `function(stream)` unless the queue has failed. What it throws fails the command.
  template <class Function>
  void issue(std::uint64_t ticket, Function& function, const handling& how) noexcept {
    if (fenced() != issued() && (how.follows_named || progress_.has_points())) fence_tail();
    if (how.uses_device || how.follows_others || is_exposed() || how.watch != nullptr)
      last_work_.store(ticket, std::memory_order_relaxed);
    if (how.watch != nullptr || how.dependency != nullptr) [[unlikely]]
      return issue_with_own_fence(ticket, function, how);
    attempt(ticket, [&] { function(stream_); });
    issued_.store(ticket, std::memory_order_release);
    if (is_exposed() || how.has_followers || ticket - fenced() >= longest_run_) fence_tail();
  }

  /// Fences the queue's own commands.
  void fence_own() noexcept {
    if (fenced() != issued()) fence_tail();
  }

  /// Fences the queue's own commands, for a caller that does not hold the lock. It does nothing if that is taken.
  void try_to_fence() noexcept {
    if (const std::unique_lock lock{progress_, std::try_to_lock}) fence_own();
  }

  /// Before a command that the host runs: fences all that it must follow.
  void fence_all(bool follows_others) noexcept {
    if (!follows_others && !is_exposed()) return fence_own();
    add({.ticket = issued()}, true);
  }

  /// After a command that the host ran.
  void skip(std::uint64_t ticket) noexcept {
    issued_.store(ticket, std::memory_order_release);
    fenced_.store(ticket, std::memory_order_release);
  }

  /// For those who do not hold the lock too. They acquire the fences and failures up to there.
  [[nodiscard]] std::uint64_t issued() const noexcept { return issued_.load(std::memory_order_acquire); }
  [[nodiscard]] std::uint64_t fenced() const noexcept { return fenced_.load(std::memory_order_acquire); }

  [[nodiscard]] bool has_fences() const noexcept { return fences_.size() != 0; }

  /// Completes the commands that the device has finished. It polls, because HIP's waits hold locks that submitters
  /// need.
  ///
  /// It looks ahead in growing strides, since one event answers for all before it, and a query takes locks and cache
  /// lines from the submitter.
  void collect() noexcept {
    for (std::size_t stride = 1;;) {
      const std::size_t count = std::min(stride, fences_.size());
      if (count == 0 || (count == 1 && !is_passed(fences_[0]))) return;
      if (count != 1 && !is_seen(fences_[count - 1])) {
        stride = 1;
        continue;
      }
      for (std::size_t i = 0; i < count; ++i) {
        if (!retire(fences_[0])) return;
      }
      stride = count * 8;
    }
  }

 private:
  [[nodiscard]] static stream_list<Api>& all() { return process_wide<stream_list<Api>>(); }

  [[nodiscard]] bool is_exposed() const noexcept { return exposed_.load(std::memory_order_relaxed); }

  /// Only a stream that the program knows of can be.
  [[nodiscard]] bool is_captured() const noexcept {
    bool answer = false;
    return is_exposed() && succeeds<Api>(Api::is_captured(answer, stream_)) && answer;
  }

  template <class Work>
  void attempt(std::uint64_t ticket, Work work) noexcept try {
    if (progress_.start(ticket)) work();
  } catch (...) {
    progress_.fail(ticket, std::current_exception());
  }

  template <class Function>
  [[gnu::noinline]] void issue_with_own_fence(std::uint64_t ticket, Function& function, const handling& how) noexcept {
    fence<Api> own{.ticket = ticket, .dependency = how.dependency != nullptr ? *how.dependency : point{}};
    attempt(ticket, [&] {
      if (how.watch == nullptr) return function(stream_);
      refuse_if_captured();
      event_ptr<Api> end = fences_.take_event(timing::on);
      own.start = fences_.take_event(timing::on);
      own.issued_at = clock::now();
      own.start->record(stream_);
      function(stream_);
      end->record(stream_);
      own.end = std::move(end);
      own.watch = *how.watch;
    });
    issued_.store(ticket, std::memory_order_release);
    if (!add(std::move(own))) progress_.fail(ticket, std::make_exception_ptr(std::bad_alloc{}));
  }

  /// If there is no memory, the queue's thread finds the tail unfenced and tries again.
  [[gnu::noinline]] void fence_tail() noexcept { add({.ticket = issued()}); }

  /// A captured stream was given nothing, and an event would become part of the graph.
  bool add(fence<Api> next, bool follows_others = false) noexcept {
    const bool has_work = last_work_.load(std::memory_order_relaxed) > fenced() || follows_others || is_exposed();
    if (!next.end && has_work && !is_captured()) {
      try {
        event_ptr<Api> end = fences_.take_event(timing::off);
        end->record(stream_);
        next.end = std::move(end);
      } catch (const std::exception&) {
        next.lost = true;
      }
    }
    const std::uint64_t ticket = next.ticket;
    if (!fences_.push(std::move(next))) return false;
    fenced_.store(ticket, std::memory_order_release);
    return true;
  }

  /// It gives up if it needs the lock and that is slow to come. The host then does the waiting.
  [[nodiscard]] std::optional<event_ptr<Api>> lend_event(std::uint64_t ticket) noexcept {
    if (ticket > issued()) return std::nullopt;
    if (ticket > fenced()) {
      if (progress_.is_entered()) return std::nullopt;
      const device_scope<Api> current{ordinal_};
      const deadline limit = clock::now() + std::chrono::milliseconds{100};
      for (try_to_fence(); ticket > fenced(); try_to_fence()) {
        if (clock::now() > limit) return std::nullopt;
        yield_cpu();
      }
    }
    std::optional<event_ptr<Api>> found = fences_.event_for(ticket);
    if (!found && ticket <= passed_) found.emplace();
    if (progress_.has_stopped()) return std::nullopt;
    return found;
  }

  [[nodiscard]] static bool is_seen(const fence<Api>& next) noexcept {
    return next.end && succeeds<Api>(Api::query(next.end->native()));
  }

  /// For the first fence. After a fault, every command that is not known to have ended fails.
  [[nodiscard]] bool is_passed(const fence<Api>& first) noexcept {
    typename Api::status status = first.end ? Api::query(first.end->native()) : Api::success;
    if (first.lost) status = Api::query_stream(stream_);
    if (!succeeds<Api>(status) && status == Api::not_ready) return false;
    if (status != Api::success) status = Api::synchronize(stream_);
    if (!succeeds<Api>(status)) {
      progress_.fail(progress_.completed() + 1,
                     make_error(errc::device_failed, "queue: the device failed: ", Api::text_of(status)));
    }
    return true;
  }

  /// Reports the first fence, which is passed, unless the host has yet to see its dependency decided.
  [[nodiscard]] bool retire(const fence<Api>& first) noexcept {
    const std::uint64_t ticket = first.ticket;
    if (!progress_.has_failed(ticket)) {
      if (const timeline_view other = first.dependency.timeline();
          other && other.status(first.dependency.value()) == wait_status::pending) {
        other.note_awaited(first.dependency.value());
        return false;
      }
      if (std::exception_ptr error = first.dependency.error()) progress_.fail(ticket, std::move(error));
      deliver_times(first);
    }
    passed_.store(ticket, std::memory_order_relaxed);
    fences_.pop();
    if (ticket > progress_.completed()) progress_.complete(ticket);
    return true;
  }

  void deliver_times(const fence<Api>& timed) noexcept try {
    if (timed.watch) timed.watch->record(clock_.times_of(timed));
  } catch (...) {
    progress_.fail(timed.ticket, std::current_exception());
  }

  const int ordinal_;
  const typename Api::stream stream_;
  const std::size_t longest_run_;  ///< Of commands without a fence, so that room and dropped buffers come back.
  const queue_progress progress_;

  // Written under the queue's lock.
  alignas(sharing_distance) std::atomic<std::uint64_t> issued_{0};
  std::atomic<std::uint64_t> fenced_{0};
  std::atomic<std::uint64_t> last_work_{0};  ///< The latest command that the device has a part in.
  std::atomic<bool> exposed_{false};

  // Written by the thread that collects.
  alignas(sharing_distance) std::atomic<std::uint64_t> passed_{0};
  device_clock<Api> clock_;
  fence_list<Api> fences_;
};

}  // namespace hawser::detail::gpu

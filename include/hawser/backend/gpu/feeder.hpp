#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <utility>

#include <hawser/backend/common/held_queue.hpp>
#include <hawser/backend/common/step.hpp>
#include <hawser/backend/gpu/api.hpp>
#include <hawser/backend/gpu/collector.hpp>
#include <hawser/backend/gpu/fenced_stream.hpp>
#include <hawser/backend/gpu/pacer.hpp>
#include <hawser/backend/gpu/services.hpp>
#include <hawser/base/detail/cpu.hpp>
#include <hawser/queue/progress.hpp>

namespace hawser::detail::gpu {

/// Issues one queue's commands to a stream, in order, and reports on them. Submitters hold the queue's lock.
template <class Api>
class feeder {
 public:
  feeder(services<Api>& device, typename Api::stream stream, std::size_t size, queue_progress progress)
      : ordinal_{device.ordinal},
        progress_{progress},
        stream_{device.ordinal, stream, size, progress, device.copies},
        pace_{progress},
        held_{*this, size, progress} {
    auto helper = std::make_unique<collector<Api>>(stream_, progress);
    collector_ = helper.get();
    held_.start();
    progress.set_wait_helper(std::move(helper));
  }

  feeder(const feeder&) = delete;
  feeder& operator=(const feeder&) = delete;

  ~feeder() {
    held_.stop();
    collector_->detach();
  }

  [[nodiscard]] fenced_stream<Api>& device_side() noexcept { return stream_; }
  [[nodiscard]] std::uint64_t submitted() const noexcept { return held_.submitted(); }

  /// Returns the ticket, or 0 if the queue is full. `make()` returns a function that issues the command to a stream.
  template <class Make>
  [[nodiscard]] std::uint64_t try_issue(Make make, handling how) {
    const std::uint64_t ticket = held_.next_ticket();
    if (ticket == 0) return 0;
    how.follows_named = progress_.is_named(ticket - 1);
    if (held_.is_holding()) [[unlikely]]
      return hold_issue(ticket, make, how);
    const device_scope<Api> current{ordinal_};
    auto function = make();
    held_.accept(ticket);
    stream_.issue(ticket, function, how);
    return ticket;
  }

  /// Holds the step that `make()` returns. Returns the ticket, or 0 if the queue is full.
  template <class Make>
  [[nodiscard]] std::uint64_t try_submit_step(Make make, bool follows_others) {
    const std::uint64_t ticket = held_.next_ticket();
    if (ticket == 0) return 0;
    const device_scope<Api> current{ordinal_};
    stream_.fence_all(follows_others);
    return held_.hold(ticket, {.work = make()});
  }

  /// Has the device wait for `target`. Returns the ticket, 0 if the queue is full, or nothing if the device cannot.
  [[nodiscard]] std::optional<std::uint64_t> try_wait_on_device(const point& target) {
    const std::uint64_t ticket = held_.next_ticket();
    if (ticket == 0) return 0;
    if (held_.is_holding()) return std::nullopt;
    const device_scope<Api> current{ordinal_};
    stream_.fence_own();
    const std::optional<event_ptr<Api>> source = stream_.event_for(target);
    if (!source) return std::nullopt;
    held_.accept(ticket);
    issue_wait(ticket, *source, target);
    return ticket;
  }

 private:
  friend held_queue<feeder, handling>;

  template <class Make>
  [[gnu::noinline]] std::uint64_t hold_issue(std::uint64_t ticket, Make& make, handling how) {
    struct bound {
      void operator()() { function(stream); }

      decltype(std::declval<Make&>()()) function;
      typename Api::stream stream;
    };
    std::unique_ptr<step> work = make_step([&] { return bound{make(), stream_.stream()}; });
    if (how.watch != nullptr) how.watch = &work->watch.emplace(*how.watch);
    return held_.hold(ticket, {.work = std::move(work), .draft = how});
  }

  /// A null `source` stands for a target that no device is still working for.
  // NOLINTNEXTLINE(bugprone-exception-escape): `issue` catches what the function throws
  void issue_wait(std::uint64_t ticket, const event_ptr<Api>& source, const point& target) noexcept {
    const auto wait = [this, &source](typename Api::stream stream) {
      if (!source) return;
      stream_.refuse_if_captured();
      check<Api>(Api::wait(stream, source->native()), "wait");
    };
    const point* const dependency = is_reached(target) ? nullptr : &target;
    stream_.issue(ticket, wait, {.uses_device = source != nullptr, .follows_named = true, .dependency = dependency});
  }

  // What `held_queue` asks of a device.

  void begin_serving() const noexcept { adopt_thread<Api>(ordinal_); }

  void collect() noexcept {
    const std::uint64_t before = progress_.completed();
    const std::uint64_t issued = stream_.issued();
    newly_issued_ = issued - std::exchange(issued_before_, issued);
    collector_->collect();
    if (newly_issued_ != 0 || progress_.completed() != before) pace_.note_change(before);
  }

  // NOLINTNEXTLINE(bugprone-exception-escape): `issue` catches what `run` throws
  [[nodiscard]] handover hand_over(std::uint64_t ticket, held_command<handling>& next) noexcept {
    if (next.draft) {
      const auto run = [this, &next](typename Api::stream /*bound*/) {
        if (next.draft->uses_device) stream_.refuse_if_captured();
        next.work->run();
      };
      const std::lock_guard lock{progress_};
      stream_.issue(ticket, run, *next.draft);
      return handover::taken;
    }
    if (const point& target = next.work->dependency; target.timeline() && !next.work->watch) {
      const bool is_pending = target.timeline().status(target.value()) == wait_status::pending;
      const std::optional<event_ptr<Api>> source = is_pending ? stream_.event_for(target) : std::nullopt;
      if (source || target.status() == wait_status::reached) {
        const std::lock_guard lock{progress_};
        issue_wait(ticket, source.value_or(nullptr), target);
        return handover::taken;
      }
    }
    return ticket == progress_.completed() + 1 && !stream_.has_fences() ? handover::on_host : handover::later;
  }

  void pass_over(std::uint64_t ticket) noexcept {
    const std::lock_guard lock{progress_};
    stream_.skip(ticket);
  }

  void complete(std::uint64_t ticket) noexcept {
    pace_.note_change(ticket - 1);
    collector_->complete(ticket);
  }

  [[nodiscard]] bool pause(bool /*is_holding*/) noexcept {
    if (try_to_fence()) return true;
    const std::uint64_t completed = progress_.completed();
    if (completed == submitted() && pace_.is_drowsy()) return false;
    pace_.pause(completed, newly_issued_ > 1);
    return true;
  }

  /// A pause is short, and `held_queue` ends a nap itself.
  static void interrupt() noexcept {}

  /// Fences the last command once no more seem to come, or somebody waits. A submitter who has the lock sees to the
  /// fences itself.
  [[nodiscard]] bool try_to_fence() noexcept {
    const std::uint64_t fenced = stream_.fenced();
    if (fenced >= issued_before_ || (newly_issued_ != 0 && !progress_.is_awaited_beyond(fenced))) return false;
    stream_.try_to_fence();
    return stream_.fenced() != fenced;
  }

  const int ordinal_;
  const queue_progress progress_;
  fenced_stream<Api> stream_;
  collector<Api>* collector_ = nullptr;  ///< The queue's timeline owns it.
  // The thread's.
  alignas(sharing_distance) pacer pace_;
  std::uint64_t issued_before_ = 0;
  std::uint64_t newly_issued_ = 0;  ///< Between the last two looks.
  held_queue<feeder, handling> held_;
};

}  // namespace hawser::detail::gpu

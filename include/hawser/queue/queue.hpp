#pragma once

#include <array>
#include <chrono>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <memory>
#include <mutex>
#include <optional>
#include <type_traits>
#include <utility>

#include <hawser/base/detail/internals.hpp>
#include <hawser/device/device.hpp>
#include <hawser/queue/command.hpp>
#include <hawser/queue/concepts.hpp>
#include <hawser/queue/detail/engine.hpp>
#include <hawser/queue/detail/ring_size.hpp>
#include <hawser/queue/members.hpp>
#include <hawser/sync/detail/blocking.hpp>
#include <hawser/sync/point.hpp>

namespace hawser {

/// Runs commands in the order of their submission. Move-only; every other member may be called from many threads.
///
/// When a command fails, its point and all later ones fail with that error, later commands do not run, and the signals
/// that they would have advanced fail. The queue stays failed. Submitting to it or waiting for it from one of its own
/// commands throws `errc::would_deadlock`. The destructor waits for the commands, and cancels them first if an
/// exception is unwinding.
///
/// The members that build commands, such as `launch` and `copy`, are in `queue/members.hpp`.
template <queue_backend B>
class queue : public queue_members<queue<B>, B> {
 public:
  explicit queue(const device<B>& dev, const queue_options& options = {}) : queue{options, dev} {}

  /// Returns the command's point, after waiting for room if the ring is full.
  template <command_for<B> Command>
  point submit(Command command) {
    admit("submit");
    for (;;) {
      if (point made = offer(command); made.value() != 0) [[likely]]
        return made;
      wait_for_room();
    }
  }

  /// Returns nothing, and leaves `command` as it was, if the ring is full.
  template <class Command>
    requires command_for<std::remove_cvref_t<Command>, B>
  [[nodiscard]] std::optional<point> try_submit(Command&& command) {
    admit("try_submit");
    detail::owned<Command> owned(std::forward<Command>(command));  // NOLINT(modernize-use-auto): it may be a reference
    point made = offer(owned);
    return made.value() != 0 ? std::optional{std::move(made)} : std::nullopt;
  }

  /// The point of the latest command; a failed one if the queue has failed.
  [[nodiscard]] point last_point() const {
    const std::uint64_t latest = live("last_point").stream.submitted();
    return ledger_->at(timeline_->failed() ? detail::unreachable : latest);
  }

  /// Waits until every command so far has ended or been thrown away. Then throws the queue's failure, if it has one.
  void finish() const {
    admit("finish");
    drain(*engine_);
    if (const std::exception_ptr error = ledger_->error()) std::rethrow_exception(error);
  }

  /// Fails every command that has not started, blocked waits included, with `errc::cancelled`. Does not wait.
  void cancel() const {
    live("cancel");
    timeline_->context().process.refuse_if_inherited("queue::cancel: the queue");
    ledger_->cancel();
  }

  /// How many commands may be unfinished before a submitter has to wait.
  [[nodiscard]] std::size_t size() const noexcept { return size_; }

  /// Whether a submitter would have to wait just now.
  [[nodiscard]] bool full() const {
    const std::uint64_t latest = live("full").stream.submitted();
    return latest >= ledger_->completed() + size_ && !timeline_->failed();
  }

  /// The backend's own handle.
  [[nodiscard]] decltype(auto) native() const
    requires requires(const typename B::stream& stream) { stream.native(); }
  {
    return live("native").stream.native();
  }

 private:
  friend detail::internals;
  using engine = detail::engine<typename B::context, typename B::stream>;

  template <class... Native>
  queue(const queue_options& options, const device<B>& dev, Native... borrowed)
      : size_{detail::checked_ring_size("queue", options.size)},
        engine_{new engine{dev.context(), detail::calls_of(detail::internals::state_of(dev)), options, borrowed...}},
        ledger_{engine_->ledger.get()},
        timeline_{&ledger_->timeline()} {}

  /// It holds a point, since a stream may report late on a command that has none.
  static void drain(engine& self) {
    const point latest = self.ledger->at(self.stream.submitted());
    detail::block_until_passed(view_of(latest));
    static_cast<void>(view_of(latest).observe());
  }

  engine& live(const char* call) const {
    if (!engine_) detail::throw_error(errc::invalid_argument, "queue::", call, ": the queue was moved from");
    return *engine_;
  }

  void admit(const char* call) const {
    live(call);
    if (timeline_->context().runner.is_this_thread()) {
      detail::throw_error(errc::would_deadlock, "queue::", call, ": called from one of this queue's own commands");
    }
  }

  /// Hands the command to the stream and records what it uses. Returns a default point if the ring is full, and a
  /// failed one if the queue has failed.
  template <class Command>
  point offer(Command& command) {
    constexpr bool advances_a_signal = Command::kind == command_kind::signal;
    engine& self = *engine_;
    if (timeline_->failed()) [[unlikely]] {
      if constexpr (advances_a_signal) ledger_->refuse(take_signal(command, detail::unreachable));
      return ledger_->at(detail::unreachable);
    }
    if (!ledger_->lock().try_lock()) [[unlikely]]
      wait_for_lock();
    const std::lock_guard lock{ledger_->lock(), std::adopt_lock};
    const std::uint64_t ticket = self.stream.try_submit(command);
    if (ticket == 0) return {};
    // The command may have run already, but the caller's handles keep its buffers alive until this returns.
    for_each_buffer(command, [&self, ticket](const auto& argument) {
      if (auto* const used = detail::internals::state_of(argument)) used->note_use(self.ledger, ticket);
    });
    if constexpr (advances_a_signal) ledger_->schedule(take_signal(command, ticket));
    return ledger_->issue_point(ticket);
  }

  static detail::queued_signal take_signal(command::signal& command, std::uint64_t ticket) noexcept {
    return {.ticket = ticket, .target = std::move(command.target), .value = command.value};
  }

  /// In a forked child, the lock may be held for good.
  [[gnu::noinline]] void wait_for_lock() const {
    const detail::process_stamp& process = timeline_->context().process;
    if (process.forked()) process.refuse_if_inherited("queue::submit: the queue");
    ledger_->lock().lock();
  }

  /// Holds out briefly for half of the ring, since taking each slot as it comes free makes the two threads fight over
  /// cache lines or, on one CPU, switch for every command.
  [[gnu::noinline]] void wait_for_room() const {
    constexpr std::chrono::microseconds patience{200};
    const std::uint64_t latest = engine_->stream.submitted();
    const auto wait_until_free = [&](std::size_t room, detail::deadline limit) {
      const std::array points{detail::point_view{timeline_, latest + room - size_},
                              detail::point_view{timeline_, detail::unreachable}};
      return detail::block_until(points, [&] { return points[0].passed() || timeline_->failed(); }, limit);
    };
    if (!wait_until_free((size_ + 1) / 2, detail::clock::now() + patience)) wait_until_free(1, detail::never);
  }

  std::size_t size_;
  std::unique_ptr<engine, detail::engine_deleter<&drain>> engine_;
  // The engine's, without the chains of loads that lead there.
  detail::ledger* ledger_;
  detail::timeline* timeline_;
};

/// A queue on a stream that stays the caller's, and must outlive it. Throws `errc::invalid_argument` if the stream is
/// another device's.
template <borrows_streams B>
[[nodiscard]] queue<B> borrow(const device<B>& dev, typename B::native_stream stream,
                              const queue_options& options = {}) {
  return detail::internals::make<queue<B>>(options, dev, stream);
}

/// A `queue` or a `proxy_queue`, of any backend.
template <class Q>
concept any_queue =
    queue_backend<typename Q::backend_type> && std::derived_from<Q, queue_members<Q, typename Q::backend_type>>;

}  // namespace hawser

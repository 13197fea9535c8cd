#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <memory>
#include <mutex>
#include <new>
#include <optional>
#include <source_location>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include <hawser/base/detail/internals.hpp>
#include <hawser/device/device.hpp>
#include <hawser/os/recycled.hpp>
#include <hawser/queue/command.hpp>
#include <hawser/queue/concepts.hpp>
#include <hawser/queue/detail/queue_state.hpp>
#include <hawser/queue/members.hpp>
#include <hawser/sync/point.hpp>

namespace hawser {

/// Runs commands in the order of their submission. Move-only; every other member may be called from many threads.
///
/// Unless it is manual, a command also comes after the earlier commands of other queues that conflict with it, and
/// fails if it reads what a failed one wrote.
///
/// When a command fails, its point and all later ones fail with that error, later commands do not run, and the signals
/// that they would have advanced fail. The queue stays failed until `reset`. Submitting to it or waiting for it from
/// one of its own commands throws `errc::would_deadlock`. The destructor waits for the commands, and cancels them first
/// if an exception is unwinding or they can never end.
///
/// The members that build commands, such as `launch` and `copy`, are in `queue/members.hpp`.
template <queue_backend B>
class queue : public queue_members<queue<B>, B> {
 public:
  /// Makes an empty queue on the device, and keeps the device open.
  explicit queue(const device<B>& dev, const queue_options& options = {}) : queue{options, dev} {}

  /// Submits a command, after waiting for room if the queue is full. Returns its point.
  template <command_for<B> Command>
  [[gnu::always_inline]] point submit(Command command) {
    admit("submit");
    return offer<true>(command);
  }

  /// Submits a command unless the queue is full. Then it returns nothing, and leaves `command` as it was.
  template <class Command>
    requires command_for<std::remove_cvref_t<Command>, B>
  [[nodiscard]] std::optional<point> try_submit(Command&& command) {
    admit("try_submit");
    detail::owned<Command> owned(std::forward<Command>(command));  // NOLINT(modernize-use-auto): it may be a reference
    point made = offer<false>(owned);
    return made.value() != 0 ? std::optional{std::move(made)} : std::nullopt;
  }

  /// The point of the latest command; a failed one if the queue has failed.
  [[nodiscard]] point last_point() const { return live("last_point").ledger->last_point(); }

  /// Waits until every command so far has ended or been thrown away. Then throws the queue's failure, if it has one.
  void finish(std::source_location where = std::source_location::current()) const {
    admit("finish");
    detail::drain(*ledger_, {"finish", where});
    if (const std::exception_ptr error = ledger_->error()) {
      detail::unseen_failures::note_seen(error);
      std::rethrow_exception(error);
    }
  }

  /// Waits as `finish` does, and makes the queue usable again if it has failed or been cancelled. Its old points stay
  /// failed, as do the bytes that those commands were to write.
  void reset(std::source_location where = std::source_location::current()) const {
    admit("reset");
    context_->process.refuse_if_inherited("queue::reset: the queue");
    const auto mend = [&] {
      if constexpr (requires { engine_->stream.reset(); }) engine_->stream.reset();
    };
    detail::reset(*ledger_, engine_->order, engine_->resetting, mend, {"reset", where});
  }

  /// Fails every command that has not started, blocked waits included, with `errc::cancelled`, and asks a running
  /// `call` to stop. Does not wait.
  void cancel() const {
    live("cancel");
    context_->process.refuse_if_inherited("queue::cancel: the queue");
    ledger_->cancel();
  }

  /// How many commands may be unfinished before a submitter has to wait.
  [[nodiscard]] std::size_t size() const noexcept { return size_; }

  /// The queue's name, which is empty if it was given none.
  [[nodiscard]] const std::string& name() const { return live("name").ledger->errors.name(); }

  /// The priority that is in force: `normal` if the backend lacks the one that was asked for.
  [[nodiscard]] hawser::priority priority() const {
    [[maybe_unused]] const engine& self = live("priority");
    if constexpr (requires { self.stream.priority(); }) {
      return self.stream.priority();
    } else {
      return hawser::priority::normal;
    }
  }

  /// Whether a submitter would have to wait just now.
  [[nodiscard]] bool full() const {
    engine& self = live("full");
    if (ledger_->stopped() || ledger_->submitted() < ledger_->completed() + size_) return false;
    if (context_->runner.includes_this_thread()) return true;  // it may hold the lock
    const std::lock_guard lock{ledger_->lock()};
    return !self.order.room().fits();
  }

  /// The backend's own handle.
  [[nodiscard]] decltype(auto) native() const
    requires requires(const typename B::stream& stream) { stream.native(); }
  {
    return live("native").stream.native();
  }

 private:
  friend detail::internals;
  using engine = detail::queue_state<B>;

  template <class... Native>
  queue(const queue_options& options, const device<B>& dev, Native... borrowed)
      : size_{options.size},
        engine_{open(dev, options, borrowed...)},
        ledger_{engine_->ledger.get()},
        context_{&ledger_->timeline().context()} {}

  template <class... Native>
  static engine* open(const device<B>& dev, const queue_options& options, Native... borrowed) try {
    return new engine{dev, options, borrowed...};
  } catch (const std::bad_alloc&) {
    detail::refuse_ring("queue", options.size);
  }

  static void drain(engine& self) { detail::drain_for_good(*self.ledger, self.order); }

  engine& live(const char* call) const {
    if (!engine_) detail::throw_error(errc::invalid_argument, "queue::", call, ": the queue was moved from");
    context_->process.refuse_if_forked("queue::", call, ": the queue");
    return *engine_;
  }

  void admit(const char* call) const {
    live(call);
    if (context_->runner.includes_this_thread()) {
      detail::throw_error(errc::would_deadlock, "queue::", call, ": called from one of this queue's own commands");
    }
  }

  /// Hands the command to the stream and records what it uses. Returns a failed point if the queue has failed, and a
  /// default one if the ring is full and it is not to wait.
  template <bool Waits, class Command>
  [[gnu::always_inline]] point offer(Command& command) {
    if constexpr (Command::kind == command_kind::replay && !graph_backend<B>) {
      return Waits || !full() ? command.recording().submit_each(*this, command.watches) : point{};
    } else {
      return offer_as_one<Waits>(command);
    }
  }

  template <bool Waits, class Command>
  [[gnu::always_inline]] point offer_as_one(Command& command) {
    constexpr command_kind kind = Command::kind;
    engine& self = *engine_;
    detail::ledger& ledger = *ledger_;
    const detail::access_stamp stamp = detail::stamp_command(has_a_call(command));
    ledger.lock().lock_noting();
    const std::lock_guard lock{ledger.lock(), std::adopt_lock};
    std::uint64_t ticket = 0;
    if constexpr (kind != command_kind::replay)
      ticket = self.order.template admit_quickly<!cpu_backend<B>>(ledger, command, stamp);
    if (ticket == 0) [[unlikely]] {
      auto accesses = accesses_of(command);
      ticket =
          detail::admit_slowly(ledger, self.order, accesses, stamp, {detail::name_of(kind), command.where()}, Waits);
      if (ticket == 0) return {};
      if (ticket == detail::refused_ticket) [[unlikely]] {
        if constexpr (kind == command_kind::signal) ledger.refuse(take_signal(command, ticket));
        return ledger.issue_point(ticket);
      }
    }

    try {
      if constexpr (kind == command_kind::wait) self.order.note_wait(command.target, ticket, command.where());
      if constexpr (kind == command_kind::signal) self.order.note_signal(command, ticket);
      if constexpr (kind == command_kind::call || kind == command_kind::replay)
        detail::internals::prepare(command, stamp, ledger);
      // A stream may free a place a moment after it reports the completion.
      while (self.stream.try_submit(command) == 0) [[unlikely]]
        detail::yield_cpu();
    } catch (...) {
      self.order.fill(ticket);
      throw;
    }

    // The command may have run already, but the caller's handles keep its buffers alive until this returns.
    for_each_buffer(command, [&self, ticket](const auto& argument) {
      if (auto* const used = detail::internals::state_of(argument)) used->note_use(self.ledger, ticket);
    });
    if constexpr (kind == command_kind::replay) detail::internals::state_of(command)->note_use(self.ledger, ticket);
    if constexpr (kind == command_kind::signal) ledger.schedule(take_signal(command, ticket));
    return ledger.issue_point(ticket);
  }

  template <class Command>
  [[nodiscard]] static bool has_a_call([[maybe_unused]] const Command& command) noexcept {
    if constexpr (Command::kind == command_kind::replay) {
      return detail::internals::state_of(command)->has_calls;
    } else {
      return Command::kind == command_kind::call;
    }
  }

  /// A list that the sequencer may change.
  template <class Command>
  [[nodiscard]] static auto accesses_of(const Command& command) {
    if constexpr (Command::kind == command_kind::replay) {
      const auto& all = detail::internals::state_of(command)->accesses;
      return std::vector<detail::declared_access, detail::recycling<detail::declared_access>>(all.begin(), all.end());
    } else {
      return detail::declared_accesses(command);
    }
  }

  static detail::queued_signal take_signal(command::signal& command, std::uint64_t ticket) noexcept {
    return {.ticket = ticket, .target = std::move(command.target), .value = command.value};
  }

  std::size_t size_;
  std::unique_ptr<engine, detail::engine_deleter<&drain>> engine_;
  // The engine's, without the chains of loads that lead there.
  detail::ledger* ledger_;
  const detail::timeline_context* context_;
};

/// A queue on a stream that stays the caller's, and must outlive it. Throws `errc::invalid_argument` if the stream is
/// another device's, or if the options ask for a priority.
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

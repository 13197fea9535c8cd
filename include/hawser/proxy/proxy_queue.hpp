#pragma once

#include <concepts>
#include <cstddef>
#include <memory>
#include <mutex>
#include <optional>
#include <source_location>
#include <string>
#include <tuple>
#include <type_traits>
#include <utility>

#include <hawser/base/detail/internals.hpp>
#include <hawser/os/nap.hpp>
#include <hawser/os/owned_mutex.hpp>
#include <hawser/queue/command.hpp>
#include <hawser/queue/members.hpp>
#include <hawser/queue/queue.hpp>
#include <hawser/sync/point.hpp>

namespace hawser {
namespace detail {

struct next_archetype {
  const point& operator()(const any_command auto& /*command*/) const { return *result; }

  const point* result;
};

}  // namespace detail

/// A function of `(command, next)` for any command, where `next(command)` passes one on and returns its point.
///
/// Not calling `next` drops the command, and calling it more often expands it. `next` is valid only during the call,
/// and what it returns only until it is called again, so copy a point to keep it.
template <class T>
concept interceptor = std::move_constructible<T> && std::invocable<T&, command::marker, detail::next_archetype>;

/// An interceptor that declares itself safe to call from many threads at once.
template <class T>
concept concurrent_interceptor = interceptor<T> && T::concurrent;

/// A queue whose commands pass through interceptors, the first listed first, on their way to the queue that it owns.
///
/// Interceptors run on the submitting thread and, unless all are concurrent, one submission at a time. Submitting to
/// the proxy or finishing it from inside them then throws `errc::would_deadlock`. What an interceptor throws goes to
/// the submitter, and does not fail the queue. The interceptors live until the queue's last command has ended.
template <any_queue Inner, interceptor... Interceptors>
class proxy_queue : public queue_members<proxy_queue<Inner, Interceptors...>, typename Inner::backend_type> {
 public:
  /// Takes over the queue. The first interceptor sees each command first.
  explicit proxy_queue(Inner inner, Interceptors... interceptors) : inner_{std::move(inner)} {
    auto made = std::make_shared<stages>(std::move(interceptors)...);
    stages_ = made.get();
    live("proxy_queue").keep(std::move(made));
    std::apply([&](Interceptors&... each) { (detail::internals::introduce(each, inner_), ...); }, stages_->all);
  }

  /// Passes the command through the interceptors. Returns a point that is reached when all that they have submitted,
  /// and all before that, have completed.
  template <command_for<typename Inner::backend_type> Command>
  point submit(Command command) {
    [[maybe_unused]] const auto turn = take_turn();
    auto sink = [this]<class Output>(Output&& output) { return inner_.submit(std::forward<Output>(output)); };
    return pass<0>(std::move(command), sink);
  }

  /// Submits the command unless the queue is full. Then it returns nothing, and the interceptors do not see the
  /// command, unless a concurrent submitter took the last slot meanwhile. Once one command is through, the rest of an
  /// expansion waits for room.
  template <class Command>
    requires command_for<std::remove_cvref_t<Command>, typename Inner::backend_type>
  [[nodiscard]] std::optional<point> try_submit(Command&& command) {
    admit("try_submit");
    [[maybe_unused]] const auto turn = take_turn_unless_full();
    if (turn.mutex() != nullptr && !turn.owns_lock()) return std::nullopt;
    if (full()) return std::nullopt;
    std::optional<bool> admitted;
    auto sink = [this, &admitted]<class Output>(Output&& output) {
      if (admitted) return *admitted ? inner_.submit(std::forward<Output>(output)) : last_point();
      std::optional<point> first = inner_.try_submit(std::forward<Output>(output));
      admitted = first.has_value();
      return first ? *std::move(first) : last_point();
    };
    point result = pass<0>(std::remove_cvref_t<Command>{std::forward<Command>(command)}, sink);
    return admitted.value_or(true) ? std::optional{std::move(result)} : std::nullopt;
  }

  /// Waits for every command so far, and throws the queue's failure if it has one.
  void finish(std::source_location where = std::source_location::current()) const {
    admit("finish");
    inner_.finish(where);
  }

  /// Waits for what runs, and makes a failed or cancelled queue usable again.
  void reset(std::source_location where = std::source_location::current()) const {
    admit("reset");
    inner_.reset(where);
  }

  /// Fails every command that has not started. It does not wait, nor take the proxy's lock.
  void cancel() const { inner_.cancel(); }

  /// The point of the latest command.
  [[nodiscard]] point last_point() const { return inner_.last_point(); }

  /// How many commands may be unfinished.
  [[nodiscard]] std::size_t size() const noexcept { return inner_.size(); }

  /// The queue's name.
  [[nodiscard]] const std::string& name() const { return inner_.name(); }

  /// The priority that is in force.
  [[nodiscard]] hawser::priority priority() const { return inner_.priority(); }

  /// Whether a submission would have to wait.
  [[nodiscard]] bool full() const { return inner_.full(); }

  /// The backend's own handle to the queue.
  [[nodiscard]] decltype(auto) native() const
    requires requires(const Inner& inner) { inner.native(); }
  {
    return inner_.native();
  }

 private:
  friend detail::internals;
  using lock = std::unique_lock<detail::owned_mutex>;

  static constexpr bool serial = !(concurrent_interceptor<Interceptors> && ...);

  struct stages {
    explicit stages(Interceptors&&... each) : all{std::move(each)...} {}

    std::tuple<Interceptors...> all;
    detail::owned_mutex mutex;
  };

  /// What the interceptor before `Stage` is given. It returns a reference, as a copy would cost two atomic operations.
  template <std::size_t Stage, class Sink>
  struct next {
    template <command_for<typename Inner::backend_type> Command>
    const point& operator()(Command command) const {  // NOLINT(modernize-use-nodiscard)
      *latest = proxy->template pass<Stage>(std::move(command), *sink);
      *called = true;
      return *latest;
    }

    proxy_queue* proxy;
    Sink* sink;
    point* latest;
    bool* called;
  };

  /// The queue runs in order, so the point of the last output stands for them all.
  template <std::size_t Stage, class Command, class Sink>
  point pass(Command&& command, Sink& sink) {
    if constexpr (Stage == sizeof...(Interceptors)) {
      return sink(std::forward<Command>(command));
    } else {
      point latest;
      bool called = false;
      std::get<Stage>(stages_->all)(std::forward<Command>(command),
                                    next<Stage + 1, Sink>{this, &sink, &latest, &called});
      if (!called) latest = last_point();
      return latest;
    }
  }

  /// The owned queue is asked before the lock is taken: its own command could wait for ever for a holder that is
  /// waiting for room.
  void admit(const char* call) const {
    detail::internals::admit(inner_, call);
    if (serial && stages_->mutex.held_by_this_thread()) {
      detail::throw_error(errc::would_deadlock, "proxy_queue::", call,
                          ": called from one of this queue's own interceptors; use next");
    }
  }

  [[nodiscard]] auto& live(const char* call) const { return detail::internals::live_state_of(inner_, call); }

  [[nodiscard]] lock take_turn() const {
    serial ? admit("submit") : static_cast<void>(live("submit"));
    return serial ? lock{stages_->mutex} : lock{};
  }

  /// Polls for the lock, because its holder may be waiting for room.
  [[nodiscard]] lock take_turn_unless_full() const {
    if (!serial) return {};
    lock turn{stages_->mutex, std::try_to_lock};
    if (!turn) detail::poll_until([&] { return turn.try_lock() || full(); });
    return turn;
  }

  Inner inner_;
  stages* stages_ = nullptr;  ///< The queue owns them, since it may drain after the proxy has gone.
};

}  // namespace hawser

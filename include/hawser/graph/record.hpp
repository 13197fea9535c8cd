#pragma once

#include <algorithm>
#include <concepts>
#include <cstdint>
#include <memory>
#include <source_location>
#include <string>
#include <utility>
#include <vector>

#include <hawser/base/call_site.hpp>
#include <hawser/base/detail/internals.hpp>
#include <hawser/base/error.hpp>
#include <hawser/device/device.hpp>
#include <hawser/graph/detail/footprint.hpp>
#include <hawser/graph/graph.hpp>
#include <hawser/queue/queue.hpp>

namespace hawser {

/// What `record` hands its function in place of a queue. It has the members of one that build commands, and runs none.
/// For one thread, and only until that function returns.
template <queue_backend B>
class recorder : public queue_members<recorder<B>, B> {
 public:
  recorder(const recorder&) = delete;
  recorder& operator=(const recorder&) = delete;
  ~recorder() = default;

  /// Adds a launch, a reduction, a copy, a fill or a call. Throws `errc::invalid_argument`, and adds nothing, for any
  /// other command, a timed one, or one whose function cannot be copied. Only a replay has a point, so the one that
  /// this returns has failed.
  template <command_for<B> Command>
  point submit(Command command) {
    constexpr command_kind kind = Command::kind;
    const call_site from{detail::name_of(kind), command.where()};
    if constexpr (timed_command<Command>) {
      refuse(from, ", which is timed; time the replay, or list a monitor's interceptor");
    } else if constexpr (!detail::runs_functor<Command> && !grid_command<Command> && kind != command_kind::copy &&
                         kind != command_kind::fill && kind != command_kind::call) {
      refuse(from, "; submit it to the queue, before or after the replay");
    } else if constexpr (!std::copy_constructible<Command>) {
      refuse(from, ", whose function or arguments cannot be copied for each replay");
    } else {
      add(command);
    }
    return no_point_;
  }

 private:
  friend detail::internals;
  using state = detail::graph_state<B>;

  explicit recorder(const device<B>& dev) : state_{new state{dev}, &state::release}, no_point_{make_no_point()} {}

  [[noreturn]] static void refuse(const call_site& from, const char* reason) {
    detail::throw_error(errc::invalid_argument, "record: a graph cannot hold the ", detail::text_of(from), reason);
  }

  [[nodiscard]] static point make_no_point() {
    const detail::timeline_ptr never = detail::timeline::make();
    never->fail(
        detail::make_error(errc::invalid_argument, "record: a recorded command has no point; wait for the replay's"));
    return detail::internals::make<point>(never, std::uint64_t{1});
  }

  /// What would need a real queue comes here.
  [[noreturn]] detail::queue_state<B>& live(const char* call) const {
    detail::throw_error(errc::invalid_argument, "record: a graph cannot hold this ", call,
                        ", which needs a queue; reduce into out(buffer), and allocate before you record");
  }

  template <class Command>
  void add(Command& command) {
    graph_step step{.kind = Command::kind, .name = std::string{command.name()}, .where = command.where()};
    auto accesses = detail::declared_accesses(command);
    for_each_buffer(command, [this]<class Argument>(const Argument& argument) {
      const void* const allocation = detail::internals::state_of(argument);
      std::vector<detail::kept_buffer>& kept = state_->buffers;
      if (std::none_of(kept.begin(), kept.end(), [=](const auto& each) { return each.allocation == allocation; }))
        kept.emplace_back(argument);
    });
    state_->recording.add(command);
    state_->steps.push_back(std::move(step));
    state_->has_calls |= Command::kind == command_kind::call;
    footprint_.add(detail::recorded(accesses));
  }

  [[nodiscard]] graph<B> finish() {
    state_->recording.finish();
    state_->accesses = footprint_.sorted();
    for (const detail::declared_access& each : state_->accesses) {
      state_->shown.push_back({.mode = each.mode, .allocation = each.memory, .range = each.range, .where = each.where});
    }
    return detail::internals::make<graph<B>>(state_);
  }

  template <queue_backend Same, class Body>
    requires std::invocable<Body, recorder<Same>&>
  friend graph<Same> record(const device<Same>& dev, Body body);

  std::shared_ptr<state> state_;
  point no_point_;
  detail::footprint footprint_;
};

template <class B>
inline constexpr bool detail::is_recorder<recorder<B>> = true;

/// Calls `body(q)` with a `recorder`, and returns its commands as a graph for the device's queues. None of them runs.
///
/// The commands keep the values that they were given, so put what changes between replays in buffers.
template <queue_backend B, class Body>
  requires std::invocable<Body, recorder<B>&>
[[nodiscard]] graph<B> record(const device<B>& dev, Body body) {
  recorder<B> commands{dev};
  std::move(body)(commands);
  return commands.finish();
}

}  // namespace hawser

#pragma once

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <source_location>
#include <span>
#include <utility>
#include <vector>

#include <hawser/base/detail/internals.hpp>
#include <hawser/base/error.hpp>
#include <hawser/device/concepts.hpp>
#include <hawser/os/thread_role.hpp>
#include <hawser/queue/command_kind.hpp>
#include <hawser/queue/detail/command_base.hpp>
#include <hawser/queue/detail/graph_state.hpp>
#include <hawser/sync/detail/ledger.hpp>
#include <hawser/sync/stopwatch.hpp>

namespace hawser {

template <memory_backend B>
class graph;

/// For authors of backends: what one replay adds to a graph's recording. It borrows only its queue.
class replay_run {
 public:
  /// Whether somebody wants each step's times.
  [[nodiscard]] bool is_timed() const noexcept { return !watches_.empty(); }

  /// Whether any step that runs on the CPU could have `command_syncs`.
  [[nodiscard]] bool has_cpu_syncs() const noexcept { return has_cpu_syncs_; }

  /// Calls `work()`, which runs the step with that number to its end.
  template <std::invocable Work>
  void run_step(std::size_t number, const Work& work) const {
    is_timed() ? watches_[number].time(work) : work();
  }

  /// A copy of a recorded command, ready for `bind`, to run as part of this replay.
  template <any_command Command>
  [[nodiscard]] Command copy_of(const Command& recorded) const {
    Command copy = recorded;
    if constexpr (Command::kind == command_kind::call) detail::internals::prepare(copy, stamp_, *queue_);
    return copy;
  }

 private:
  friend detail::internals;

  replay_run(std::vector<stopwatch> watches, detail::access_stamp stamp, detail::ledger* queue,
             bool has_cpu_syncs) noexcept
      : watches_{std::move(watches)}, stamp_{stamp}, queue_{queue}, has_cpu_syncs_{has_cpu_syncs} {}

  std::vector<stopwatch> watches_;
  detail::access_stamp stamp_;
  detail::ledger* queue_;
  bool has_cpu_syncs_;
};

namespace command {

/// Runs the commands of a graph, which it borrows, as one.
template <memory_backend B>
struct replay : detail::command_base<replay<B>, command_kind::replay> {
  using backend_type = B;  ///< The backend that it belongs to.

  /// A replay of the graph, which must outlive the submission.
  explicit replay(const graph<B>& recorded, std::source_location where = std::source_location::current()) noexcept
      : replay::command_base{where}, state_{detail::internals::state_of(recorded).get()} {}

  /// The graph's commands, in order.
  [[nodiscard]] std::span<const graph_step> steps() const noexcept { return state_->steps; }

  /// What all the steps read and write. It leaves out the reading of bytes that an earlier step has written.
  [[nodiscard]] std::span<const buffer_access> accesses() const noexcept { return state_->shown; }

  /// For backends: the graph in their own form. The queue keeps it until the command has ended.
  [[nodiscard]] const auto& recording() const noexcept { return state_->recording; }

  /// For backends: moves out what running the recording takes.
  [[nodiscard]] replay_run bind() noexcept {
    const auto has_syncs = [](const detail::kept_buffer& each) { return each.has_cpu_syncs(each.argument.get()); };
    const bool any = std::any_of(state_->buffers.begin(), state_->buffers.end(), has_syncs);
    return detail::internals::make<replay_run>(std::move(watches), stamp_, queue_, any);
  }

  /// Stopwatches for the steps: none, or one for each.
  std::vector<stopwatch> watches;

 private:
  friend detail::internals;

  /// A call takes its token when it starts, so a cancellation before that must find something to stop.
  void prepare(detail::access_stamp stamp, detail::ledger& queue) {
    if (!watches.empty() && watches.size() != steps().size()) {
      detail::throw_error(errc::invalid_argument, "replay: there are ", watches.size(), " stopwatches for ",
                          steps().size(), " steps");
    }
    stamp_ = stamp;
    queue_ = &queue;
    if (state_->has_calls) static_cast<void>(queue.stop_token());
  }

  detail::graph_state<B>* state_;
  detail::access_stamp stamp_;
  detail::ledger* queue_ = nullptr;
};

}  // namespace command
}  // namespace hawser

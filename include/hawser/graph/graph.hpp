#pragma once

#include <memory>
#include <span>
#include <utility>

#include <hawser/base/detail/internals.hpp>
#include <hawser/device/concepts.hpp>
#include <hawser/graph/detail/plain_recording.hpp>
#include <hawser/queue/replay.hpp>

namespace hawser {

/// Commands that `record` has made ready to run many times, by `q.replay(graph)`. Immutable, thread-safe and never
/// empty.
///
/// Copies share it. It keeps its buffers, and its replays keep it, so the last handle may go while they are in flight.
template <memory_backend B>
class graph {
 public:
  using backend_type = B;  ///< The backend that it belongs to.

  /// Makes another handle to the same object. Moving copies too, so there is no empty state.
  graph(const graph&) = default;

  /// Makes this a handle to the other's object.
  graph& operator=(const graph&) = default;
  ~graph() = default;

  /// Its commands, in order.
  [[nodiscard]] std::span<const graph_step> steps() const noexcept { return state_->steps; }

  /// Whether both are copies of one graph.
  friend bool operator==(const graph&, const graph&) noexcept = default;

 private:
  friend detail::internals;

  explicit graph(std::shared_ptr<detail::graph_state<B>> state) noexcept : state_{std::move(state)} {}

  std::shared_ptr<detail::graph_state<B>> state_;
};

}  // namespace hawser

#pragma once

#include <cstdint>
#include <span>
#include <type_traits>

#include <hawser/backend/host/context.hpp>
#include <hawser/backend/host/processor.hpp>
#include <hawser/backend/host/task.hpp>
#include <hawser/backend/host/task_ring.hpp>
#include <hawser/queue/command_syncs.hpp>
#include <hawser/queue/concepts.hpp>

namespace hawser::aql {
struct packet;
}  // namespace hawser::aql

namespace hawser::detail::host {

/// Lowers commands to tasks, which the device's workers run.
template <class B>
class stream {
 public:
  stream(context& device, const queue_options& options, queue_progress progress)
      : ring_{options.size}, processor_{device, ring_, progress} {}

  template <class Command>
  [[nodiscard, gnu::always_inline]] std::uint64_t try_submit(Command& command) {
    return try_submit_task([&command] { return command_syncs::of(command); },
                           [&command] { return make_task<B>(command); });
  }

  /// Submits any task; see `task_ring::add`.
  template <class MakeSyncs, class MakeTask>
  [[nodiscard, gnu::always_inline]] std::uint64_t try_submit_task(MakeSyncs make_syncs, MakeTask make) {
    const std::uint64_t ticket = ring_.add(make_syncs, make);
    processor_.ring_doorbell();
    return ticket;
  }

  [[nodiscard]] std::uint64_t submitted() const noexcept { return ring_.write_index(); }

  /// The ring's slots, as a span of `aql::packet` to inspect in a debugger. They belong to the queue.
  [[nodiscard]] auto native() const noexcept {
    return std::span{reinterpret_cast<const packet_for<B>*>(ring_.data()), ring_.size()};
  }

 private:
  /// Puts off the need for the packet's definition until `native` is called.
  template <class Dependent>
  using packet_for = std::conditional_t<sizeof(Dependent) != 0, aql::packet, Dependent>;

  task_ring ring_;
  processor<task_ring> processor_;
};

}  // namespace hawser::detail::host

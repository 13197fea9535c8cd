#pragma once

#include <cstdint>
#include <list>
#include <mutex>
#include <optional>

#include <hawser/backend/hsa/dispatch_clock.hpp>
#include <hawser/backend/hsa/gpu.hpp>
#include <hawser/backend/hsa/packet_run.hpp>
#include <hawser/backend/hsa/signal.hpp>
#include <hawser/os/spin_lock.hpp>
#include <hawser/sync/stopwatch.hpp>

namespace hawser::detail::hsa {

/// The timed packets of one queue. The GPU writes a packet's times into its completion signal, so each has its own.
///
/// One thread at a time may `add`, while one other calls `deliver`.
class timestamps {
 public:
  explicit timestamps(const gpu& home) noexcept : agent_{home.agent} {}

  /// Gives the command's first and last packets their signals. Tickets never fall.
  void add(std::uint64_t ticket, const stopwatch& watch, packet_run& packets) {
    std::list<entry> one;
    entry& made = one.emplace_back(entry{ticket, watch, signal{1, HSA_AMD_SIGNAL_AMD_GPU_ONLY}, std::nullopt});
    packets.last.completion_signal = made.last.handle();
    if (!packets.leading.empty())
      packets.leading.front().completion_signal = made.first.emplace(signal{1, HSA_AMD_SIGNAL_AMD_GPU_ONLY}).handle();
    const std::lock_guard lock{lock_};
    entries_.splice(entries_.end(), one);
  }

  /// For when the GPU has finished with the commands up to `ticket`. Those that it never completed are not recorded.
  void deliver(std::uint64_t ticket) noexcept {
    std::list<entry> due;
    {
      const std::lock_guard lock{lock_};
      while (!entries_.empty() && entries_.front().ticket <= ticket) due.splice(due.end(), entries_, entries_.begin());
    }
    for (const entry& each : due) {
      const std::optional<time_span> last = clock_.times_of(agent_, each.last);
      const std::optional<time_span> first = each.first ? clock_.times_of(agent_, *each.first) : last;
      if (first && last) each.watch.record({.start = first->start, .end = last->end});
    }
  }

 private:
  struct entry {
    std::uint64_t ticket;
    stopwatch watch;
    signal last;
    std::optional<signal> first;
  };

  hsa_agent_t agent_;
  spin_lock lock_;
  std::list<entry> entries_;
  dispatch_clock clock_;
};

}  // namespace hawser::detail::hsa

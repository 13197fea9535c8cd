#pragma once

#include <chrono>
#include <cstdint>
#include <list>
#include <mutex>

#include <hawser/aql/packet.hpp>
#include <hawser/backend/hsa/gpu.hpp>
#include <hawser/backend/hsa/signal.hpp>
#include <hawser/detail/deadline.hpp>
#include <hawser/detail/spin_lock.hpp>
#include <hawser/stopwatch.hpp>

namespace hawser::detail::hsa {

/// The timed packets of one queue. The GPU writes a packet's times into its completion signal, so each has its own.
///
/// One thread at a time may `add`, while one other calls `deliver`.
class timestamps {
 public:
  explicit timestamps(const gpu& home) noexcept : agent_{home.agent} {}

  /// Returns the signal for the command's packet. Tickets never fall.
  [[nodiscard]] aql::signal_handle add(std::uint64_t ticket, const stopwatch& watch) {
    std::list<entry> one;
    const aql::signal_handle handle =
        one.emplace_back(entry{ticket, watch, signal{1, HSA_AMD_SIGNAL_AMD_GPU_ONLY}}).times.handle();
    const std::lock_guard lock{lock_};
    entries_.splice(entries_.end(), one);
    return handle;
  }

  /// For when the GPU has finished with the commands up to `ticket`. Those that it never completed are not recorded.
  void deliver(std::uint64_t ticket) noexcept {
    std::list<entry> due;
    {
      const std::lock_guard lock{lock_};
      while (!entries_.empty() && entries_.front().ticket <= ticket) due.splice(due.end(), entries_, entries_.begin());
    }
    for (const entry& each : due) {
      hsa_amd_profiling_dispatch_time_t ticks{};
      if (each.times.load() != 0 ||
          ::hsa_amd_profiling_get_dispatch_time(agent_, each.times.native(), &ticks) != HSA_STATUS_SUCCESS) {
        continue;
      }
      compare_clocks();
      each.watch.record({.start = convert(ticks.start), .end = convert(ticks.end)});
    }
  }

 private:
  struct entry {
    std::uint64_t ticket;
    stopwatch watch;
    signal times;
  };

  /// Once a second, since the two drift apart.
  void compare_clocks() noexcept {
    const deadline before = clock::now();
    if (before < compared_at_ + std::chrono::seconds{1}) return;
    ticks_then_ = system_value(HSA_SYSTEM_INFO_TIMESTAMP);
    compared_at_ = before + (clock::now() - before) / 2;
  }

  [[nodiscard]] deadline convert(std::uint64_t ticks) const noexcept {
    const auto since = static_cast<double>(static_cast<std::int64_t>(ticks - ticks_then_));
    return compared_at_ +
           std::chrono::round<clock::duration>(std::chrono::duration<double>{since / ticks_per_second()});
  }

  hsa_agent_t agent_;
  spin_lock lock_;
  std::list<entry> entries_;
  deadline compared_at_ = deadline::min();
  std::uint64_t ticks_then_ = 0;
};

}  // namespace hawser::detail::hsa

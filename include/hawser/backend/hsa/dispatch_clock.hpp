#pragma once

#include <chrono>
#include <cstdint>
#include <optional>

#include <hawser/backend/hsa/signal.hpp>
#include <hawser/base/detail/deadline.hpp>
#include <hawser/sync/stopwatch.hpp>

namespace hawser::detail::hsa {

/// Reads the times that a GPU has written into completion signals, on the host's clock. For one thread at a time.
class dispatch_clock {
 public:
  /// Nothing unless the packet has completed.
  [[nodiscard]] std::optional<time_span> times_of(hsa_agent_t agent, const signal& completion) noexcept {
    hsa_amd_profiling_dispatch_time_t ticks{};
    if (completion.load() != 0 ||
        ::hsa_amd_profiling_get_dispatch_time(agent, completion.native(), &ticks) != HSA_STATUS_SUCCESS) {
      return std::nullopt;
    }
    compare_clocks();
    return time_span{.start = convert(ticks.start), .end = convert(ticks.end)};
  }

 private:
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

  deadline compared_at_ = deadline::min();
  std::uint64_t ticks_then_ = 0;
};

}  // namespace hawser::detail::hsa

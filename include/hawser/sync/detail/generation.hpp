#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <memory>
#include <utility>

#include <hawser/sync/detail/ledger.hpp>
#include <hawser/sync/detail/timeline.hpp>

namespace hawser::detail {

/// A queue's commands from one `reset` to the next, for those who name them without a point. Thread-safe.
struct generation {
  generation(std::shared_ptr<ledger> of, timeline_ptr on) noexcept : queue{std::move(of)}, points{std::move(on)} {}

  /// The command that must end before `ticket` counts as ended: itself, unless it was refused.
  [[nodiscard]] std::uint64_t last_for(std::uint64_t ticket) const noexcept { return std::min(ticket, last.load()); }

  const std::shared_ptr<ledger> queue;
  const timeline_ptr points;
  std::atomic<std::uint64_t> last{unreachable};  ///< The last command that was queued, once another has been refused.
};

using generation_ptr = std::shared_ptr<generation>;

}  // namespace hawser::detail

#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <vector>

#include <hawser/sync/detail/timeline.hpp>

namespace hawser::detail {

/// The other queues' commands that a queue has lately been told to wait for, and so need not be again. Not thread-safe.
class known_waits {
 public:
  /// Whether the queue waits for the end of that command of `points` and, with `passes_failure`, fails if it does.
  [[nodiscard]] bool cover(const timeline& points, std::uint64_t ticket, bool passes_failure) const noexcept {
    for (const entry& each : entries_) {
      if (each.base.get() != &points.base()) continue;
      return passes_failure ? each.start < ticket && ticket <= each.succeeded : ticket <= each.ended;
    }
    return false;
  }

  /// `on` is a queue's base, or one of its generations.
  [[gnu::noinline]] void add(timeline& on, std::uint64_t ticket) {
    if (ticket >= refused_ticket) return;
    entry* found = nullptr;
    for (entry& each : entries_) found = each.base.get() == &on.base() ? &each : found;
    if (found == nullptr) found = &entries_.emplace_back(entry{.base = &on.base()});
    found->ended = std::max(found->ended, ticket);
    if (&on == &on.base() || ticket <= found->succeeded) return;
    found->start = on.start();
    found->succeeded = ticket;
  }

  /// Keeps a search short. Call it between commands, since one may need more waits than the queue has room for.
  void trim() noexcept {
    if (entries_.size() > most) clear();
  }

  [[gnu::noinline]] void clear() noexcept { entries_.clear(); }

 private:
  static constexpr std::size_t most = 32;

  struct entry {
    timeline_ptr base;
    std::uint64_t ended = 0;
    std::uint64_t start = 0;  ///< Of the generation that `succeeded` is in.
    std::uint64_t succeeded = 0;
  };

  std::vector<entry> entries_;
};

}  // namespace hawser::detail

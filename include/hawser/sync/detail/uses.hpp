#pragma once

#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

#include <hawser/sync/detail/ledger.hpp>

namespace hawser::detail {

/// The latest command of one queue that uses something.
struct use {
  std::shared_ptr<ledger> queue;
  std::uint64_t ticket = 0;

  [[nodiscard]] bool ended() const noexcept { return queue->ended(ticket); }
};

/// The latest command of each queue that uses something.
struct uses {
  [[nodiscard]] bool empty() const noexcept { return !first.queue && others.empty(); }

  /// There must be one.
  use pop() noexcept {
    if (first.queue) return std::move(first);
    use last = std::move(others.back());
    others.pop_back();
    return last;
  }

  /// Afterwards, `others` is empty unless there are two or more.
  void forget_ended() noexcept {
    std::erase_if(others, [](const use& each) { return each.ended(); });
    if (first.queue && first.ended()) first = {};
    if (!empty()) first = pop();
  }

  template <class Visit>
  void for_each(Visit visit) const {
    if (first.queue) visit(first);
    for (const use& each : others) visit(each);
  }

  use first;                ///< Most buffers meet one queue, and so need no vector.
  std::vector<use> others;  ///< Sorted by queue.
};

}  // namespace hawser::detail

#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <memory>
#include <mutex>
#include <set>

#include <hawser/base/detail/process_wide.hpp>
#include <hawser/os/process.hpp>
#include <hawser/pin/detail/pinning.hpp>
#include <hawser/pin/pinner.hpp>

namespace hawser::detail {

/// Counts overlapping pins, for a facility that knows only whether a byte is pinned, and for the whole process.
///
/// The table lists disjoint pieces, each with its users. `Facility::unpin(range, owned)` is called when a piece
/// loses its last. If `Facility::divisible`, pieces are split so that no byte stays pinned for its neighbour's sake.
template <class Facility>
class [[gnu::visibility("default")]] pin_table {
 public:
  /// Calls `use(table)` under the lock.
  template <class Use>
  static decltype(auto) with(Use use) {
    const std::lock_guard lock{get().mutex_};
    return use(get());
  }

  [[nodiscard]] bool overlaps(address_range range) const {
    const auto first = first_after(range.address);
    return first != pieces_.end() && first->start < range.end();
  }

  [[nodiscard]] bool is_in_one_piece(address_range range) const {
    const auto first = first_after(range.address);
    return first != pieces_.end() && between(first->start, first->end).contains(range);
  }

  /// Holds all of `range` until the result is dropped. `pin(gap)` pins what is not in the table, and returns what the
  /// piece is to own. If it throws, nothing has changed.
  template <class Pin>
  [[nodiscard]] std::shared_ptr<void> acquire(address_range range, Pin pin) {
    auto made = std::make_shared<hold>();
    try {
      if constexpr (Facility::divisible) {
        split_at(range.address);
        split_at(range.end());
      }
      for (std::uint64_t at = range.address; at < range.end();) at = cover(at, range.end(), pin);
    } catch (...) {
      drop_unused(range);
      throw;
    }
    for_each(range, [](const piece& each) { ++each.users; });
    made->range = range;
    return made;
  }

 private:
  /// For a set, since the compiler of ROCm 5.2 crashes on `std::map`.
  struct piece {
    bool operator<(const piece& other) const noexcept { return end < other.end; }

    std::uint64_t end = 0;
    mutable std::uint64_t start = 0;
    mutable std::size_t users = 0;
    mutable std::shared_ptr<void> owned{};
  };
  using iterator = typename std::set<piece>::const_iterator;

  struct hold {
    hold() = default;
    hold(const hold&) = delete;
    hold& operator=(const hold&) = delete;

    /// A forked child has none of its parent's pins, and the lock may be held for good.
    ~hold() {
      if (range.size == 0 || process.inherited()) return;
      with([this](pin_table& table) {
        table.for_each(range, [](const piece& each) { --each.users; });
        table.drop_unused(range);
      });
    }

    address_range range;
    process_stamp process;
  };

  [[nodiscard]] static pin_table& get() { return process_wide<pin_table>(); }

  [[nodiscard]] iterator first_after(std::uint64_t address) const { return pieces_.upper_bound({.end = address}); }

  template <class Visit>
  void for_each(address_range range, Visit visit) const {
    for (auto each = first_after(range.address); each != pieces_.end() && each->start < range.end(); ++each) {
      visit(*each);
    }
  }

  void split_at(std::uint64_t address) {
    if (const auto found = first_after(address); found != pieces_.end() && found->start < address) {
      pieces_.insert(found, {.end = address, .start = found->start, .users = found->users, .owned = found->owned});
      found->start = address;
    }
  }

  /// Makes sure that a piece holds the byte `at`, and returns where that piece ends.
  template <class Pin>
  std::uint64_t cover(std::uint64_t at, std::uint64_t end, Pin& pin) {
    const auto next = first_after(at);
    if (next != pieces_.end() && next->start <= at) return next->end;
    if (next != pieces_.end()) end = std::min(end, next->start);
    const auto gap = pieces_.insert(next, {.end = end, .start = at});
    gap->owned = pin(between(at, end));
    return end;
  }

  void drop_unused(address_range range) noexcept {
    for (auto each = first_after(range.address); each != pieces_.end() && each->start < range.end();) {
      if (each->users == 0) Facility::unpin(between(each->start, each->end), each->owned.get());
      each = each->users == 0 ? pieces_.erase(each) : std::next(each);
    }
  }

  std::mutex mutex_;
  std::set<piece> pieces_;
};

}  // namespace hawser::detail

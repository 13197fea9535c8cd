#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include <hawser/backend/checked/byte_map.hpp>
#include <hawser/backend/checked/bytes.hpp>
#include <hawser/backend/checked/findings.hpp>
#include <hawser/backend/checked/world.hpp>

namespace hawser::detail::checked {

/// What is known of a byte.
struct facts {
  friend bool operator==(const facts&, const facts&) = default;

  template <class Visit>
  void for_each_access(Visit visit) const {
    if (writer) visit(writer);
    for (const access& each : readers) visit(each);
  }

  void record(const access& next) {
    if (next.writes) {
      written = true;
      unset_element = 0;
      writer = next;
      readers.clear();
    } else {
      std::erase_if(readers, [&next](const access& each) { return each.when.slot == next.when.slot; });
      readers.push_back(next);
    }
  }

  buffer_origin buffer;
  bool written = false;
  /// Unless it is 0, only kernels have had it to write, which need not have. A run of this much poison shows that.
  std::size_t unset_element = 0;
  bool reported = false;          ///< That it is dirty.
  std::uint64_t fetched = 0;      ///< The event that last brought it to the CPU.
  access writer{};                ///< The latest.
  std::vector<access> readers{};  ///< Since then: the latest of each actor.
  access guard{};                 ///< The latest that gave the CPU a pointer to it, and has ended.
  access pointer{};               ///< The latest `data()` that gave the CPU a pointer to it.
};

struct cpu_use {
  byte_range range;
  access_mode mode = access_mode::read;
  access by;
  bool is_flushed = false;  ///< A command has been shown what the guard had written.
};

/// Locked. Whether the program has ordered the moment before the caller's.
[[nodiscard]] inline bool is_ordered(stamp moment) noexcept { return world::get().caller().clock.knows(moment); }

/// The accesses to one allocation, and the rules of order between them. Locked.
///
/// An access is judged when it runs, by the clock of whoever makes it. So of two that conflict, whichever comes second
/// finds the first, and whether the program ordered them does not depend on the timing.
class accesses {
 public:
  accesses(hazard_log& log, std::size_t size) : log_{&log}, facts_{size} {}

  /// See `byte_map::update`.
  template <class Visit>
  void update(byte_range range, Visit visit) {
    facts_.update(range, visit);
  }

  [[nodiscard]] const buffer_origin& buffer_at(std::size_t offset) const { return facts_.at(offset).buffer; }

  /// Reports what conflicts with `next` in `range`, and returns whether there was anything.
  bool judge(byte_range range, const access& next) {
    bool any = false;
    for_each_rival(range, next, [&](const access& earlier, byte_range part, const buffer_origin& buffer) {
      any = true;
      if (earlier.event == buffer.event) return log_->note({words::busy_block, buffer, part, next, earlier});
      log_->note({conflict(earlier, next), buffer, part, earlier, next});
    });
    return any;
  }

  /// Reports what conflicts with `next` in `edge`, the other bytes of a cache line that it uses.
  void judge_neighbours(byte_range edge, byte_range line, const access& next) {
    for_each_rival(edge, next, [&](const access& earlier, byte_range /*part*/, const buffer_origin& buffer) {
      if (earlier.by_cpu != next.by_cpu) log_->note({words::shared_line, buffer, line, earlier, next});
    });
  }

  /// A guard counts as an access for as long as it is open.
  void open(const cpu_use& guard) { open_.push_back(guard); }

  /// The open guard that `event` is a further step of; null if there is none.
  [[nodiscard]] cpu_use* guard_of(const cpu_use& event) noexcept {
    const auto found = std::ranges::find_if(open_, [&event](const cpu_use& each) {
      return each.range == event.range && each.by.from.call == event.by.from.call &&
             each.by.from.where.line() == event.by.from.where.line();
    });
    return found != open_.end() ? &*found : nullptr;
  }

  /// Returns the guard as it was opened.
  std::optional<cpu_use> close(const cpu_use& end) {
    const cpu_use* const found = guard_of(end);
    if (found == nullptr) return std::nullopt;
    const cpu_use guard = *found;
    open_.erase(open_.begin() + (found - open_.data()));
    return guard;
  }

  /// The earliest guard that may be writing in `range`; null if there is none.
  [[nodiscard]] const cpu_use* open_writer(byte_range range) const noexcept {
    const auto found = std::ranges::find_if(
        open_, [range](const cpu_use& each) { return each.by.writes && overlap(each.range, range); });
    return found != open_.end() ? &*found : nullptr;
  }

 private:
  /// What is wrong, if `next` is not ordered after all of `earlier`.
  static const wording& conflict(const access& earlier, const access& next) noexcept {
    if (next.by_cpu || !is_ordered(earlier.since)) return words::race;
    return earlier.writes ? words::open_writer : words::open_reader;
  }

  /// Calls `visit(earlier, part, buffer)` for each access to `range` that conflicts with `next` and is not before it.
  template <class Visit>
  void for_each_rival(byte_range range, const access& next, Visit visit) {
    facts_.update(range, [&](byte_range part, const facts& known) {
      known.for_each_access([&](const access& earlier) {
        if ((earlier.writes || next.writes) && !is_ordered(earlier.when)) visit(earlier, part, known.buffer);
      });
    });
    for (const cpu_use& guard : open_) {
      const byte_range part = common(guard.range, range);
      const bool own = next.by_cpu && guard.by.queue == next.queue;
      if (guard.is_flushed && !next.writes) continue;  // what it writes from then on is found in the cache
      if (part.size != 0 && !own && (guard.by.writes || next.writes)) visit(guard.by, part, buffer_at(part.offset));
    }
  }

  hazard_log* log_;
  byte_map<facts> facts_;
  std::vector<cpu_use> open_;
};

}  // namespace hawser::detail::checked

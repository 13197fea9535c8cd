#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <list>
#include <memory>
#include <new>
#include <utility>

#include <hawser/pool/detail/fit_index.hpp>
#include <hawser/pool/detail/segment.hpp>
#include <hawser/sync/detail/uses.hpp>

namespace hawser::detail::pooling {

/// What a pool could offer if some of its busy segments were free.
struct prospect {
  std::size_t largest = 0;     ///< In one piece.
  std::size_t idle_bytes = 0;  ///< In whole slabs.
};

/// Who has which part of a pool's slabs. Not thread-safe, and never calls a backend or blocks.
///
/// No two free segments are neighbours. Pending ones merge only on demand, so that each comes free as soon as its own
/// command ends. Queues do not report here: the arena looks at their ledgers when it wants memory, so a pool costs
/// their threads nothing.
class arena {
 public:
  /// Without `splits`, a slab is always one segment.
  arena(bool splits, tie_break ties) noexcept : splits_{splits}, free_{ties} {}

  arena(const arena&) = delete;
  arena& operator=(const arena&) = delete;

  /// Leaves each slab to the queues that still use it.
  ~arena() {
    while (!slabs_.empty()) static_cast<void>(remove(slabs_.front()));
    pending_.clear_and_dispose(std::default_delete<pending_list>{});
    spares_.clear_and_dispose(std::default_delete<segment>{});
  }

  /// Takes the only slab of the list, as free memory.
  void add(std::list<slab>& one) {
    stock_up();
    slab& added = one.front();
    added.position = one.begin();
    added.place = std::exchange(next_place_, next_place_ + added.size);
    segment& all = take_spare(added, added.place, added.size);
    added.segments.push_back(all);
    slabs_.splice(slabs_.end(), one);
    make_free(all);
  }

  /// Takes out a slab that has no live block, and leaves it to the queues that still use it.
  [[nodiscard]] std::list<slab> remove(slab& gone) noexcept {
    while (!gone.segments.empty()) {
      segment& part = gone.segments.front();
      for_each_use_of(part, [&gone](const use& each) { gone.memory->note_use(each.queue, each.ticket); });
      if (part.state == standing::contested) {
        uncontest(part);
      } else if (part.state != standing::live) {
        unlist(part);
      }
      discard(part);
    }
    std::list<slab> removed;
    removed.splice(removed.end(), slabs_, gone.position);
    return removed;
  }

  /// Takes out every slab that has no live block, as `remove` does.
  [[nodiscard]] std::list<slab> remove_unused() noexcept {
    std::list<slab> removed;
    for (auto next = slabs_.begin(); next != slabs_.end();) {
      if (slab& each = *next++; each.live_blocks == 0) removed.splice(removed.end(), remove(each));
    }
    return removed;
  }

  /// In the segments that are pending or contested.
  [[nodiscard]] std::size_t busy_bytes() const noexcept { return busy_bytes_; }

  /// Takes out idle slabs, the newest first, until they come to `bytes`.
  [[nodiscard]] std::list<slab> remove_idle(std::size_t bytes) noexcept {
    std::list<slab> removed;
    for (auto after = slabs_.end(); after != slabs_.begin() && bytes != 0;) {
      const auto each = std::prev(after);
      if (!each->idle()) {
        after = each;
        continue;
      }
      free_.erase(each->segments.front());
      discard(each->segments.front());
      bytes -= std::min(bytes, each->cost);
      removed.splice(removed.end(), slabs_, each);
    }
    return removed;
  }

  /// The best fit for `size` bytes among segments of up to `most`, or null. What is pending on `queue` comes first, and
  /// the result is then still `busy`.
  [[nodiscard]] segment* take(std::size_t size, std::size_t most, const ledger* queue) {
    stock_up();
    if (pending_list* const own = pending_on(queue)) {
      if (segment* const found = best_fit(own->by_size, size); found != nullptr && found->size <= most) {
        found->busy.first = {.queue = own->queue, .ticket = cut(*found, size)};
        found->is_busy = true;
        return found;
      }
    }
    if (!pending_.empty() || !contested_.empty()) reclaim_oldest();
    segment* const found = free_.find(size);
    if (found == nullptr || found->size > most) return nullptr;
    cut(*found, size);
    return found;
  }

  /// Joins free segments and those pending on `queue` that lie side by side into one of `size` bytes, or returns null.
  [[nodiscard]] segment* take_run(std::size_t size, const ledger* queue) {
    stock_up();
    pending_list* const own = pending_on(queue);
    if (own == nullptr) return nullptr;
    const auto usable = [own](const segment* each) { return is_free(each) || is_pending(each, *own); };
    for (segment& pending : own->by_age) {
      segment& first = is_free(before(pending)) ? *before(pending) : pending;
      if (usable(before(first))) continue;
      std::size_t total = 0;
      for (segment* each = &first; total < size && usable(each); each = after(*each)) total += each->size;
      if (total < size) continue;
      std::uint64_t ticket = cut(first, size);
      while (first.size < size) {
        segment& next = *after(first);
        ticket = std::max(ticket, cut(next, size - first.size));
        absorb(first, next);
      }
      first.busy.first = {.queue = own->queue, .ticket = ticket};
      first.is_busy = true;
      return &first;
    }
    return nullptr;
  }

  /// For a segment whose buffers have gone.
  void give_back(segment& dropped) noexcept {
    if (!dropped.is_busy) return make_free(dropped);
    dropped.busy.forget_ended();
    dropped.is_busy = false;
    if (dropped.busy.empty()) return make_free(dropped);
    if (pending_list* const sole =
            dropped.busy.others.empty() ? open_pending_list(dropped.busy.first.queue) : nullptr) {
      return list_pending(dropped, *sole, dropped.busy.pop().ticket);
    }
    dropped.is_busy = true;
    dropped.state = standing::contested;
    contested_.push_back(dropped);
    busy_bytes_ += dropped.size;
  }

  /// Catches up with every command that has ended.
  void reclaim_all() noexcept {
    for (std::size_t left = contested_.size(); left != 0; --left) give_back(uncontest(contested_.front()));
    for (pending_list& each : pending_) {
      for (auto next = each.by_age.begin(); next != each.by_age.end();) free_if_ended(*next++);
    }
  }

  /// Calls `visit(use)` for whatever holds up a dropped segment.
  template <class Visit>
  void for_each_use(Visit visit) {
    for_each_busy([&visit](const segment& part) { for_each_use_of(part, visit); });
  }

  /// In slabs of which no part is live or busy.
  [[nodiscard]] std::size_t idle_bytes() const noexcept {
    std::size_t total = 0;
    for (const slab& each : slabs_) total += each.idle() ? each.size : 0;
    return total;
  }

  /// It visits every segment, and so is for messages.
  [[nodiscard]] std::size_t largest_free() const noexcept {
    std::size_t largest = 0;
    for (const slab& each : slabs_) {
      for (const segment& part : each.segments) largest = std::max(largest, is_free(&part) ? part.size : 0);
    }
    return largest;
  }

  /// What the busy segments and their free neighbours come to, once the uses for which `will_end(use)` have ended.
  template <class WillEnd>
  [[nodiscard]] prospect survey(WillEnd will_end) {
    const auto comes_free = [&will_end](const segment* part) {
      bool usable = part != nullptr && part->state != standing::live;
      if (usable) for_each_use_of(*part, [&](const use& each) { usable &= will_end(each); });
      return usable;
    };
    prospect found;
    for_each_busy([&](segment& busy) {
      segment& first = is_free(before(busy)) ? *before(busy) : busy;
      if (!comes_free(&busy) || comes_free(before(first))) return;
      std::size_t run = 0;
      for (segment* each = &first; comes_free(each); each = after(*each)) run += each->size;
      found.largest = std::max(found.largest, run);
      if (run == busy.home->size) found.idle_bytes += run;
    });
    return found;
  }

 private:
  template <class Visit>
  void for_each_busy(Visit visit) {
    for (pending_list& each : pending_) {
      for (segment& pending : each.by_age) visit(pending);
    }
    for (segment& contested : contested_) visit(contested);
  }

  template <class Visit>
  static void for_each_use_of(const segment& part, Visit visit) {
    if (part.state == standing::pending) visit(use{part.owner->queue, part.ticket});
    if (part.state == standing::contested) part.busy.for_each(visit);
  }

  static segment* before(segment& self) noexcept {
    const auto position = place_order::s_iterator_to(self);
    return position != self.home->segments.begin() ? &*std::prev(position) : nullptr;
  }

  static segment* after(segment& self) noexcept {
    const auto position = std::next(place_order::s_iterator_to(self));
    return position != self.home->segments.end() ? &*position : nullptr;
  }

  static bool is_free(const segment* each) noexcept { return each != nullptr && each->state == standing::free; }

  static bool is_pending(const segment* each, const pending_list& on) noexcept {
    return each != nullptr && each->state == standing::pending && each->owner == &on;
  }

  /// Before any change, so that none is left half done.
  void stock_up() {
    if (spares_.empty()) spares_.push_front(*new segment);
  }

  segment& take_spare(slab& home, std::uint64_t place, std::size_t size) noexcept {
    segment& made = spares_.front();
    spares_.pop_front();
    made.home = &home;
    made.place = place;
    made.size = size;
    return made;
  }

  void discard(segment& gone) noexcept {
    gone.home->segments.erase(place_order::s_iterator_to(gone));
    spares_.push_front(gone);
  }

  /// Makes up to `size` bytes of a free or pending segment live, and returns the ticket that they wait for.
  std::uint64_t cut(segment& listed, std::size_t size) noexcept {
    const bool was_free = listed.state == standing::free;
    const std::uint64_t ticket = unlist(listed);
    if (!splits_ || listed.size <= size) return ticket;
    segment& rest = take_spare(*listed.home, listed.place + size, listed.size - size);
    listed.size = size;
    listed.home->segments.insert(std::next(place_order::s_iterator_to(listed)), rest);
    if (was_free) {
      list_free(rest);
    } else {
      list_pending(rest, *listed.owner, ticket);
    }
    return ticket;
  }

  /// `neighbour` is on either side. Neither is in an index.
  void absorb(segment& self, segment& neighbour) noexcept {
    self.size += neighbour.size;
    self.place = std::min(self.place, neighbour.place);
    discard(neighbour);
  }

  /// Takes a free or pending segment out of its index, and returns the ticket that it waits for.
  std::uint64_t unlist(segment& listed) noexcept {
    if (std::exchange(listed.state, standing::live) == standing::free) {
      free_.erase(listed);
      return 0;
    }
    busy_bytes_ -= listed.size;
    listed.owner->by_size.erase(size_order::s_iterator_to(listed));
    listed.owner->by_age.erase(age_order::s_iterator_to(listed));
    return listed.ticket;
  }

  void make_free(segment& self) noexcept {
    for (segment* const neighbour : {before(self), after(self)}) {
      if (!is_free(neighbour)) continue;
      free_.erase(*neighbour);
      absorb(self, *neighbour);
    }
    list_free(self);
  }

  void list_free(segment& self) noexcept {
    self.state = standing::free;
    free_.insert(self);
  }

  segment& uncontest(segment& self) noexcept {
    contested_.erase(age_order::s_iterator_to(self));
    busy_bytes_ -= self.size;
    return self;
  }

  void list_pending(segment& self, pending_list& on, std::uint64_t ticket) noexcept {
    busy_bytes_ += self.size;
    self.state = standing::pending;
    self.owner = &on;
    self.ticket = ticket;
    on.by_size.insert(self);
    on.by_age.push_back(self);
  }

  bool free_if_ended(segment& pending) noexcept {
    if (!pending.owner->queue->ended(pending.ticket)) return false;
    unlist(pending);
    make_free(pending);
    return true;
  }

  /// Stops at the first that is still busy in each list, since blocks are mostly dropped in the order of their use.
  [[gnu::noinline]] void reclaim_oldest() noexcept {
    while (!contested_.empty()) {
      segment& oldest = contested_.front();
      oldest.busy.forget_ended();
      if (!oldest.busy.others.empty()) break;
      give_back(uncontest(oldest));
      if (!contested_.empty() && &contested_.back() == &oldest) break;  // there is no memory for a list
    }
    for (pending_list& each : pending_) {
      while (!each.by_age.empty() && free_if_ended(each.by_age.front())) {
      }
    }
    pending_.remove_and_dispose_if([](const pending_list& each) { return each.by_age.empty(); },
                                   std::default_delete<pending_list>{});
  }

  pending_list* pending_on(const ledger* queue) noexcept {
    if (queue == nullptr) return nullptr;
    const auto found = std::find_if(pending_.begin(), pending_.end(),
                                    [queue](const pending_list& each) { return each.queue.get() == queue; });
    return found != pending_.end() ? &*found : nullptr;
  }

  /// Null if there is no memory for one.
  pending_list* open_pending_list(const std::shared_ptr<ledger>& queue) noexcept try {
    if (pending_list* const found = pending_on(queue.get())) return found;
    auto* const made = new pending_list;
    made->queue = queue;
    pending_.push_front(*made);
    return made;
  } catch (const std::bad_alloc&) {
    return nullptr;
  }

  bool splits_;
  place_order spares_;
  list<pending_list, &pending_list::hook> pending_;
  age_order contested_;
  std::list<slab> slabs_;
  std::uint64_t next_place_ = 0;
  std::size_t busy_bytes_ = 0;
  fit_index free_;
};

}  // namespace hawser::detail::pooling

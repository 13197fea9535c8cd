#pragma once

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <functional>
#include <iterator>
#include <list>
#include <memory>
#include <mutex>
#include <optional>
#include <source_location>
#include <string>
#include <utility>
#include <vector>

#include <hawser/base/detail/address.hpp>
#include <hawser/base/detail/at_exit.hpp>
#include <hawser/base/error.hpp>
#include <hawser/device/concepts.hpp>
#include <hawser/os/biased_lock.hpp>
#include <hawser/os/process.hpp>
#include <hawser/pool/detail/arena.hpp>
#include <hawser/pool/detail/leases.hpp>
#include <hawser/pool/detail/sizing.hpp>
#include <hawser/pool/options.hpp>
#include <hawser/sync/detail/blocking.hpp>
#include <hawser/sync/detail/hold_graph.hpp>
#include <hawser/sync/point.hpp>

namespace hawser::detail::pooling {

/// A pool of any backend's memory: when to grow, to wait and to give up. Thread-safe. It deletes itself once it is
/// closed and its last block has come back.
///
/// `lock_` guards the arena and the figures, and is never held while the backend is called. `growth_` is taken first,
/// by whoever adds or removes slabs, and is never held during a wait.
class core {
 public:
  /// Returns an `allocation`, or throws.
  using supplier = std::function<std::shared_ptr<tracked>(memory_request)>;

  core(supplier supply, const sizing& sizes)
      : sizes_{sizes},
        supply_{std::move(supply)},
        arena_{sizes.splits(), sizes.has_limit() ? tie_break::lowest : tie_break::latest} {
    const std::size_t reserve = sizes.reserve();
    if (sizes.splits() || sizes.block() != 0) {
      while (stats_.reserved_bytes < reserve) grow(sizes.extent_for(sizes.splits() ? reserve : sizes.block()));
    } else {
      for (const std::size_t half : {reserve - (reserve / 2), reserve / 2}) set_aside(half);
    }
  }

  [[nodiscard]] const sizing& sizes() const noexcept { return sizes_; }

  /// A segment of `asked + slack` bytes or more, which may be `busy` on `queue`. The sum must not overflow. With a
  /// `limit`, it also waits for live blocks to be dropped, and returns null if there is still no room then.
  [[nodiscard]] segment* take(std::size_t asked, std::size_t slack, const ledger* queue, std::optional<deadline> limit,
                              std::source_location where) {
    refuse_if_forked("allocate");
    const request wanted{sizes_.extent_for(asked + slack), asked, queue};
    std::unique_lock lock{lock_};
    if (segment* const found = arena_.take(wanted.block.size, sizes_.most_for(wanted.block.size), queue)) [[likely]]
      return &hand_out(*found, asked);
    lock.unlock();
    return take_slowly(wanted, limit, where);
  }

  /// A forked child leaves everything as it is, since another thread may have been changing it.
  void give_back(segment& dropped) noexcept {
    if (process_.forked()) return;
    std::unique_lock lock{lock_};
    stats_.live_bytes -= dropped.asked;
    --stats_.live_blocks;
    slab& home = *dropped.home;
    --home.live_blocks;
    arena_.give_back(dropped);
    if (waiters_ != 0) [[unlikely]]
      drops_->increment();
    if (closed_) [[unlikely]]
      wind_down(lock, home.live_blocks == 0 ? arena_.remove(home) : std::list<slab>{});
  }

  /// For a handle to a block. A forked child's pool is never used again.
  [[nodiscard]] block_lease lease(std::shared_ptr<tracked> block, segment& taken) {
    return process_.forked() ? block_lease{} : leases_.grant(std::move(block), taken);
  }

  /// For when the last handle to the pool goes.
  void close() noexcept {
    if (process_.inherited()) return;
    leases_.close();
    reserve_.clear();
    std::unique_lock lock{lock_};
    closed_ = true;
    wind_down(lock, arena_.remove_unused());
  }

  [[nodiscard]] pool_stats stats() {
    refuse_if_forked("pool::stats");
    leases_.collect();
    const std::lock_guard lock{lock_};
    arena_.reclaim_all();
    stats_.busy_bytes = arena_.busy_bytes();
    return stats_;
  }

  void trim(std::size_t keep_bytes) {
    refuse_if_forked("pool::trim");
    leases_.collect();
    const std::lock_guard growing{growth_};
    release_idle(keep_bytes);
    std::unique_lock lock{lock_};
    const std::size_t excess = stats_.reserved_bytes - std::min(stats_.reserved_bytes, keep_bytes);
    lock.unlock();
    release_reserve(excess);
  }

 private:
  struct request {
    extent block;
    std::size_t asked = 0;
    const ledger* queue = nullptr;
  };

  /// One try at a request that the free segments do not serve.
  struct attempt {
    segment* found = nullptr;
    std::vector<point> worth_waiting_for;
    clock::duration patience{};  ///< Unless it is zero, the pool may grow instead after so long.
    std::string refusal;         ///< The device's, if it was asked.
  };

  void refuse_if_forked(const char* call) const { process_.refuse_if_forked(call, ": the pool"); }

  segment& hand_out(segment& found, std::size_t asked) noexcept {
    found.asked = asked;
    stats_.live_bytes += asked;
    stats_.peak_bytes = std::max(stats_.peak_bytes, stats_.live_bytes + arena_.busy_bytes());
    ++stats_.live_blocks;
    ++found.home->live_blocks;
    return found;
  }

  /// Dropped blocks raise `drops_` while there are waiters.
  void count_waiters(int change) noexcept {
    const std::lock_guard lock{lock_};
    waiters_ += change;
  }

  /// Other processes say nothing when they let go of a block, and may never. So those are polled for and, unless there
  /// is a limit, only briefly.
  [[gnu::noinline]] segment* take_slowly(const request& wanted, std::optional<deadline> limit,
                                         std::source_location where) {
    constexpr std::chrono::milliseconds poll{2};
    const deadline patience = clock::now() + std::chrono::seconds{1};
    const deadline end = limit.value_or(never);
    const wait_site site{.from = {"allocate from a full pool", where}};
    count_waiters(1);
    const at_exit leave{[this] { count_waiters(-1); }};
    for (;;) {
      const deadline now = clock::now();
      const std::size_t leased_bytes = leases_.collect();
      const auto next_drop = internals::make<point>(drops_, drops_->counter().load() + 1);
      const bool tries_again = limit ? wanted.block.cost <= sizes_.limit() : leased_bytes != 0 && now < patience;
      attempt latest = try_everything(wanted, leased_bytes, tries_again, now < end);
      if (latest.found != nullptr || now >= end) return latest.found;
      latest.worth_waiting_for.push_back(next_drop);
      const auto one_ended = [&latest] {
        return std::any_of(latest.worth_waiting_for.begin(), latest.worth_waiting_for.end(),
                           [](const point& each) { return view_of(each).passed(); });
      };
      if (latest.patience != clock::duration{}) {
        const deadline until = std::min(end, clock::now() + latest.patience);
        if (!block_until(latest.worth_waiting_for, one_ended, until) && until != end) allow_more();
        continue;
      }
      const deadline until = leased_bytes != 0 ? std::min(end, clock::now() + poll) : end;
      block_until(latest.worth_waiting_for, one_ended, until, until == never ? &site : nullptr);
    }
  }

  /// Throws unless it finds a segment or something to wait for, or is to try again anyway.
  attempt try_everything(const request& wanted, std::size_t leased_bytes, bool tries_again, bool can_wait) {
    const std::lock_guard growing{growth_};
    attempt result;
    std::unique_lock lock{lock_};
    arena_.reclaim_all();
    const auto find = [&](std::size_t most) {
      result.found = arena_.take(wanted.block.size, most, wanted.queue);
      if (result.found == nullptr && sizes_.splits()) result.found = arena_.take_run(wanted.block.size, wanted.queue);
      if (result.found != nullptr) hand_out(*result.found, wanted.asked);
      return result.found != nullptr;
    };
    if (find(sizes_.most_for(wanted.block.size))) return result;
    if (can_wait && holds_back(wanted, lock, result)) return result;

    const std::size_t generous = sizes_.growth(stats_.reserved_bytes);
    lock.unlock();
    if (generous > wanted.block.size && try_to_grow({generous, generous}, wanted, result)) return result;
    if (try_to_draw_on_reserve(wanted, result) || try_to_grow(wanted.block, wanted, result)) return result;

    lock.lock();
    const std::size_t room = sizes_.limit() - stats_.reserved_bytes;
    if (find(SIZE_MAX)) return result;
    const std::size_t idle_bytes = arena_.idle_bytes();
    const prospect later = arena_.survey(can_be_awaited);
    const pool_stats figures = stats_;
    result.worth_waiting_for = awaitable();
    lock.unlock();

    if (would_make_room(idle_bytes, wanted, room) && try_to_regroup(wanted, room, result)) return result;
    if (later.largest >= wanted.block.size || tries_again) return result;
    if (later.idle_bytes != 0 && would_make_room(idle_bytes + later.idle_bytes, wanted, room)) return result;
    lock.lock();
    const std::size_t largest = arena_.largest_free();
    lock.unlock();
    throw_error(errc::out_of_memory, "allocate: the pool cannot supply ", wanted.asked, " bytes: ", figures.live_bytes,
                " are live of ", figures.reserved_bytes, " reserved, the largest free block has ", largest, ", and ",
                wanted.block.cost > room ? concat("the limit is ", sizes_.limit())
                                         : "the device refuses more (" + result.refusal + ")",
                leased_bytes != 0
                    ? concat("; handles and attachments keep ", leased_bytes, " bytes that you have dropped")
                    : "");
  }

  /// Whether a pool with no limit has so much in busy blocks that it should wait for them rather than grow.
  [[nodiscard]] bool runs_ahead(const request& wanted) const noexcept {
    const std::size_t busy = arena_.busy_bytes();
    return !sizes_.has_limit() && busy > allowance_ && busy / 2 > stats_.live_bytes && busy / 4 >= wanted.block.size;
  }

  /// Whether a submitter that runs ahead is to wait, for what `result` then has. If not, it still has the lock.
  bool holds_back(const request& wanted, std::unique_lock<biased_lock>& lock, attempt& result) {
    if (!runs_ahead(wanted)) return false;
    result.worth_waiting_for = awaitable();
    lock.unlock();
    std::erase_if(result.worth_waiting_for, is_held);
    if (result.worth_waiting_for.empty()) return lock.lock(), false;
    result.patience = patience_;
    return true;
  }

  /// The busy blocks' commands are slow, or wait for something that the submitter has yet to do.
  void allow_more() noexcept {
    const std::lock_guard growing{growth_};
    const std::lock_guard lock{lock_};
    allowance_ = std::max(allowance_, 2 * arena_.busy_bytes());
    patience_ = std::min<clock::duration>(2 * patience_, std::chrono::minutes{1});
  }

  static bool is_held(const point& end) noexcept {
    return static_cast<bool>(hold_graph::hold_of(*view_of(end).timeline, end.value()));
  }

  /// A queue's own command would wait for itself.
  static bool can_be_awaited(const use& each) noexcept {
    return !each.queue->timeline().context().runner.includes_this_thread();
  }

  /// The earliest use on each queue.
  [[nodiscard]] std::vector<point> awaitable() {
    std::vector<point> points;
    arena_.for_each_use([&points](const use& each) {
      if (!can_be_awaited(each)) return;
      const auto same = std::find_if(points.begin(), points.end(), [&each](const point& one) {
        return view_of(one).timeline == &each.queue->timeline();
      });
      if (same == points.end()) {
        points.push_back(each.queue->end_of(each.ticket));
      } else if (each.ticket < same->value()) {
        *same = each.queue->end_of(each.ticket);
      }
    });
    return points;
  }

  /// Whether the request could be met by giving `idle_bytes` back to the device, which is asked for the difference.
  [[nodiscard]] bool would_make_room(std::size_t idle_bytes, const request& wanted, std::size_t room) const {
    if (idle_bytes == 0 || wanted.block.cost > room + idle_bytes) return false;
    std::string ignored;
    return wanted.block.size <= idle_bytes || !try_to_obtain({wanted.block.size - idle_bytes, 0}, ignored).empty();
  }

  /// Trades idle slabs for one that fits. If the device refuses after all, it is asked for the old ones again.
  bool try_to_regroup(const request& wanted, std::size_t room, attempt& result) {
    std::vector<extent> released = release_idle(wanted.block.cost > room ? sizes_.limit() - wanted.block.cost : 0);
    if (try_to_grow(wanted.block, wanted, result)) return true;
    for (const extent size : release_idle(0)) released.push_back(size);
    if (try_to_grow(wanted.block, wanted, result)) return true;
    for (const extent size : released) {
      if (std::list<slab> again = try_to_obtain(size, result.refusal); !again.empty()) static_cast<void>(adopt(again));
    }
    return false;
  }

  /// Holds memory for a pool that cannot split it.
  void set_aside(std::size_t bytes) {
    if (bytes == 0) return;
    reserve_.splice(reserve_.end(), obtain({sizes_.extent_for(bytes).size, bytes}));
    const std::lock_guard lock{lock_};
    stats_.reserved_bytes += bytes;
  }

  /// Gives the device what is set aside, until that comes to `bytes`. Returns how much it was.
  std::size_t release_reserve(std::size_t bytes) noexcept {
    std::size_t released = 0;
    for (; released < bytes && !reserve_.empty(); reserve_.pop_back()) released += reserve_.back().cost;
    const std::lock_guard lock{lock_};
    stats_.reserved_bytes -= released;
    return released;
  }

  /// Trades part of what is set aside for a block and the remainder. Another process may take the memory in between.
  /// That is why it is in two parts: the other then serves as it is.
  bool try_to_draw_on_reserve(const request& wanted, attempt& result) {
    if (reserve_.empty()) return false;
    const std::size_t released = release_reserve(wanted.block.cost);
    const bool has_grown = try_to_grow(wanted.block, wanted, result);
    std::list<slab> other;
    if (!has_grown && !reserve_.empty() && reserve_.back().size >= wanted.block.size) {
      other.splice(other.end(), reserve_, std::prev(reserve_.end()));
      const std::size_t cost = other.front().cost;
      const std::unique_lock lock = adopt(other);
      stats_.reserved_bytes -= cost;
      result.found = &hand_out(*arena_.take(wanted.block.size, SIZE_MAX, nullptr), wanted.asked);
    }
    try {
      set_aside(has_grown ? released - std::min(released, wanted.block.cost) : released);
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): a later request asks the device again
    }
    return result.found != nullptr;
  }

  [[nodiscard]] std::list<slab> obtain(extent size) const {
    std::list<slab> one(1);
    one.front().memory = supply_({.size_bytes = size.size, .alignment = sizes_.alignment()});
    one.front().size = size.size;
    one.front().cost = size.cost;
    return one;
  }

  /// Empty if the device is out of memory.
  [[nodiscard]] std::list<slab> try_to_obtain(extent size, std::string& refusal) const try {
    return obtain(size);
  } catch (const error& cause) {
    if (cause.code() != errc::out_of_memory) throw;
    refusal = cause.what();
    return {};
  }

  /// Returns the lock, so that the caller can be the first to take from the slab.
  [[nodiscard]] std::unique_lock<biased_lock> adopt(std::list<slab>& one) {
    const std::size_t cost = one.front().cost;
    one.front().pool = this;
    std::unique_lock lock{lock_};
    arena_.add(one);
    stats_.reserved_bytes += cost;
    return lock;
  }

  void grow(extent size) {
    std::list<slab> one = obtain(size);
    static_cast<void>(adopt(one));
  }

  bool try_to_grow(extent size, const request& wanted, attempt& result) {
    if (const std::lock_guard lock{lock_}; size.cost > sizes_.limit() - stats_.reserved_bytes) return false;
    std::list<slab> one = try_to_obtain(size, result.refusal);
    if (one.empty()) return false;
    const std::unique_lock lock = adopt(one);
    result.found = &hand_out(*arena_.take(wanted.block.size, SIZE_MAX, nullptr), wanted.asked);
    return true;
  }

  [[nodiscard]] std::list<slab> remove_idle(std::size_t keep_bytes) noexcept {
    std::list<slab> removed = arena_.remove_idle(stats_.reserved_bytes - std::min(keep_bytes, stats_.reserved_bytes));
    for (const slab& each : removed) stats_.reserved_bytes -= each.cost;
    return removed;
  }

  /// Returns their sizes.
  std::vector<extent> release_idle(std::size_t keep_bytes) {
    std::unique_lock lock{lock_};
    arena_.reclaim_all();
    const std::list<slab> removed = remove_idle(keep_bytes);
    lock.unlock();
    std::vector<extent> sizes;
    sizes.reserve(removed.size());
    for (const slab& each : removed) sizes.push_back({each.size, each.cost});
    return sizes;
  }

  /// Nobody can allocate any more, so only the slabs with live blocks are kept. The others go outside the lock.
  [[gnu::noinline]] void wind_down(std::unique_lock<biased_lock>& lock, std::list<slab> unused) noexcept {
    const bool last = stats_.live_blocks == 0;
    lock.unlock();
    unused.clear();
    if (last) delete this;
  }

  biased_lock lock_;
  bool closed_ = false;
  int waiters_ = 0;
  pool_stats stats_;
  process_stamp process_;
  sizing sizes_;
  supplier supply_;
  std::mutex growth_;
  std::list<slab> reserve_;  ///< Guarded by `growth_`. It counts as reserved, but is not in the arena.
  std::size_t allowance_ = std::size_t{64} << 20;  ///< Of busy bytes. Guarded by `growth_`, as is the next.
  clock::duration patience_ = std::chrono::seconds{1};
  arena arena_;
  leases leases_;
  timeline_ptr drops_ = timeline::make();
};

}  // namespace hawser::detail::pooling

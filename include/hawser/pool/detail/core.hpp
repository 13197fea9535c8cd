#pragma once

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <list>
#include <memory>
#include <mutex>
#include <optional>
#include <source_location>
#include <string>
#include <utility>
#include <vector>

#include <hawser/base/detail/at_exit.hpp>
#include <hawser/base/error.hpp>
#include <hawser/os/process.hpp>
#include <hawser/pool/detail/leases.hpp>
#include <hawser/pool/detail/sizing.hpp>
#include <hawser/pool/detail/slab_supply.hpp>
#include <hawser/pool/detail/stock.hpp>
#include <hawser/pool/options.hpp>
#include <hawser/sync/detail/blocking.hpp>
#include <hawser/sync/detail/hold_graph.hpp>
#include <hawser/sync/point.hpp>

namespace hawser::detail::pooling {

/// A pool of any backend's memory: when to grow, to wait and to give up. Thread-safe. It deletes itself once it is
/// closed and its last block has come back.
///
/// `growth_` is taken before the stock's lock, by whoever uses `supply_`, and is never held during a wait.
class core {
 public:
  core(supplier allocate, const sizing& sizes)
      : sizes_{sizes}, stock_{sizes}, supply_{*this, stock_, sizes_, std::move(allocate)} {}

  [[nodiscard]] const sizing& sizes() const noexcept { return sizes_; }

  /// A segment of `asked + slack` bytes or more, which may be `busy` on `queue`. The sum must not overflow. With a
  /// `limit`, it also waits for live blocks to be dropped, and returns null if there is still no room then.
  [[nodiscard]] segment* take(std::size_t asked, std::size_t slack, const ledger* queue, std::optional<deadline> limit,
                              std::source_location where) {
    refuse_if_forked("allocate");
    const block_request wanted{sizes_.extent_for(asked + slack), asked, queue};
    std::unique_lock lock{stock_.lock};
    if (segment* const found = stock_.segments.take(wanted.block.size, sizes_.most_for(wanted.block.size), queue))
        [[likely]]
      return stock_.hand_out(found, asked);
    lock.unlock();
    return take_slowly(wanted, limit, where);
  }

  /// A forked child leaves everything as it is, since another thread may have been changing it.
  void give_back(segment& dropped) noexcept {
    if (process_.forked()) return;
    std::unique_lock lock{stock_.lock};
    slab& home = *dropped.home;
    stock_.take_back(dropped);
    if (waiters_ != 0) [[unlikely]]
      drops_->increment();
    if (closed_) [[unlikely]]
      wind_down(lock, home.live_blocks == 0 ? stock_.segments.remove(home) : std::list<slab>{});
  }

  /// For a handle to a block. A forked child's pool is never used again.
  [[nodiscard]] block_lease lease(std::shared_ptr<tracked> block, segment& taken) {
    return process_.forked() ? block_lease{} : leases_.grant(std::move(block), taken);
  }

  /// For when the last handle to the pool goes.
  void close() noexcept {
    if (process_.inherited()) return;
    leases_.close();
    supply_.release_reserve(SIZE_MAX);
    std::unique_lock lock{stock_.lock};
    closed_ = true;
    wind_down(lock, stock_.segments.remove_unused());
  }

  [[nodiscard]] pool_stats stats() {
    refuse_if_forked("pool::stats");
    leases_.collect();
    const std::lock_guard lock{stock_.lock};
    stock_.segments.reclaim_all();
    stock_.figures.busy_bytes = stock_.segments.busy_bytes();
    return stock_.figures;
  }

  void trim(std::size_t keep_bytes) {
    refuse_if_forked("pool::trim");
    leases_.collect();
    const std::lock_guard growing{growth_};
    supply_.trim(keep_bytes);
  }

 private:
  /// One try at a request that the free segments do not serve.
  struct attempt {
    segment* found = nullptr;
    std::vector<point> worth_waiting_for;
    clock::duration patience{};  ///< Unless it is zero, the pool may grow instead after so long.
    std::string refusal;         ///< The device's, if it was asked.
  };

  void refuse_if_forked(const char* call) const { process_.refuse_if_forked(call, ": the pool"); }

  /// Dropped blocks raise `drops_` while there are waiters.
  void count_waiters(int change) noexcept {
    const std::lock_guard lock{stock_.lock};
    waiters_ += change;
  }

  /// Other processes say nothing when they let go of a block, and may never. So those are polled for and, unless there
  /// is a limit, only briefly.
  [[gnu::noinline]] segment* take_slowly(const block_request& wanted, std::optional<deadline> limit,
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
  attempt try_everything(const block_request& wanted, std::size_t leased_bytes, bool tries_again, bool can_wait) {
    const std::lock_guard growing{growth_};
    attempt result;
    std::unique_lock lock{stock_.lock};
    arena& segments = stock_.segments;
    segments.reclaim_all();
    const auto serves = [&result](segment* found) { return (result.found = found) != nullptr; };
    if (serves(find(wanted, sizes_.most_for(wanted.block.size)))) return result;
    if (can_wait && holds_back(wanted, lock, result)) return result;
    lock.unlock();
    if (serves(supply_.grow(wanted, result.refusal))) return result;

    lock.lock();
    if (serves(find(wanted, SIZE_MAX))) return result;
    const std::size_t idle_bytes = segments.idle_bytes();
    const prospect later = segments.survey(can_be_awaited);
    const pool_stats figures = stock_.figures;
    result.worth_waiting_for = awaitable();
    lock.unlock();

    const std::size_t room = supply_.room();
    if (supply_.would_make_room(idle_bytes, wanted) && serves(supply_.regroup(wanted, result.refusal))) return result;
    if (later.largest >= wanted.block.size || tries_again) return result;
    if (later.idle_bytes != 0 && supply_.would_make_room(idle_bytes + later.idle_bytes, wanted)) return result;
    lock.lock();
    const std::size_t largest = segments.largest_free();
    lock.unlock();
    throw_error(errc::out_of_memory, "allocate: the pool cannot supply ", wanted.asked, " bytes: ", figures.live_bytes,
                " are live of ", figures.reserved_bytes, " reserved, the largest free block has ", largest, ", and ",
                wanted.block.cost > room ? concat("the limit is ", sizes_.limit())
                                         : "the device refuses more (" + result.refusal + ")",
                leased_bytes != 0
                    ? concat("; handles and attachments keep ", leased_bytes, " bytes that you have dropped")
                    : "");
  }

  /// Hands out a segment of up to `most` bytes, or neighbours joined; null if there is none. Under the stock's lock.
  [[nodiscard]] segment* find(const block_request& wanted, std::size_t most) {
    segment* found = stock_.segments.take(wanted.block.size, most, wanted.queue);
    if (found == nullptr && sizes_.splits()) found = stock_.segments.take_run(wanted.block.size, wanted.queue);
    return stock_.hand_out(found, wanted.asked);
  }

  /// Whether a pool with no limit has so much in busy blocks that it should wait for them rather than grow.
  [[nodiscard]] bool runs_ahead(const block_request& wanted) const noexcept {
    const std::size_t busy = stock_.segments.busy_bytes();
    return !sizes_.has_limit() && busy > allowance_ && busy / 2 > stock_.figures.live_bytes &&
           busy / 4 >= wanted.block.size;
  }

  /// Whether a submitter that runs ahead is to wait, for what `result` then has. If not, it still has the lock.
  bool holds_back(const block_request& wanted, std::unique_lock<biased_lock>& lock, attempt& result) {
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
    const std::lock_guard lock{stock_.lock};
    allowance_ = std::max(allowance_, 2 * stock_.segments.busy_bytes());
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
    stock_.segments.for_each_use([&points](const use& each) {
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

  /// Nobody can allocate any more, so only the slabs with live blocks are kept. The others go outside the lock.
  [[gnu::noinline]] void wind_down(std::unique_lock<biased_lock>& lock, std::list<slab> unused) noexcept {
    const bool last = stock_.figures.live_blocks == 0;
    lock.unlock();
    unused.clear();
    if (last) delete this;
  }

  bool closed_ = false;  ///< Guarded by the stock's lock, as is the next.
  int waiters_ = 0;
  process_stamp process_;
  sizing sizes_;
  stock stock_;
  std::mutex growth_;
  slab_supply supply_;
  std::size_t allowance_ = std::size_t{64} << 20;  ///< Of busy bytes. Guarded by `growth_`, as is the next.
  clock::duration patience_ = std::chrono::seconds{1};
  leases leases_;
  timeline_ptr drops_ = timeline::make();
};

}  // namespace hawser::detail::pooling

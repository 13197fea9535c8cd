#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <functional>
#include <iterator>
#include <list>
#include <memory>
#include <mutex>
#include <string>
#include <utility>
#include <vector>

#include <hawser/base/error.hpp>
#include <hawser/device/concepts.hpp>
#include <hawser/pool/detail/segment.hpp>
#include <hawser/pool/detail/sizing.hpp>
#include <hawser/pool/detail/stock.hpp>

namespace hawser::detail::pooling {

/// Returns an `allocation` of the backend's, or throws.
using supplier = std::function<std::shared_ptr<tracked>(memory_request)>;

/// A block that a pool is asked for.
struct block_request {
  extent block;
  std::size_t asked = 0;
  const ledger* queue = nullptr;
};

/// Moves slabs between a backend and a pool's stock. For one thread at a time, which must not hold the stock's lock.
///
/// A member that returns a segment has handed it out. If that is null because the device refused, `refusal` says why.
class slab_supply {
 public:
  /// Obtains the reserve, or throws.
  slab_supply(core& owner, stock& held, const sizing& sizes, supplier allocate)
      : owner_{&owner}, stock_{&held}, sizes_{&sizes}, allocate_{std::move(allocate)} {
    const std::size_t reserve = sizes.reserve();
    if (!sizes.splits() && sizes.block() == 0) {
      for (const std::size_t half : {reserve - (reserve / 2), reserve / 2}) set_aside(half);
      return;
    }
    while (reserved_bytes() < reserve) {
      std::list<slab> one = obtain(sizes.extent_for(sizes.splits() ? reserve : sizes.block()));
      static_cast<void>(adopt(one));
    }
  }

  /// How much the limit still allows.
  [[nodiscard]] std::size_t room() const noexcept { return sizes_->limit() - reserved_bytes(); }

  /// Serves the request from a new slab, which has room for later ones too if that can be had.
  [[nodiscard]] segment* grow(const block_request& wanted, std::string& refusal) {
    if (const std::size_t generous = sizes_->growth(reserved_bytes()); generous > wanted.block.size) {
      if (segment* const found = grow_by({generous, generous}, wanted, refusal)) return found;
    }
    if (segment* const found = draw_on_reserve(wanted, refusal)) return found;
    return grow_by(wanted.block, wanted, refusal);
  }

  /// Whether the request could be met by giving `idle_bytes` back to the device, which is asked for the difference.
  [[nodiscard]] bool would_make_room(std::size_t idle_bytes, const block_request& wanted) const {
    if (idle_bytes == 0 || wanted.block.cost > room() + idle_bytes) return false;
    std::string ignored;
    return wanted.block.size <= idle_bytes || !try_to_obtain({wanted.block.size - idle_bytes, 0}, ignored).empty();
  }

  /// Trades idle slabs for one that fits. If the device refuses after all, it is asked for the old ones again.
  [[nodiscard]] segment* regroup(const block_request& wanted, std::string& refusal) {
    std::vector<extent> released = release_idle(wanted.block.cost > room() ? sizes_->limit() - wanted.block.cost : 0);
    if (segment* const found = grow_by(wanted.block, wanted, refusal)) return found;
    for (const extent size : release_idle(0)) released.push_back(size);
    if (segment* const found = grow_by(wanted.block, wanted, refusal)) return found;
    for (const extent size : released) {
      if (std::list<slab> again = try_to_obtain(size, refusal); !again.empty()) static_cast<void>(adopt(again));
    }
    return nullptr;
  }

  /// Gives the device idle slabs, and then what is set aside, until the pool has `keep_bytes` or less.
  void trim(std::size_t keep_bytes) {
    release_idle(keep_bytes);
    release_reserve(reserved_bytes() - std::min(reserved_bytes(), keep_bytes));
  }

  /// Gives the device what is set aside, until that comes to `bytes`. Returns how much it was.
  std::size_t release_reserve(std::size_t bytes) noexcept {
    std::size_t released = 0;
    for (; released < bytes && !reserve_.empty(); reserve_.pop_back()) released += reserve_.back().cost;
    const std::lock_guard lock{stock_->lock};
    stock_->figures.reserved_bytes -= released;
    return released;
  }

 private:
  /// Only this class changes it, so it needs no lock to read it.
  [[nodiscard]] std::size_t reserved_bytes() const noexcept { return stock_->figures.reserved_bytes; }

  /// Holds memory for a pool that cannot split it.
  void set_aside(std::size_t bytes) {
    if (bytes == 0) return;
    reserve_.splice(reserve_.end(), obtain({sizes_->extent_for(bytes).size, bytes}));
    const std::lock_guard lock{stock_->lock};
    stock_->figures.reserved_bytes += bytes;
  }

  /// Trades part of what is set aside for a block and the remainder. Another process may take the memory in between.
  /// That is why it is in two parts: the other then serves as it is.
  [[nodiscard]] segment* draw_on_reserve(const block_request& wanted, std::string& refusal) {
    if (reserve_.empty()) return nullptr;
    std::size_t spare = release_reserve(wanted.block.cost);
    segment* found = grow_by(wanted.block, wanted, refusal);
    if (found != nullptr) {
      spare -= std::min(spare, wanted.block.cost);
    } else if (!reserve_.empty() && reserve_.back().size >= wanted.block.size) {
      std::list<slab> other;
      other.splice(other.end(), reserve_, std::prev(reserve_.end()));
      const std::size_t counted_twice = other.front().cost;
      const std::unique_lock lock = adopt(other);
      stock_->figures.reserved_bytes -= counted_twice;
      found = take_any(wanted);
    }
    try {
      set_aside(spare);
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): a later request asks the device again
    }
    return found;
  }

  [[nodiscard]] segment* grow_by(extent size, const block_request& wanted, std::string& refusal) {
    if (size.cost > room()) return nullptr;
    std::list<slab> one = try_to_obtain(size, refusal);
    if (one.empty()) return nullptr;
    const std::unique_lock lock = adopt(one);
    return take_any(wanted);
  }

  /// Under the stock's lock.
  [[nodiscard]] segment* take_any(const block_request& wanted) {
    return stock_->hand_out(stock_->segments.take(wanted.block.size, SIZE_MAX, nullptr), wanted.asked);
  }

  [[nodiscard]] std::list<slab> obtain(extent size) const {
    std::list<slab> one(1);
    one.front().pool = owner_;
    one.front().memory = allocate_({.size_bytes = size.size, .alignment = sizes_->alignment()});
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

  /// Returns the stock's lock, so that the caller can be the first to take from the slab.
  [[nodiscard]] std::unique_lock<biased_lock> adopt(std::list<slab>& one) {
    const std::size_t cost = one.front().cost;
    std::unique_lock lock{stock_->lock};
    stock_->segments.add(one);
    stock_->figures.reserved_bytes += cost;
    return lock;
  }

  /// Gives the device idle slabs until the pool has `keep_bytes` or less, and returns their sizes.
  std::vector<extent> release_idle(std::size_t keep_bytes) {
    std::unique_lock lock{stock_->lock};
    stock_->segments.reclaim_all();
    const std::list<slab> removed =
        stock_->segments.remove_idle(reserved_bytes() - std::min(keep_bytes, reserved_bytes()));
    for (const slab& each : removed) stock_->figures.reserved_bytes -= each.cost;
    lock.unlock();
    std::vector<extent> sizes;
    sizes.reserve(removed.size());
    for (const slab& each : removed) sizes.push_back({each.size, each.cost});
    return sizes;
  }

  core* owner_;
  stock* stock_;
  const sizing* sizes_;
  supplier allocate_;
  std::list<slab> reserve_;  ///< Set aside: it counts as reserved, but is not among the stock's segments.
};

}  // namespace hawser::detail::pooling

#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <source_location>
#include <utility>

#include <hawser/base/detail/deadline.hpp>
#include <hawser/base/detail/internals.hpp>
#include <hawser/device/device.hpp>
#include <hawser/memory/allocate.hpp>
#include <hawser/memory/buffer.hpp>
#include <hawser/memory/observer.hpp>
#include <hawser/pool/detail/block.hpp>
#include <hawser/pool/detail/core.hpp>
#include <hawser/pool/options.hpp>
#include <hawser/queue/queue.hpp>

namespace hawser {

/// Hands out blocks of a few large allocations, as ordinary buffers; see `allocate`. Thread-safe, and never empty.
///
/// Copies share the pool, and its blocks may outlive it. A block may be dropped while commands use it. Where a sync
/// covers a whole allocation, a `cached` pool recycles whole allocations instead, and trades its reserve for those
/// as they are needed.
template <memory_backend B, memory_kind Kind>
  requires allocates<B, Kind>
class pool {
 public:
  using backend_type = B;  ///< The backend that it belongs to.
  using kind_type = Kind;  ///< The kind of memory.

  /// Makes a pool of that kind of memory. Throws `errc::invalid_argument` for bad options, `errc::not_supported` if
  /// such memory cannot be shareable, and `errc::out_of_memory` if the reserve cannot be had.
  pool(const device<B>& dev, Kind /*kind*/, const pool_options& options = {})
      : state_{new detail::pooling::core{supplier(dev, options.shareable),
                                         {options, !detail::syncs_whole<B, Kind>(*dev.context())}},
               [](detail::pooling::core* self) { self->close(); }} {}

  /// Makes another handle to the same object. Moving copies too, so there is no empty state.
  pool(const pool&) = default;

  /// Makes this a handle to the other's object.
  pool& operator=(const pool&) = default;
  ~pool() = default;

  /// The pool's figures now.
  [[nodiscard]] pool_stats stats() const { return state_->stats(); }

  /// Gives the device those allocations of which no part is live or busy, until the pool has `keep_bytes` or less.
  /// Does not wait for queued work.
  void trim(std::size_t keep_bytes = 0) const { state_->trim(keep_bytes); }

  /// Whether both are copies of one pool.
  friend bool operator==(const pool&, const pool&) noexcept = default;

 private:
  friend detail::internals;

  static detail::pooling::supplier supplier(const device<B>& dev, bool for_sharing) {
    using allocation = detail::allocation<B, Kind>;
    if (!for_sharing) {
      return [dev](memory_request request) {
        return allocation::make(dev, [&](typename B::context& context) { return context.allocate(request, Kind{}); });
      };
    }
    if constexpr (shares<B, Kind>) {
      return [dev](memory_request request) { return allocation::make_shareable(dev, request); };
    } else {
      detail::throw_error(errc::not_supported, "pool: the ", B::name, " backend cannot share ", Kind::name, " memory");
    }
  }

  std::shared_ptr<detail::pooling::core> state_;
};

namespace detail {

/// Empty if there is no room by `limit`.
template <class T, class B, class Kind>
[[nodiscard]] buffer<T, B, Kind> take_block(const pool<B, Kind>& source, std::size_t count, const ledger* queue,
                                            std::optional<deadline> limit, std::source_location where) {
  const std::size_t size = request_for<T>(count).size_bytes;
  if (size == 0) return {};
  pooling::core& core = *internals::state_of(source);
  const std::size_t alignment = core.sizes().alignment();
  const std::size_t slack = alignof(T) > longest_line && alignof(T) > alignment ? alignof(T) - alignment : 0;
  pooling::segment* const taken = core.take(size, slack, queue, limit, where);
  if (taken == nullptr) return {};
  auto made = pooling::block<B, Kind>::over(*taken);
  byte_range range{.offset = static_cast<std::size_t>(taken->place - taken->home->place), .size = size};
  if (slack != 0)
    range.offset += static_cast<std::size_t>(-(made->memory().device_address() + range.offset) % alignof(T));
  if (!core.sizes().splits()) made->whole().note_buffer(range);
  if (a_queue_has_stopped.load(std::memory_order_relaxed)) [[unlikely]]
    forget_failures(made->whole(), range, replaces::all);
  const auto order = internals::make<timeline_view>(queue != nullptr ? &queue->timeline() : nullptr);
  made->whole().tell(allocation_event{.range = range, .from = {"allocate", where}, .queue = order});
  return internals::make<buffer<T, B, Kind>>(std::move(made), range);
}

template <class T, class B, class Kind>
[[nodiscard]] std::optional<buffer<T, B, Kind>> try_to_take_block(const pool<B, Kind>& source, std::size_t count,
                                                                  const ledger* queue, deadline limit,
                                                                  std::source_location where) {
  buffer<T, B, Kind> made = take_block<T>(source, count, queue, limit, where);
  return made.size() == count ? std::optional{std::move(made)} : std::nullopt;
}

template <class Queue>
[[nodiscard]] const ledger* ledger_to_order(const Queue& order) {
  return internals::live_state_of(order, "allocate").ledger.get();
}

}  // namespace detail

/// A block of `count` elements with unspecified contents, which no command uses.
///
/// If there is no room, it waits for the commands that hold up dropped blocks, provided that this would make room.
/// Otherwise it throws `errc::out_of_memory`, and changes nothing. A wait that can never end throws
/// `errc::would_deadlock`.
template <element T, memory_backend B, memory_kind Kind>
[[nodiscard]] buffer<T, B, Kind> allocate(const pool<B, Kind>& source, std::size_t count,
                                          std::source_location where = std::source_location::current()) {
  return detail::take_block<T>(source, count, nullptr, std::nullopt, where);
}

/// A block of `count` elements with unspecified contents, which earlier commands of `order` may still be using. That
/// queue reuses it with no wait. The CPU and other queues wait for those commands, unless `order` is manual.
template <element T, memory_backend B, memory_kind Kind, any_queue Queue>
[[nodiscard]] buffer<T, B, Kind> allocate(const pool<B, Kind>& source, std::size_t count, const Queue& order,
                                          std::source_location where = std::source_location::current()) {
  return detail::take_block<T>(source, count, detail::ledger_to_order(order), std::nullopt, where);
}

/// A block as from `allocate`, or nothing if the pool has no room just now and cannot grow. It never waits. Throws
/// `errc::out_of_memory` for more than the pool's limit.
template <element T, memory_backend B, memory_kind Kind>
[[nodiscard]] std::optional<buffer<T, B, Kind>> try_allocate(
    const pool<B, Kind>& source, std::size_t count, std::source_location where = std::source_location::current()) {
  return detail::try_to_take_block<T>(source, count, nullptr, detail::deadline{}, where);
}

/// A block that may still be busy on `order`, or nothing if there is no room just now. It never waits.
template <element T, memory_backend B, memory_kind Kind, any_queue Queue>
[[nodiscard]] std::optional<buffer<T, B, Kind>> try_allocate(
    const pool<B, Kind>& source, std::size_t count, const Queue& order,
    std::source_location where = std::source_location::current()) {
  return detail::try_to_take_block<T>(source, count, detail::ledger_to_order(order), detail::deadline{}, where);
}

/// A block as from `allocate`, or nothing if there is no room in time. It waits for live blocks to be dropped too.
/// Throws `errc::out_of_memory` for more than the pool's limit.
template <element T, memory_backend B, memory_kind Kind, detail::duration Timeout>
[[nodiscard]] std::optional<buffer<T, B, Kind>> allocate_for(
    const pool<B, Kind>& source, std::size_t count, const Timeout& timeout,
    std::source_location where = std::source_location::current()) {
  return detail::try_to_take_block<T>(source, count, nullptr, detail::deadline_after(timeout), where);
}

}  // namespace hawser

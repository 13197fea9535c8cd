#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <functional>
#include <limits>
#include <memory>
#include <optional>
#include <span>

#include <hawser/aql/packet.hpp>
#include <hawser/device/concepts.hpp>
#include <hawser/device/shareable.hpp>

namespace hawser::aql {

/// How many threads may reserve slots at the same time.
enum class producers : std::uint8_t { many, one };

/// How to make a `ring`.
struct ring_options {
  /// How many packets the ring holds: a power of two, at most 2^20. A GPU rounds it into its own limits.
  std::size_t size = 1024;

  aql::producers producers = aql::producers::many;  ///< How many threads may submit at once.

  /// The most private memory that a dispatch will ask for, in bytes for each work-item.
  std::uint32_t private_segment_size = std::numeric_limits<std::uint32_t>::max();

  /// The most local memory that a dispatch will ask for, in bytes for each workgroup.
  std::uint32_t group_segment_size = std::numeric_limits<std::uint32_t>::max();

  /// Called once, on one of the library's threads, with the error that stopped the ring. What it throws is ignored.
  std::function<void(std::exception_ptr)> on_error = nullptr;
};

/// A backend that consumes raw packets. Its `packet_queue` is behind a `ring`, its `packet_inlet` is what a `proxy`
/// offers to producers, and its `counter` is behind a `counting_signal`. Those document what the members must do.
template <class B>
concept packet_backend =
    device_backend<B> &&
    std::constructible_from<typename B::packet_queue, std::shared_ptr<typename B::context>, const ring_options&> &&
    std::constructible_from<typename B::packet_inlet, const typename B::packet_queue&, std::function<void()>> &&
    std::constructible_from<typename B::counter, std::shared_ptr<typename B::context>, std::int64_t> &&
    requires(typename B::packet_queue& queue, typename B::counter& counter, std::uint64_t index, std::size_t count) {
      { queue.packets() } -> std::same_as<std::span<packet>>;
      { queue.try_reserve(count) } -> std::same_as<std::optional<std::uint64_t>>;
      queue.ring_doorbell(index);
      queue.wait_for_read_index(index);
      { counter.load() } -> std::same_as<std::int64_t>;
      { counter.handle() } -> std::same_as<signal_handle>;
    };

/// A backend whose counting signals can cross processes. A counter that is made from a false or stale export throws
/// `errc::bad_handle`.
template <class B>
concept shares_counters =
    packet_backend<B> &&
    std::constructible_from<typename B::counter, std::shared_ptr<typename B::context>, std::int64_t, shareable_t> &&
    std::constructible_from<typename B::counter, std::shared_ptr<typename B::context>, const exported_memory&> &&
    requires(const typename B::counter& counter) {
      { counter.export_counter() } -> std::same_as<exported_memory>;
    };

}  // namespace hawser::aql

#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <source_location>
#include <span>
#include <utility>

#include <hawser/base/detail/internals.hpp>
#include <hawser/base/error.hpp>
#include <hawser/device/concepts.hpp>
#include <hawser/device/kind.hpp>
#include <hawser/memory/detail/allocation.hpp>
#include <hawser/memory/detail/cache_syncs.hpp>
#include <hawser/memory/detail/host_access.hpp>
#include <hawser/memory/detail/uncached_copy.hpp>
#include <hawser/memory/guard.hpp>
#include <hawser/memory/memory_event.hpp>
#include <hawser/memory/observer.hpp>

namespace hawser {
namespace detail {

/// With no allocation, it marks a buffer that was moved from, as against one that is merely empty.
inline constexpr std::size_t offset_after_a_move = 1;

}  // namespace detail

/// A handle to a range of an allocation: all of it, a slice, or a block of a pool. A default one, or one that was moved
/// from, is empty, though a kernel or a call refuses the latter.
///
/// Copies share the memory, and a const handle still writes to it. The last handle may go while commands use the
/// memory, which is then freed after them. Offsets and counts are in elements; a range that does not fit throws
/// `errc::out_of_range` and touches nothing. Const members are thread-safe.
///
/// Guards, host copies and `sync_for_cpu` wait for the earlier commands that conflict with them. Those that need the
/// contents then throw the failure, if any, of the command that wrote them last. The `where` parameters are for
/// messages.
template <element T, memory_backend B, memory_kind Kind>
class buffer {
 public:
  using value_type = T;
  using backend_type = B;
  using kind_type = Kind;

  buffer() noexcept = default;
  buffer(const buffer&) noexcept = default;
  buffer(buffer&& other) noexcept : state_{other.take()} {}
  buffer& operator=(const buffer&) noexcept = default;
  ~buffer() = default;

  buffer& operator=(buffer&& other) noexcept {
    state_ = other.take();
    return *this;
  }

  [[nodiscard]] std::size_t size() const noexcept { return size_bytes() / sizeof(T); }
  [[nodiscard]] std::size_t size_bytes() const noexcept { return state_.range.size; }
  [[nodiscard]] bool empty() const noexcept { return size_bytes() == 0; }

  /// What the whole allocation or pool block takes up, with its rounding.
  [[nodiscard]] std::size_t capacity_bytes() const {
    return state_.allocation ? state_.allocation->capacity_bytes() : 0;
  }

  [[nodiscard]] buffer slice(std::size_t offset, std::size_t count) const {
    return buffer{state_.allocation, checked("slice", offset, count)};
  }

  /// A guard for reading.
  [[nodiscard]] guard<const T, B, Kind> read(std::source_location where = std::source_location::current()) const
    requires cpu_visible<Kind>
  {
    return read(0, size(), where);
  }
  [[nodiscard]] guard<const T, B, Kind> read(std::size_t offset, std::size_t count,
                                             std::source_location where = std::source_location::current()) const
    requires cpu_visible<Kind>
  {
    return open<const T>({"read", where}, offset, count, access_mode::read);
  }

  /// A guard for reading and writing.
  [[nodiscard]] guard<T, B, Kind> write(std::source_location where = std::source_location::current()) const
    requires cpu_visible<Kind>
  {
    return write(0, size(), where);
  }
  [[nodiscard]] guard<T, B, Kind> write(std::size_t offset, std::size_t count,
                                        std::source_location where = std::source_location::current()) const
    requires cpu_visible<Kind>
  {
    return open<T>({"write", where}, offset, count, access_mode::read_write);
  }

  /// A guard for writing every element, which spares the sync that would fetch the old contents.
  [[nodiscard]] guard<T, B, Kind> overwrite(std::source_location where = std::source_location::current()) const
    requires cpu_visible<Kind>
  {
    return overwrite(0, size(), where);
  }
  [[nodiscard]] guard<T, B, Kind> overwrite(std::size_t offset, std::size_t count,
                                            std::source_location where = std::source_location::current()) const
    requires cpu_visible<Kind>
  {
    return open<T>({"overwrite", where}, offset, count, access_mode::write);
  }

  /// Copies all of `from` to the elements at `offset`, with whatever sync that needs. Blocks.
  void copy_from_host(std::span<const T> from, std::size_t offset = 0,
                      std::source_location where = std::source_location::current()) const {
    const byte_range range = checked("copy_from_host", offset, from.size());
    if (from.empty()) return;
    const detail::blocking_call call = state_.allocation->whole().begin_call("copy_from_host");
    state_.allocation->whole().log(memory_operation::copy_from_host, access_mode::write, range);
    detail::host_access access{
        state_.allocation->whole(), syncs(range), {range, access_mode::write, {"copy_from_host", where}}};
    if constexpr (backend_copies) {
      memory().copy_from_host(std::as_bytes(from), range.offset);
    } else {
      detail::move_bytes<is_uncached, false>(memory().data() + range.offset, std::as_bytes(from).data(), range.size);
    }
    access.end();
  }

  /// Fills all of `to` from the elements at `offset`, with whatever sync that needs. Blocks.
  void copy_to_host(std::span<T> to, std::size_t offset = 0,
                    std::source_location where = std::source_location::current()) const {
    const byte_range range = checked("copy_to_host", offset, to.size());
    if (to.empty()) return;
    const detail::blocking_call call = state_.allocation->whole().begin_call("copy_to_host");
    state_.allocation->whole().log(memory_operation::copy_to_host, access_mode::read, range);
    detail::host_access access{
        state_.allocation->whole(), syncs(range), {range, access_mode::read, {"copy_to_host", where}}};
    if constexpr (backend_copies) {
      memory().copy_to_host(std::as_writable_bytes(to), range.offset);
    } else {
      detail::move_bytes<false, is_uncached>(std::as_writable_bytes(to).data(), memory().data() + range.offset,
                                             range.size);
    }
    access.end();
  }

  /// The CPU's pointer, with no wait and no sync. Put `sync_for_cpu` and `sync_for_device` around its use.
  [[nodiscard]] T* data(std::source_location where = std::source_location::current()) const
    requires cpu_visible<Kind>
  {
    if (!state_.allocation) return nullptr;
    if (!empty()) {
      state_.allocation->whole().tell(
          cpu_event{.step = cpu_step::pointer, .range = state_.range, .from = {"data", where}});
    }
    return reinterpret_cast<T*>(memory().data() + state_.range.offset);
  }

  /// Lets the CPU see what the device wrote.
  void sync_for_cpu(std::source_location where = std::source_location::current()) const
    requires cpu_visible<Kind>
  {
    sync_for_cpu(0, size(), where);
  }
  void sync_for_cpu(std::size_t offset, std::size_t count,
                    std::source_location where = std::source_location::current()) const
    requires cpu_visible<Kind>
  {
    const byte_range range = checked("sync_for_cpu", offset, count);
    if (count == 0) return;
    detail::await_commands(state_.allocation->whole(), {range, access_mode::read_write, {"sync_for_cpu", where}, true});
    if (detail::cache_syncs* const needed = syncs(range)) needed->sync_for_cpu(range, where);
  }

  /// Lets the device see what the CPU wrote, which takes the place of what a failed command left.
  void sync_for_device(std::source_location where = std::source_location::current()) const
    requires cpu_visible<Kind>
  {
    sync_for_device(0, size(), where);
  }
  void sync_for_device(std::size_t offset, std::size_t count,
                       std::source_location where = std::source_location::current()) const
    requires cpu_visible<Kind>
  {
    const byte_range range = checked("sync_for_device", offset, count);
    if (detail::cache_syncs* const needed = syncs(range)) needed->sync_for_device(range, where);
    if (count != 0) detail::forget_failures(state_.allocation->whole(), range, detail::replaces::ended);
  }

  /// Where the device sees the element at `offset`, which may be `size()`; 0 if there is no allocation.
  [[nodiscard]] std::uint64_t device_address(std::size_t offset = 0) const {
    const byte_range range = checked("device_address", offset, 0);
    return state_.allocation ? memory().device_address() + range.offset : 0;
  }

  /// Where the memory bus has the element at `offset`, which may be `size()`; 0 if there is no allocation.
  [[nodiscard]] std::uint64_t physical_address(std::size_t offset = 0) const
    requires physical_address_backend<B>
  {
    const byte_range range = checked("physical_address", offset, 0);
    return state_.allocation ? memory().physical_address() + range.offset : 0;
  }

  /// The device's pointer, for the backend's own API. Uses of it do not keep the memory alive.
  [[nodiscard]] T* native() const { return detail::pointer_at<T>(device_address()); }

  /// Whether both are one range of one allocation.
  friend bool operator==(const buffer&, const buffer&) noexcept = default;

 private:
  friend detail::internals;
  using allocation_ptr = std::shared_ptr<detail::allocation<B, Kind>>;

  struct state {
    allocation_ptr allocation;
    byte_range range;

    [[nodiscard]] const void* storage() const noexcept { return allocation ? &allocation->whole() : nullptr; }

    friend bool operator==(const state& a, const state& b) noexcept {
      return a.storage() == b.storage() && (!a.allocation || a.range == b.range);
    }
  };

  static constexpr bool is_uncached = std::same_as<Kind, uncached_t>;

  /// The CPU is the best way into the memory that it maps. For the other kinds the backend knows better.
  static constexpr bool backend_copies = host_copy_backend<B> && !std::same_as<Kind, cached_t> && !is_uncached;

  buffer(allocation_ptr allocation, byte_range range) noexcept : state_{std::move(allocation), range} {}

  [[nodiscard]] state take() noexcept {
    const std::size_t left = state_.allocation ? detail::offset_after_a_move : state_.range.offset;
    return {std::move(state_.allocation), std::exchange(state_.range, {.offset = left, .size = 0})};
  }

  [[nodiscard]] typename B::memory& memory() const noexcept { return state_.allocation->memory(); }

  [[nodiscard]] detail::cache_syncs* syncs(byte_range range) const noexcept {
    return range.size != 0 ? state_.allocation->syncs() : nullptr;
  }

  /// The one range check. It subtracts rather than adds, so nothing overflows.
  byte_range checked(const char* call, std::size_t offset, std::size_t count) const {
    if (offset > size() || count > size() - offset) {
      detail::throw_error(errc::out_of_range, "buffer::", call, ": offset ", offset, " and count ", count,
                          " do not fit in ", size(), " elements");
    }
    return {.offset = state_.range.offset + (offset * sizeof(T)), .size = count * sizeof(T)};
  }

  template <class Element>
  [[nodiscard]] guard<Element, B, Kind> open(const call_site& from, std::size_t offset, std::size_t count,
                                             access_mode mode) const {
    return detail::internals::make<guard<Element, B, Kind>>(
        state_.allocation, detail::host_request{checked(from.call, offset, count), mode, from});
  }

  state state_;
};

}  // namespace hawser

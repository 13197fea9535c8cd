#pragma once

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <source_location>
#include <span>
#include <type_traits>
#include <utility>

#include <hawser/base/detail/cpu.hpp>
#include <hawser/base/detail/internals.hpp>
#include <hawser/base/error.hpp>
#include <hawser/device/concepts.hpp>
#include <hawser/device/kind.hpp>
#include <hawser/memory/detail/allocation.hpp>
#include <hawser/memory/detail/cache_syncs.hpp>
#include <hawser/memory/detail/host_access.hpp>
#include <hawser/memory/detail/uncached_copy.hpp>
#include <hawser/memory/detail/view_shape.hpp>
#include <hawser/memory/guard.hpp>
#include <hawser/memory/memory_event.hpp>
#include <hawser/memory/observer.hpp>
#include <hawser/memory/range.hpp>

namespace hawser {
namespace detail {

/// With no allocation, it marks a buffer that was moved from, as against one that is merely empty.
inline constexpr std::size_t offset_after_a_move = 1;

/// `U`, and const too if `T` is.
template <class U, class T>
using const_like = std::conditional_t<std::is_const_v<T>, const U, U>;

}  // namespace detail

template <buffer_element T, memory_backend B, memory_kind Kind, std::size_t Rank>
  requires detail::view_rank<Rank>
class buffer_view;

/// A handle to a range of an allocation: all of it, a slice, or a block of a pool. A default one, or one that was moved
/// from, is empty, though a kernel or a call refuses the latter.
///
/// Copies share the memory, and a const handle still writes to it; a buffer of `const T` does not. The last handle may
/// go while commands use the memory, which is then freed after them. Offsets and counts are in elements; a range that
/// does not fit throws `errc::out_of_range` and touches nothing. Const members are thread-safe.
///
/// Guards, host copies and `sync_for_cpu` wait for the earlier commands that conflict with them. Those that need the
/// contents then throw the failure, if any, of the command that wrote them last. The `where` parameters are for
/// messages.
template <buffer_element T, memory_backend B, memory_kind Kind>
class buffer {
 public:
  using element_type = T;                     ///< The type of the elements, perhaps with `const`.
  using value_type = std::remove_const_t<T>;  ///< The type of the elements, without `const`.
  using backend_type = B;                     ///< The backend that it belongs to.
  using kind_type = Kind;                     ///< The kind of memory.

  static constexpr std::size_t rank = 1;  ///< The number of dimensions.

  buffer() noexcept = default;

  /// Makes another handle to the same object.
  buffer(const buffer&) noexcept = default;

  /// Takes the other handle's range, and leaves that one empty.
  buffer(buffer&& other) noexcept : state_{other.take()} {}

  /// Makes this a handle to the other's object.
  buffer& operator=(const buffer&) noexcept = default;
  ~buffer() = default;

  /// Converts a buffer to one that can only be read.
  template <std::same_as<value_type> Writable>
    requires std::is_const_v<T>
  buffer(const buffer<Writable, B, Kind>& other) noexcept
      : buffer{detail::internals::state_of(other).allocation, detail::internals::state_of(other).range} {}

  /// Drops this handle's range, takes the other's, and leaves that one empty.
  buffer& operator=(buffer&& other) noexcept {
    state_ = other.take();
    return *this;
  }

  /// The number of elements.
  [[nodiscard]] std::size_t size() const noexcept { return size_bytes() / sizeof(T); }

  /// The size of the elements together, in bytes.
  [[nodiscard]] std::size_t size_bytes() const noexcept { return state_.range.size; }

  /// Whether there are no elements.
  [[nodiscard]] bool empty() const noexcept { return size_bytes() == 0; }

  /// What the whole allocation or pool block takes up, with its rounding.
  [[nodiscard]] std::size_t capacity_bytes() const {
    return state_.allocation ? state_.allocation->capacity_bytes() : 0;
  }

  /// Shares `count` elements from `offset` on. Throws `errc::out_of_range` if they do not fit.
  [[nodiscard]] buffer slice(std::size_t offset, std::size_t count) const {
    return buffer{state_.allocation, checked("slice", offset, count)};
  }

  /// Shares the buffer's bytes as elements of another type. Throws `errc::invalid_argument` unless they are a whole
  /// number of those, and aligned for them.
  template <buffer_element U>
  [[nodiscard]] buffer<detail::const_like<U, T>, B, Kind> as() const {
    if (size_bytes() % sizeof(U) != 0) {
      detail::throw_error(errc::invalid_argument, "buffer::as: ", size_bytes(), " bytes are not a whole number of ",
                          sizeof(U), "-byte elements");
    }
    if (const std::uint64_t excess = empty() ? 0 : misalignment(alignof(U)); excess != 0) {
      detail::throw_error(errc::invalid_argument, "buffer::as: the elements must be aligned to ", alignof(U),
                          " bytes, and the buffer starts ", excess, " after such a boundary");
    }
    return detail::internals::make<buffer<detail::const_like<U, T>, B, Kind>>(state_.allocation, state_.range);
  }

  /// A view from the first element on, with no gaps.
  template <std::size_t Rank>
    requires detail::view_rank<Rank>
  [[nodiscard]] buffer_view<T, B, Kind, Rank> view(const range<Rank>& extent) const {
    return make_view(detail::view_shape<Rank>::packed(extent.extents()));
  }

  /// A view from the first element on, whose rows start `row_stride` elements apart.
  [[nodiscard]] buffer_view<T, B, Kind, 2> view(const range<2>& extent, detail::distance row_stride) const {
    return make_view(detail::view_shape<2>{extent.extents(), {1, row_stride.value}});
  }

  /// A view from the first element on, whose rows and planes start so many elements apart.
  [[nodiscard]] buffer_view<T, B, Kind, 3> view(const range<3>& extent, detail::distance row_stride,
                                                detail::distance plane_stride) const {
    return make_view(detail::view_shape<3>{extent.extents(), {1, row_stride.value, plane_stride.value}});
  }

  /// Waits for the commands that write the buffer, and returns a guard through which the CPU reads it.
  [[nodiscard]] guard<const T, B, Kind> read(std::source_location where = std::source_location::current()) const
    requires cpu_visible<Kind>
  {
    return read(0, size(), where);
  }

  /// Waits for the writers of these elements, and opens them for the CPU to read.
  [[nodiscard]] guard<const T, B, Kind> read(std::size_t offset, std::size_t count,
                                             std::source_location where = std::source_location::current()) const
    requires cpu_visible<Kind>
  {
    return open<const T>({"read", where}, offset, count, access_mode::read);
  }

  /// Waits for the commands that use the buffer, and returns a guard through which the CPU reads and writes it.
  [[nodiscard]] guard<T, B, Kind> write(std::source_location where = std::source_location::current()) const
    requires cpu_visible<Kind> && element<T>
  {
    return write(0, size(), where);
  }

  /// Waits for the users of these elements, and opens them for the CPU to read and write.
  [[nodiscard]] guard<T, B, Kind> write(std::size_t offset, std::size_t count,
                                        std::source_location where = std::source_location::current()) const
    requires cpu_visible<Kind> && element<T>
  {
    return open<T>({"write", where}, offset, count, access_mode::read_write);
  }

  /// Waits for the commands that use the buffer, and returns a guard whose contents are unspecified. Write every
  /// element. That spares the sync that would fetch the old contents.
  [[nodiscard]] guard<T, B, Kind> overwrite(std::source_location where = std::source_location::current()) const
    requires cpu_visible<Kind> && element<T>
  {
    return overwrite(0, size(), where);
  }

  /// Waits for the users of these elements, and opens them with unspecified contents. Write every one.
  [[nodiscard]] guard<T, B, Kind> overwrite(std::size_t offset, std::size_t count,
                                            std::source_location where = std::source_location::current()) const
    requires cpu_visible<Kind> && element<T>
  {
    return open<T>({"overwrite", where}, offset, count, access_mode::write);
  }

  /// Copies all of `from` to the elements at `offset`, with whatever sync that needs. Blocks.
  void copy_from_host(std::span<const value_type> from, std::size_t offset = 0,
                      std::source_location where = std::source_location::current()) const
    requires element<T>
  {
    copy_with_host({checked("copy_from_host", offset, from.size()), access_mode::write, {"copy_from_host", where}},
                   [&](std::size_t start) { store(std::as_bytes(from), start); });
  }

  /// Fills all of `to` from the elements at `offset`, with whatever sync that needs. Blocks.
  void copy_to_host(std::span<value_type> to, std::size_t offset = 0,
                    std::source_location where = std::source_location::current()) const {
    copy_with_host({checked("copy_to_host", offset, to.size()), access_mode::read, {"copy_to_host", where}},
                   [&](std::size_t start) { load(std::as_writable_bytes(to), start); });
  }

  /// The CPU's pointer, with no wait and no sync. Put `sync_for_cpu` and `sync_for_device` around its use.
  [[nodiscard]] T* data(std::source_location where = std::source_location::current()) const
    requires cpu_visible<Kind>
  {
    if (!state_.allocation) return nullptr;
    if (!empty()) {
      state_.allocation->whole().note_pointer();
      state_.allocation->whole().tell(
          cpu_event{.step = cpu_step::pointer, .range = state_.range, .from = {"data", where}});
    }
    return reinterpret_cast<T*>(memory().data() + state_.range.offset);
  }

  /// Waits for the commands that write the buffer, and makes what they wrote visible through `data()`.
  void sync_for_cpu(std::source_location where = std::source_location::current()) const
    requires cpu_visible<Kind>
  {
    sync_for_cpu(0, size(), where);
  }

  /// Waits for the writers of these elements, and makes what they wrote visible through `data()`.
  void sync_for_cpu(std::size_t offset, std::size_t count,
                    std::source_location where = std::source_location::current()) const
    requires cpu_visible<Kind>
  {
    const byte_range range = checked("sync_for_cpu", offset, count);
    if (count == 0) return;
    detail::await_commands(state_.allocation->whole(),
                           {range, access_mode::read_write, {"sync_for_cpu", where}, detail::accessor::pointer});
    if (detail::cache_syncs* const needed = syncs(range)) needed->sync_for_cpu(range, where);
    if constexpr (is_uncached) detail::device_barrier();
  }

  /// Makes what the CPU wrote through `data()` visible to the device. If a failed command was to write those bytes,
  /// they can be read again.
  void sync_for_device(std::source_location where = std::source_location::current()) const
    requires cpu_visible<Kind>
  {
    sync_for_device(0, size(), where);
  }

  /// Makes what the CPU wrote to these elements through `data()` visible to the device.
  void sync_for_device(std::size_t offset, std::size_t count,
                       std::source_location where = std::source_location::current()) const
    requires cpu_visible<Kind>
  {
    const byte_range range = checked("sync_for_device", offset, count);
    if (detail::cache_syncs* const needed = syncs(range)) needed->sync_for_device(range, where);
    if constexpr (is_uncached) detail::device_barrier();
    if (count != 0) detail::forget_failures(state_.allocation->whole(), range, detail::replaces::ended);
  }

  /// Where the device sees the element at `offset`, which may be `size()`; 0 if there is no allocation.
  [[nodiscard]] std::uint64_t device_address(std::size_t offset = 0) const
    requires device_address_backend<B>
  {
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
  [[nodiscard]] T* native() const
    requires device_address_backend<B>
  {
    return detail::pointer_at<T>(device_address());
  }

  /// Whether both are one range of one allocation.
  friend bool operator==(const buffer&, const buffer&) noexcept = default;

 private:
  friend detail::internals;
  template <buffer_element U, memory_backend OtherB, memory_kind OtherKind, std::size_t Rank>
    requires detail::view_rank<Rank>
  friend class buffer_view;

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

  /// Of the device's address or the CPU's, whichever is further from a multiple of `alignment`.
  [[nodiscard]] std::uint64_t misalignment(std::size_t alignment) const {
    const std::uint64_t on_cpu = cpu_visible<Kind> ? detail::address_of(memory().data()) + state_.range.offset : 0;
    return std::max((memory().device_address() + state_.range.offset) % alignment, on_cpu % alignment);
  }

  template <std::size_t Rank>
  [[nodiscard]] buffer_view<T, B, Kind, Rank> make_view(const detail::view_shape<Rank>& shape) const {
    return detail::internals::make<buffer_view<T, B, Kind, Rank>>(*this, shape);
  }

  /// Calls `move(start)`, with the request's offset in the allocation, in its order and between its syncs.
  template <class Move>
  void copy_with_host(const detail::memory_use& request, Move move) const {
    if (request.range.size == 0) return;
    auto& whole = state_.allocation->whole();
    const detail::blocking_call call = whole.begin_call(request.from.call);
    whole.log(request.mode == access_mode::read ? memory_operation::copy_to_host : memory_operation::copy_from_host,
              request.mode, request.range);
    detail::host_access access{whole, syncs(request.range), request};
    move(request.range.offset);
    access.end();
  }

  void store(std::span<const std::byte> from, std::size_t start) const {
    if constexpr (backend_copies) {
      memory().copy_from_host(from, start);
    } else {
      detail::move_bytes<is_uncached, false>(memory().data() + start, from.data(), from.size());
    }
  }

  void load(std::span<std::byte> to, std::size_t start) const {
    if constexpr (backend_copies) {
      memory().copy_to_host(to, start);
    } else {
      detail::move_bytes<false, is_uncached>(to.data(), memory().data() + start, to.size());
    }
  }

  template <class Element>
  [[nodiscard]] guard<Element, B, Kind> open(const call_site& from, std::size_t offset, std::size_t count,
                                             access_mode mode) const {
    return detail::internals::make<guard<Element, B, Kind>>(
        state_.allocation, detail::memory_use{checked(from.call, offset, count), mode, from});
  }

  state state_;
};

}  // namespace hawser

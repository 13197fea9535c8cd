#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>

#include <hawser/device/kind.hpp>

namespace hawser {

/// What the CPU or a command does to some memory. `write` does not need the old contents.
enum class access_mode : std::uint8_t { read = 1, write = 2, read_write = 3 };

/// Part of an allocation. One that reaches a backend is within the allocation and not empty.
struct byte_range {
  std::size_t offset = 0;  ///< Where it starts, in bytes from the start of the allocation.
  std::size_t size = 0;    ///< Its length in bytes.

  friend bool operator==(const byte_range&, const byte_range&) = default;
};

/// What a backend is asked to allocate.
struct memory_request {
  std::size_t size_bytes = 0;  ///< The size: above zero, and at most `PTRDIFF_MAX`, so that rounding cannot overflow.
  std::size_t alignment = 1;   ///< The alignment of the first byte: a power of two.
};

/// What keeps a backend's `cached` memory the same for the CPU and the device. A backend states it as
/// `static constexpr hawser::coherence coherence`.
enum class coherence : std::uint8_t {
  coherent,    ///< The hardware keeps it the same, and the memory has no syncs.
  range_sync,  ///< `memory::begin_cpu_access(byte_range, access_mode)` and `end_cpu_access`.
  whole_sync,  ///< `memory::begin_cpu_access(access_mode)` and `end_cpu_access`, which cover the whole allocation.
};

/// What a buffer can hold: a type that is its bytes.
template <class T>
concept element = std::is_object_v<T> && std::is_trivially_copyable_v<T> && std::same_as<T, std::remove_cv_t<T>> &&
                  !std::is_array_v<T>;

/// An element type, or a const one for memory that is only read.
template <class T>
concept buffer_element = element<std::remove_const_t<T>>;

/// A policy with devices. Its `context` is one open device, and is used from any thread.
template <class B>
concept device_backend = requires(const typename B::context& context) {
  { B::name } -> std::convertible_to<std::string_view>;
  { B::count() } noexcept -> std::same_as<int>;
  requires std::constructible_from<typename B::context, int>;
  { context.name() } -> std::convertible_to<std::string>;
  { context.uuid() } -> std::convertible_to<std::string>;
};

/// A backend whose devices can also be opened by name. Its `context` throws `errc::no_device` for an unknown one.
template <class B>
concept named_device_backend = device_backend<B> && std::constructible_from<typename B::context, std::string_view>;

/// A backend that moves bytes to and from memory that the CPU cannot address. Both calls block.
template <class B>
concept host_copy_backend = requires(typename B::memory& memory, std::size_t offset, std::span<std::byte> bytes) {
  memory.copy_from_host(std::span<const std::byte>{bytes}, offset);
  memory.copy_to_host(bytes, offset);
};

/// A backend that has memory of this kind.
template <class B, class Kind>
concept allocates = memory_kind<Kind> && requires(typename B::context& context, memory_request request) {
  { context.allocate(request, Kind{}) } -> std::same_as<typename B::memory>;
} && (cpu_visible<Kind> || host_copy_backend<B>);

namespace detail {

/// All that can be asked of a class that is not complete yet.
template <class T>
concept class_type = std::is_class_v<T>;

template <class Memory>
concept has_range_syncs = requires(Memory& memory, byte_range range, access_mode mode) {
  memory.begin_cpu_access(range, mode);
  memory.end_cpu_access(range, mode);
};

template <class Memory>
concept has_whole_syncs = requires(Memory& memory, access_mode mode) {
  memory.begin_cpu_access(mode);
  memory.end_cpu_access(mode);
};

template <class Memory>
concept has_no_syncs = !has_range_syncs<Memory> && !has_whole_syncs<Memory> &&
                       !requires { &Memory::begin_cpu_access; } && !requires { &Memory::end_cpu_access; };

/// Memory of a coherent backend that can come to be shared with a device that is not, as a dma-buf can. Its syncs are
/// used while `is_coherent()` is false.
template <class Memory>
concept may_lose_coherence = has_whole_syncs<Memory> && requires(const Memory& memory) {
  { memory.is_coherent() } -> std::same_as<bool>;
};

template <class B>
concept declares_its_coherence = std::same_as<decltype(B::coherence), const coherence>;

template <class B, class Memory = typename B::memory>
concept has_the_syncs_that_its_coherence_needs =
    (B::coherence == coherence::range_sync && has_range_syncs<Memory>) ||
    (B::coherence == coherence::whole_sync && has_whole_syncs<Memory>) ||
    (B::coherence == coherence::coherent && (has_no_syncs<Memory> || may_lose_coherence<Memory>));

}  // namespace detail

/// A backend with buffers. Its `memory` owns one allocation and frees it, on any thread, when destroyed.
template <class B>
concept memory_backend =
    device_backend<B> && detail::declares_its_coherence<B> && detail::has_the_syncs_that_its_coherence_needs<B> &&
    requires(const typename B::memory& memory) {
      { memory.data() } -> std::same_as<std::byte*>;
      { memory.capacity_bytes() } -> std::same_as<std::size_t>;
      { memory.device_address() } -> std::same_as<std::uint64_t>;
    } &&
    (allocates<B, cached_t> || allocates<B, uncached_t> || allocates<B, device_local_t> || allocates<B, managed_t>);

/// A backend that can stand a buffer on memory that somebody else owns.
template <class B, class Kind>
concept borrows = memory_backend<B> && requires(typename B::context& context, std::span<std::byte> bytes) {
  { context.borrow(bytes, Kind{}) } -> std::same_as<typename B::memory>;
};

/// A backend that can stand a buffer on contiguous memory that somebody else owns, given its physical address.
template <class B, class Kind>
concept borrows_physical = memory_backend<B> && requires(typename B::context& context, std::span<std::byte> bytes) {
  { context.borrow(bytes, Kind{}, std::uint64_t{}) } -> std::same_as<typename B::memory>;
};

/// A backend whose buffers have an address on its device. One that has only the CPU's to give declares
/// `static constexpr bool has_device_addresses = false`.
template <class B>
concept device_address_backend = memory_backend<B> && !requires { requires !B::has_device_addresses; };

/// A backend whose allocations are physically contiguous, at a known address.
template <class B>
concept physical_address_backend = memory_backend<B> && requires(const typename B::memory& memory) {
  { memory.physical_address() } -> std::same_as<std::uint64_t>;
};

/// A backend whose `cached` memory is not coherent, and is synced a range at a time.
template <class B>
concept range_sync_backend = memory_backend<B> && B::coherence == coherence::range_sync;

/// A backend whose `cached` memory is not coherent, and is synced an allocation at a time.
template <class B>
concept whole_sync_backend = memory_backend<B> && B::coherence == coherence::whole_sync;

}  // namespace hawser

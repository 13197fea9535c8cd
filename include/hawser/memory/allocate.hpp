#pragma once

#include <cstddef>
#include <cstdint>
#include <source_location>
#include <span>

#include <hawser/base/detail/internals.hpp>
#include <hawser/base/error.hpp>
#include <hawser/device/device.hpp>
#include <hawser/device/shareable.hpp>
#include <hawser/ipc/detail/shared_allocation.hpp>
#include <hawser/memory/buffer.hpp>
#include <hawser/memory/detail/allocation.hpp>
#include <hawser/memory/observer.hpp>

namespace hawser {
namespace detail {

template <class T>
inline constexpr std::size_t max_elements = PTRDIFF_MAX / sizeof(T);

template <class T>
memory_request request_for(std::size_t count) {
  if (count > max_elements<T>) {
    throw_error(errc::out_of_memory, "allocate: ", count, " elements of ", sizeof(T),
                " bytes are more than the address space holds");
  }
  return {.size_bytes = count * sizeof(T), .alignment = alignof(T)};
}

/// An empty buffer has no allocation, because some drivers refuse a size of zero.
template <class T, class Kind, class B, class Obtain>
buffer<T, B, Kind> make_buffer(const device<B>& dev, std::size_t count, const site& from, Obtain obtain) {
  if (count == 0) return {};
  const byte_range range{.offset = 0, .size = count * sizeof(T)};
  auto made = allocation<B, Kind>::make(dev, obtain);
  made->whole().inspect(birth{.range = range, .from = from});
  return internals::make<buffer<T, B, Kind>>(std::move(made), range);
}

}  // namespace detail

/// Allocates `count` elements, with unspecified contents. Throws `errc::out_of_memory`.
template <element T, memory_backend B, memory_kind Kind>
  requires allocates<B, Kind>
[[nodiscard]] buffer<T, B, Kind> allocate(const device<B>& dev, std::size_t count, Kind kind,
                                          std::source_location where = std::source_location::current()) {
  const memory_request request = detail::request_for<T>(count);
  return detail::make_buffer<T, Kind>(dev, count, {"allocate", where},
                                      [&](typename B::context& context) { return context.allocate(request, kind); });
}

/// The same, of memory that `share` accepts. Also throws `errc::out_of_resources` if that takes a file descriptor and
/// the process has none to spare.
template <element T, memory_backend B, memory_kind Kind>
  requires shares<B, Kind>
[[nodiscard]] buffer<T, B, Kind> allocate(const device<B>& dev, std::size_t count, Kind kind, shareable_t tag,
                                          std::source_location where = std::source_location::current()) {
  const memory_request request = detail::request_for<T>(count);
  buffer<T, B, Kind> made =
      detail::make_buffer<T, Kind>(dev, count, {"allocate", where},
                                   [&](typename B::context& context) { return context.allocate(request, kind, tag); });
  if (const auto& allocation = detail::internals::state_of(made).allocation) detail::offer(dev, allocation);
  return made;
}

/// A buffer over memory that stays the caller's, and must outlive the buffer and every command that uses it.
template <element T, memory_backend B, memory_kind Kind>
  requires borrows<B, Kind>
[[nodiscard]] buffer<T, B, Kind> borrow(const device<B>& dev, T* pointer, std::size_t count, Kind kind,
                                        std::source_location where = std::source_location::current()) {
  if ((pointer == nullptr && count != 0) || count > detail::max_elements<T>) {
    detail::throw_error(errc::invalid_argument, "borrow: there cannot be ", count, " elements of ", sizeof(T),
                        " bytes at address ", detail::address_of(pointer));
  }
  return detail::make_buffer<T, Kind>(dev, count, {"borrow", where},
                                      [pointer, count, kind](typename B::context& context) {
                                        return context.borrow(std::as_writable_bytes(std::span{pointer, count}), kind);
                                      });
}

}  // namespace hawser

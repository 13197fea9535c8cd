#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <source_location>
#include <span>

#include <hawser/base/detail/internals.hpp>
#include <hawser/base/error.hpp>
#include <hawser/device/device.hpp>
#include <hawser/device/shareable.hpp>
#include <hawser/memory/buffer.hpp>
#include <hawser/memory/detail/allocation.hpp>
#include <hawser/memory/observer.hpp>
#include <hawser/memory/view.hpp>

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
template <class T, class B, class Kind, class Make>
buffer<T, B, Kind> make_buffer(std::size_t count, const call_site& from, Make make_allocation) {
  if (count == 0) return {};
  const byte_range range{.offset = 0, .size = count * sizeof(T)};
  std::shared_ptr<allocation<B, Kind>> made = make_allocation();
  made->whole().note_buffer(range);
  made->whole().tell(allocation_event{.range = range, .from = from});
  return internals::make<buffer<T, B, Kind>>(std::move(made), range);
}

/// `extra` goes to the backend.
template <class T, class B, class Kind, class... Extra>
buffer<T, B, Kind> borrow_buffer(const device<B>& dev, T* pointer, std::size_t count, std::source_location where,
                                 Extra... extra) {
  const std::uint64_t address = address_of(pointer);
  if ((pointer == nullptr && count != 0) || count > max_elements<T>) {
    throw_error(errc::invalid_argument, "borrow: there cannot be ", count, " elements of ", sizeof(T),
                " bytes at address ", address);
  }
  const std::span<std::byte> bytes{pointer_at<std::byte>(address), count * sizeof(T)};
  return make_buffer<T, B, Kind>(count, {"borrow", where}, [&] {
    auto made = allocation<B, Kind>::make(
        dev, [&](typename B::context& context) { return context.borrow(bytes, Kind{}, extra...); });
    made->whole().join_borrowed({.begin = address, .end = address + bytes.size()});
    return made;
  });
}

}  // namespace detail

/// Allocates `count` elements, with unspecified contents. Throws `errc::out_of_memory`.
template <element T, memory_backend B, memory_kind Kind>
  requires allocates<B, Kind>
[[nodiscard]] buffer<T, B, Kind> allocate(const device<B>& dev, std::size_t count, Kind kind,
                                          std::source_location where = std::source_location::current()) {
  const memory_request request = detail::request_for<T>(count);
  return detail::make_buffer<T, B, Kind>(count, {"allocate", where}, [&] {
    return detail::allocation<B, Kind>::make(
        dev, [&](typename B::context& context) { return context.allocate(request, kind); });
  });
}

/// Allocates `count` elements that `share` accepts, with unspecified contents. Throws `errc::out_of_memory`, or
/// `errc::out_of_resources` if that takes a file descriptor and the process has none to spare.
template <element T, memory_backend B, memory_kind Kind>
  requires shares<B, Kind>
[[nodiscard]] buffer<T, B, Kind> allocate(const device<B>& dev, std::size_t count, Kind /*kind*/, shareable_t /*tag*/,
                                          std::source_location where = std::source_location::current()) {
  const memory_request request = detail::request_for<T>(count);
  return detail::make_buffer<T, B, Kind>(count, {"allocate", where},
                                         [&] { return detail::allocation<B, Kind>::make_shareable(dev, request); });
}

/// A buffer over memory that stays the caller's, and must outlive the buffer and every command that uses it.
/// A pointer to const gives a buffer that can only be read.
template <buffer_element T, memory_backend B, memory_kind Kind>
  requires borrows<B, Kind>
[[nodiscard]] buffer<T, B, Kind> borrow(const device<B>& dev, T* pointer, std::size_t count, Kind /*kind*/,
                                        std::source_location where = std::source_location::current()) {
  return detail::borrow_buffer<T, B, Kind>(dev, pointer, count, where);
}

/// A buffer over contiguous memory that stays the caller's, such as a tensor of Vitis AI's runtime. `kind` says how it
/// is mapped, and `physical_address` where the bus has its first element.
template <buffer_element T, memory_backend B, memory_kind Kind>
  requires borrows_physical<B, Kind>
[[nodiscard]] buffer<T, B, Kind> borrow(const device<B>& dev, T* pointer, std::size_t count, Kind /*kind*/,
                                        std::uint64_t physical_address,
                                        std::source_location where = std::source_location::current()) {
  return detail::borrow_buffer<T, B, Kind>(dev, pointer, count, where, physical_address);
}

}  // namespace hawser

#pragma once

#include <fcntl.h>

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <utility>

#include <hawser/base/detail/internals.hpp>
#include <hawser/base/error.hpp>
#include <hawser/base/unique_fd.hpp>
#include <hawser/device/concepts.hpp>
#include <hawser/device/device.hpp>
#include <hawser/memory/buffer.hpp>
#include <hawser/memory/detail/aliases.hpp>
#include <hawser/memory/detail/allocation.hpp>
#include <hawser/os/descriptor.hpp>

namespace hawser {

/// A range of one of Linux's dma-bufs, in bytes.
struct dma_buf {
  unique_fd fd;  ///< Close-on-exec.
  std::size_t offset = 0;
  std::size_t size = 0;
};

/// A backend whose memory of this kind other drivers can use.
template <class B, class Kind>
concept exports_dma_buf = memory_backend<B> && requires(typename B::memory& memory, byte_range range) {
  { memory.export_dma_buf(range, Kind{}) } -> std::same_as<dma_buf>;
};

/// A backend that can use a whole dma-buf as memory of this kind.
template <class B, class Kind>
concept imports_dma_buf = memory_backend<B> && requires(typename B::context& context) {
  { context.import_dma_buf(unique_fd{}, Kind{}) } -> std::same_as<typename B::memory>;
};

/// A descriptor for the memory behind `source`, which may hold more than its allocation. Keep the buffer while others
/// use it. Throws `errc::invalid_argument` if it is empty, and `errc::not_supported` if the driver cannot do this.
template <element T, memory_backend B, memory_kind Kind>
  requires exports_dma_buf<B, Kind>
[[nodiscard]] dma_buf export_dma_buf(const buffer<T, B, Kind>& source) {
  if (source.empty()) detail::throw_error(errc::invalid_argument, "export_dma_buf: the buffer is empty");
  const auto& [allocation, range] = detail::internals::state_of(source);
  dma_buf made = allocation->memory().export_dma_buf(range, Kind{});
  detail::publish_alias(allocation->whole(), detail::key_of_file(made.fd.get()),
                        std::uint64_t{range.offset} - made.offset);
  return made;
}

/// A buffer of as many elements as the whole dma-buf holds. It duplicates `fd`, which for `const T` may be
/// read-only. Throws `errc::bad_handle`.
template <buffer_element T, memory_backend B, memory_kind Kind>
  requires imports_dma_buf<B, Kind>
[[nodiscard]] buffer<T, B, Kind> import_dma_buf(const device<B>& dev, int fd, Kind kind) {
  if (::fcntl(fd, F_GETFD) < 0)
    detail::throw_error(errc::bad_handle, "import_dma_buf: descriptor ", fd, " is not open");
  auto made = detail::allocation<B, Kind>::make(dev, [fd, kind](typename B::context& context) {
    return context.import_dma_buf(detail::duplicate("import_dma_buf", fd), kind);
  });
  if (element<T> && cpu_visible<Kind> && detail::is_read_only(fd)) {
    detail::throw_error(errc::bad_handle,
                        "import_dma_buf: the dma-buf is read-only; import it as const, or export it with O_RDWR");
  }
  detail::import_alias(made->whole(), detail::key_of_file(fd));
  const byte_range whole{.offset = 0, .size = made->memory().capacity_bytes() / sizeof(T) * sizeof(T)};
  return detail::internals::make<buffer<T, B, Kind>>(std::move(made), whole);
}

}  // namespace hawser

#pragma once

#include <fcntl.h>

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <source_location>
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

/// The descriptor of a dma-buf, close-on-exec. One from `export_dma_buf` also keeps its buffer's memory, so that no
/// pool hands that out again. A duplicate of it does not, nor a plain `unique_fd` that it is moved to.
class dma_buf_fd : public unique_fd {  // NOLINT(*-slicing): assigning moves each part
 public:
  dma_buf_fd() noexcept = default;

  /// Takes over a descriptor that keeps no buffer.
  dma_buf_fd(unique_fd file) noexcept : unique_fd{std::move(file)} {}

 private:
  friend detail::internals;

  std::shared_ptr<const void> state_;
};

/// A range of one of Linux's dma-bufs, in bytes.
struct dma_buf {
  dma_buf_fd fd;           ///< The dma-buf, which may cover more than the buffer.
  std::size_t offset = 0;  ///< Where the buffer starts in the dma-buf, in bytes.
  std::size_t size = 0;    ///< The buffer's size in bytes.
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

/// A descriptor for the memory behind `source`, which may hold more than its allocation. Keep it, or the buffer, while
/// others use the memory. Throws `errc::invalid_argument` if it is empty, and `errc::not_supported` if the driver
/// cannot do this.
template <element T, memory_backend B, memory_kind Kind>
  requires exports_dma_buf<B, Kind>
[[nodiscard]] dma_buf export_dma_buf(const buffer<T, B, Kind>& source) {
  if (source.empty()) detail::throw_error(errc::invalid_argument, "export_dma_buf: the buffer is empty");
  const auto& [allocation, range] = detail::internals::state_of(source);
  dma_buf made = allocation->memory().export_dma_buf(range, Kind{});
  detail::internals::state_of(made.fd) = allocation;
  if (const std::optional key = detail::key_of_dma_buf(made.fd.get()))
    detail::publish_alias(allocation->whole(), *key, std::uint64_t{range.offset} - made.offset);
  return made;
}

/// A buffer of as many elements as the whole dma-buf holds. It duplicates `fd`, which for `const T` may be
/// read-only. While the result lasts, importing the same dma-buf again gives the same allocation. Throws
/// `errc::bad_handle`.
template <buffer_element T, memory_backend B, memory_kind Kind>
  requires imports_dma_buf<B, Kind>
[[nodiscard]] buffer<T, B, Kind> import_dma_buf(const device<B>& dev, int fd, Kind kind,
                                                std::source_location where = std::source_location::current()) {
  constexpr const char* call = "import_dma_buf";
  if (::fcntl(fd, F_GETFD) < 0) detail::throw_error(errc::bad_handle, call, ": descriptor ", fd, " is not open");
  const std::optional key = detail::key_of_dma_buf(fd);
  const detail::import_key how{
      .context = dev.context().get(), .kind = Kind::name, .is_read_only = detail::is_read_only(fd)};
  std::shared_ptr<detail::allocation<B, Kind>> made;
  if (key) made = detail::import_of(*key, how, made);
  if (!made) {
    made = detail::allocation<B, Kind>::make(
        dev, [&](typename B::context& context) { return context.import_dma_buf(detail::duplicate(call, fd), kind); });
    made->whole().tell(allocation_event{.range = {.offset = 0, .size = made->capacity_bytes()}, .from = {call, where}});
    if (key) detail::import_alias(made->whole(), *key);
    if (key) made = detail::import_of(*key, how, made);
  }
  if (element<T> && cpu_visible<Kind> && how.is_read_only) {
    detail::throw_error(errc::bad_handle, call,
                        ": the dma-buf is read-only; import it as const, or export it with O_RDWR");
  }
  const byte_range whole{.offset = 0, .size = made->capacity_bytes() / sizeof(T) * sizeof(T)};
  return detail::internals::make<buffer<T, B, Kind>>(std::move(made), whole);
}

}  // namespace hawser

#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include <hawser/device/concepts.hpp>
#include <hawser/memory/detail/aliases.hpp>
#include <hawser/memory/detail/allocation.hpp>
#include <hawser/memory/row_layout.hpp>

namespace hawser {

/// A buffer or a view, as a device that the program drives can reach it. It is valid for as long as the `call_device`
/// or the `loan` that gave it lasts.
struct device_range {
  /// Where the bus has the first byte. It is absent unless the backend knows physical addresses.
  std::optional<std::uint64_t> address;

  /// The descriptor of a dma-buf that holds the bytes, if the memory has one. Do not close it.
  std::optional<int> dma_buf;

  std::size_t offset = 0;      ///< Where the first byte lies in `dma_buf`.
  std::size_t size_bytes = 0;  ///< The distance from the first byte to the last, with a view's gaps.
  row_layout layout;           ///< How a view's rows lie. A buffer is one row.
};

namespace detail {

/// `source` may be null.
template <class B, class Kind>
[[nodiscard]] device_range device_range_of(allocation<B, Kind>* source, byte_range range, const row_layout& layout) {
  device_range made{.address = {}, .dma_buf = {}, .offset = range.offset, .size_bytes = range.size, .layout = layout};
  if (source == nullptr) return {};
  if constexpr (physical_address_backend<B>) made.address = source->memory().physical_address() + range.offset;
  if constexpr (requires { source->memory().own_dma_buf(); }) {
    made.dma_buf = source->memory().own_dma_buf();
    if (made.dma_buf && !source->whole().is_known_by_dma_buf.exchange(true, std::memory_order_relaxed)) {
      if (const std::optional key = key_of_dma_buf(*made.dma_buf)) publish_alias(source->whole(), *key, 0);
    }
  }
  return made;
}

}  // namespace detail
}  // namespace hawser

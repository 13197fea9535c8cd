#pragma once

#include <cstddef>
#include <memory>
#include <source_location>
#include <utility>

#include <hawser/base/detail/cpu.hpp>
#include <hawser/base/detail/internals.hpp>
#include <hawser/memory/buffer.hpp>
#include <hawser/memory/detail/host_access.hpp>
#include <hawser/memory/device_range.hpp>
#include <hawser/memory/view.hpp>

namespace hawser {

/// A device's access to some bytes outside any queue, such as a camera's from `VIDIOC_QBUF` to `VIDIOC_DQBUF`; see
/// `lend`. It keeps the memory. Move-only, and any thread may end it; a default one, or one that was moved from, is
/// empty.
///
/// While it lasts, the commands that conflict with it are held. Guards, host copies and other loans that conflict wait
/// or, on the thread that made it, throw `errc::invalid_argument`.
class [[nodiscard]] loan {
 public:
  loan() noexcept = default;

  /// Takes over the loan, and leaves the other one ended.
  loan(loan&& other) noexcept
      : memory_{std::move(other.memory_)}, range_{std::exchange(other.range_, {})}, access_{std::move(other.access_)} {}

  /// Ends this loan, and takes over the other.
  loan& operator=(loan&& other) noexcept {
    detail::device_barrier();
    access_ = std::move(other.access_);
    memory_ = std::move(other.memory_);
    range_ = std::exchange(other.range_, {});
    return *this;
  }

  /// Ends the loan. The device must have finished with the bytes.
  ~loan() { detail::device_barrier(); }

  /// Ends the loan early, and throws if a sync fails. It is empty afterwards either way.
  void close() {
    const std::shared_ptr<const void> kept = std::move(memory_);
    range_ = {};
    detail::device_barrier();
    access_.end();
  }

  /// The address or the dma-buf by which the device reaches the bytes.
  [[nodiscard]] const device_range& range() const noexcept { return range_; }

 private:
  friend detail::internals;

  template <class State>
  loan(const State& source, const row_layout& layout, access_mode mode, std::source_location where)
      : memory_{source.allocation}, range_{detail::device_range_of(source.allocation.get(), source.range, layout)} {
    if (!memory_) return;
    access_ = {source.allocation->whole(),
               source.allocation->syncs(),
               {source.range, mode, {"lend", where, layout.has_gaps()}, detail::accessor::device}};
    detail::device_barrier();
  }

  std::shared_ptr<const void> memory_;
  device_range range_;
  detail::host_access access_;
};

/// Hands a buffer to a device that the program drives. It waits for the accesses that conflict, as a guard does. The
/// device then sees what the CPU has written and, once the loan has ended, the CPU sees what the device has.
///
/// `mode` is what the device does. It may write to a buffer of `const T`, which only the CPU cannot.
template <buffer_element T, memory_backend B, memory_kind Kind>
loan lend(const buffer<T, B, Kind>& source, access_mode mode,
          std::source_location where = std::source_location::current()) {
  return detail::internals::make<loan>(detail::internals::state_of(source),
                                       row_layout{.row_bytes = source.size_bytes()}, mode, where);
}

/// Hands a view to a device that the program drives, as `lend` of a buffer does.
template <buffer_element T, memory_backend B, memory_kind Kind, std::size_t Rank>
loan lend(const buffer_view<T, B, Kind, Rank>& source, access_mode mode,
          std::source_location where = std::source_location::current()) {
  using detail::internals;
  return internals::make<loan>(internals::state_of(source.span()), internals::state_of(source).shape.layout(sizeof(T)),
                               mode, where);
}

}  // namespace hawser

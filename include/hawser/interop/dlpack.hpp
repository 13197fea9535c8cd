#pragma once

#include <dlpack/dlpack.h>

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <source_location>
#include <type_traits>
#include <utility>
#include <vector>

#include <hawser/base/detail/internals.hpp>
#include <hawser/base/error.hpp>
#include <hawser/interop/detail/dlpack.hpp>
#include <hawser/interop/detail/tensors.hpp>
#include <hawser/memory/allocate.hpp>
#include <hawser/memory/buffer.hpp>
#include <hawser/memory/view.hpp>

namespace hawser {

/// `DLManagedTensor` or, where the header has it, `DLManagedTensorVersioned`.
template <class Managed>
concept dlpack_tensor = std::same_as<Managed, DLManagedTensor> || std::same_as<Managed, detail::dlpack::newest>;

/// An integer, `bool`, a float of 16, 32 or 64 bits, or a `std::complex` of `float` or `double`. It may be const.
template <class T, class Plain = std::remove_const_t<T>>
concept dlpack_element =
    element<Plain> && (std::integral<Plain> || detail::dlpack::real<Plain> || detail::dlpack::half<Plain> ||
                       detail::dlpack::brain_float<Plain> || detail::dlpack::complex<Plain>);

/// A tensor that can hold such elements. Only a versioned one can say that it is read-only.
template <class Managed, class T>
concept dlpack_tensor_of = dlpack_tensor<Managed> && (!std::is_const_v<T> || !std::same_as<Managed, DLManagedTensor>);

/// Memory that DLPack has a name for: what the CPU can address, and that of HSA, HIP and CUDA.
template <class B, class Kind>
concept dlpack_memory = memory_backend<B> && memory_kind<Kind> && (detail::dlpack::place_of<B, Kind>() != kDLExtDev);

/// Owns a tensor, and calls its deleter. `release()` hands it to a consumer.
template <dlpack_tensor Managed = detail::dlpack::newest>
using dlpack_ptr = std::unique_ptr<Managed, detail::dlpack::deleter>;

/// A tensor of this shape, in row-major order, over the buffer's own memory. It waits for the commands so far that
/// use it, as `sync_for_cpu` does. What the tensor's user does is outside the order.
///
/// Where the CPU can address the memory, the tensor holds a `write()` guard, or for const elements a `read()` one.
/// Throws `errc::invalid_argument` unless the shape has as many elements as the buffer.
template <dlpack_tensor Managed = detail::dlpack::newest, dlpack_element T, memory_backend B, memory_kind Kind>
  requires dlpack_memory<B, Kind> && dlpack_tensor_of<Managed, T>
[[nodiscard]] dlpack_ptr<Managed> export_dlpack(const buffer<T, B, Kind>& source, std::vector<std::int64_t> shape,
                                                std::source_location where = std::source_location::current()) {
  if (const std::optional<std::size_t> count = detail::dlpack::count_of(shape); count != source.size()) {
    detail::throw_error(errc::invalid_argument, "export_dlpack: the buffer has ", source.size(),
                        " elements, and the shape ", count ? detail::concat(*count) : "a size that cannot be");
  }
  std::vector<std::int64_t> strides(shape.size(), 1);
  for (std::size_t axis = shape.size(); axis > 1; --axis)
    strides[axis - 2] = strides[axis - 1] * std::max<std::int64_t>(shape[axis - 1], 1);
  return detail::dlpack::lend<Managed>(source, std::move(shape), std::move(strides), {"export_dlpack", where});
}

/// A tensor with one axis, which keeps the buffer.
template <dlpack_tensor Managed = detail::dlpack::newest, dlpack_element T, memory_backend B, memory_kind Kind>
  requires dlpack_memory<B, Kind> && dlpack_tensor_of<Managed, T>
[[nodiscard]] dlpack_ptr<Managed> export_dlpack(const buffer<T, B, Kind>& source) {
  return export_dlpack<Managed>(source, {static_cast<std::int64_t>(source.size())});
}

/// A tensor with the view's strides. Its axes are in the opposite order, so that `view(x, y)` is `tensor[y, x]`.
template <dlpack_tensor Managed = detail::dlpack::newest, dlpack_element T, memory_backend B, memory_kind Kind,
          std::size_t Rank>
  requires dlpack_memory<B, Kind> && dlpack_tensor_of<Managed, T>
[[nodiscard]] dlpack_ptr<Managed> export_dlpack(const buffer_view<T, B, Kind, Rank>& source,
                                                std::source_location where = std::source_location::current()) {
  std::vector<std::int64_t> shape;
  std::vector<std::int64_t> strides;
  for (std::size_t axis = Rank; axis-- > 0;) {
    shape.push_back(static_cast<std::int64_t>(source.extent(axis)));
    strides.push_back(static_cast<std::int64_t>(source.stride(axis)));
  }
  return detail::dlpack::lend<Managed>(source.span(), std::move(shape), std::move(strides),
                                       {"export_dlpack", where, source.size() != source.span().size()});
}

/// A buffer over a tensor's own memory. The deleter is called after the last handle and command, on any thread.
///
/// Throws `errc::bad_handle` unless the tensor is contiguous, of `T`, writable unless that is const, and where such a
/// buffer can be. Whatever it throws, the tensor stays the caller's.
template <dlpack_element T, memory_backend B, dlpack_tensor Managed, memory_kind Kind>
  requires dlpack_memory<B, Kind> && borrows<B, Kind>
[[nodiscard]] buffer<T, B, Kind> import_dlpack(const device<B>& dev, dlpack_ptr<Managed>&& source, Kind kind,
                                               std::source_location where = std::source_location::current()) {
  namespace dl = detail::dlpack;
  dl::check_tensor<T, Kind>(dev, source.get());
  const std::size_t count = dl::checked_count<T>(source->dl_tensor);
  if (count != 0 && !dl::is_row_major(source->dl_tensor))
    dl::refuse("is not contiguous in row-major order; import it as a view, or copy it first");
  return dl::adopt<T>(dev, source, count, kind, where);
}

/// A view over a tensor of `Rank` axes, in the opposite order, on the terms of the import of a buffer. The elements
/// along the tensor's last axis must be neighbours, and its strides must fall.
template <dlpack_element T, std::size_t Rank, memory_backend B, dlpack_tensor Managed, memory_kind Kind>
  requires detail::view_rank<Rank> && dlpack_memory<B, Kind> && borrows<B, Kind>
[[nodiscard]] buffer_view<T, B, Kind, Rank> import_dlpack(
    const device<B>& dev, dlpack_ptr<Managed>&& source, Kind kind,
    std::source_location where = std::source_location::current()) {
  namespace dl = detail::dlpack;
  dl::check_tensor<T, Kind>(dev, source.get());
  const auto shape = dl::shape_of<T, Rank>(source->dl_tensor, dl::checked_count<T>(source->dl_tensor));
  const std::size_t span = shape.checked_span(detail::max_elements<T>, sizeof(T));
  return detail::internals::make<buffer_view<T, B, Kind, Rank>>(dl::adopt<T>(dev, source, span, kind, where), shape);
}

}  // namespace hawser

#pragma once

#include <dlpack/dlpack.h>

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <source_location>
#include <span>
#include <utility>
#include <vector>

#include <hawser/base/detail/address.hpp>
#include <hawser/base/detail/internals.hpp>
#include <hawser/base/error.hpp>
#include <hawser/interop/detail/dlpack.hpp>
#include <hawser/memory/allocate.hpp>
#include <hawser/memory/buffer.hpp>

namespace hawser {

/// `DLManagedTensor` or, where the header has it, `DLManagedTensorVersioned`.
template <class Managed>
concept dlpack_tensor = std::same_as<Managed, DLManagedTensor> || std::same_as<Managed, detail::dlpack::newest>;

/// An integer, `bool`, `float` or `double`, or a `std::complex` of the last two.
template <class T>
concept dlpack_element = element<T> && (std::integral<T> || detail::dlpack::real<T> || detail::dlpack::complex<T>);

/// Memory that DLPack has a name for: what the CPU can address, and that of HSA, HIP and CUDA.
template <class B, class Kind>
concept dlpack_memory = memory_backend<B> && memory_kind<Kind> && (detail::dlpack::place_of<B, Kind>() != kDLExtDev);

namespace detail::dlpack {

struct deleter {
  void operator()(dlpack_tensor auto* tensor) const noexcept {
    if (tensor->deleter != nullptr) tensor->deleter(tensor);
  }
};

/// What an exported tensor owns.
template <class Managed>
struct loan {
  Managed tensor{};
  std::vector<std::int64_t> shape;
  std::vector<std::int64_t> strides;
  std::shared_ptr<void> memory;  ///< A guard, or else a buffer.
};

/// DLPack numbers AMD's GPUs as HIP does.
template <class B>
[[nodiscard]] int number_of(const device<B>& dev) {
  if constexpr (requires { dev.context()->hip_ordinal(); }) {
    return dev.context()->hip_ordinal();
  } else {
    return dev.ordinal();
  }
}

template <class... Parts>
[[noreturn]] void refuse(const Parts&... parts) {
  throw_error(errc::bad_handle, "import_dlpack: the tensor ", concat(parts...));
}

/// Where its elements start, and how many there are.
template <class T>
[[nodiscard]] std::pair<T*, std::size_t> elements_of(const DLTensor& tensor) {
  constexpr DLDataType wanted = type_of<T>();
  if (tensor.dtype.code != wanted.code || tensor.dtype.bits != wanted.bits || tensor.dtype.lanes != wanted.lanes)
    refuse("has the type ", text_of(tensor.dtype), ", not ", text_of(wanted));
  if (tensor.ndim < 0 || (tensor.ndim > 0 && tensor.shape == nullptr))
    refuse("has ", tensor.ndim, " axes and no shape");
  const std::optional<std::size_t> count = count_of({tensor.shape, static_cast<std::size_t>(tensor.ndim)});
  if (!count || *count > max_elements<T>) refuse("has a size that is negative or too large");
  if (*count == 0) return {nullptr, 0};
  if (!is_row_major(tensor)) refuse("is not contiguous in row-major order; copy it first");
  const std::uint64_t base = address_of(tensor.data);
  const std::uint64_t room = UINTPTR_MAX - base;
  if (base == 0 || tensor.byte_offset > room || *count * sizeof(T) > room - tensor.byte_offset ||
      (base + tensor.byte_offset) % alignof(T) != 0) {
    refuse("cannot have ", *count, " elements, aligned to ", alignof(T), " bytes, at offset ", tensor.byte_offset,
           " from address ", hexadecimal{base});
  }
  return {pointer_at<T>(base + tensor.byte_offset), *count};
}

}  // namespace detail::dlpack

/// Owns a tensor, and calls its deleter. `release()` hands it to a consumer.
template <dlpack_tensor Managed = detail::dlpack::newest>
using dlpack_ptr = std::unique_ptr<Managed, detail::dlpack::deleter>;

/// A tensor of this shape, in row-major order, over the buffer's own memory. It waits for the commands so far that
/// use it, as `sync_for_cpu` does. What the tensor's user does is outside the order.
///
/// Where the CPU can address the memory, the tensor holds a `write()` guard. Throws `errc::invalid_argument` unless the
/// shape has as many elements as the buffer.
template <dlpack_tensor Managed = detail::dlpack::newest, dlpack_element T, memory_backend B, memory_kind Kind>
  requires dlpack_memory<B, Kind>
[[nodiscard]] dlpack_ptr<Managed> export_dlpack(const buffer<T, B, Kind>& source, std::vector<std::int64_t> shape,
                                                std::source_location where = std::source_location::current()) {
  namespace dl = detail::dlpack;
  if (const std::optional<std::size_t> count = dl::count_of(shape); count != source.size()) {
    detail::throw_error(errc::invalid_argument, "export_dlpack: the buffer has ", source.size(),
                        " elements, and the shape ", count ? detail::concat(*count) : "a size that cannot be");
  }
  auto made = std::make_unique<dl::loan<Managed>>();
  made->shape = std::move(shape);
  made->strides.assign(made->shape.size(), 1);
  for (std::size_t axis = made->shape.size(); axis > 1; --axis)
    made->strides[axis - 2] = made->strides[axis - 1] * std::max<std::int64_t>(made->shape[axis - 1], 1);

  DLTensor& tensor = made->tensor.dl_tensor;
  const auto& [allocation, range] = detail::internals::state_of(source);
  const detail::host_request request{range, access_mode::read_write, {"export_dlpack", where}, true};
  if constexpr (cpu_visible<Kind>) {
    auto access = std::make_shared<guard<T, B, Kind>>(detail::internals::make<guard<T, B, Kind>>(allocation, request));
    tensor.data = access->data();
    made->memory = std::move(access);
  } else {
    if (!source.empty()) detail::await_commands(allocation->whole(), request);
    tensor.data = source.native();
    made->memory = std::make_shared<buffer<T, B, Kind>>(source);
  }
  if (source.empty()) tensor.data = nullptr;
  constexpr DLDeviceType place = dl::place_of<B, Kind>();
  tensor.device = {place, dl::is_numbered(place) && allocation ? dl::number_of(allocation->whole().device()) : 0};
  tensor.ndim = static_cast<int>(made->shape.size());
  tensor.dtype = dl::type_of<T>();
  tensor.shape = made->shape.data();
  tensor.strides = made->strides.data();
#ifdef DLPACK_MAJOR_VERSION
  if constexpr (std::same_as<Managed, DLManagedTensorVersioned>)
    made->tensor.version = {DLPACK_MAJOR_VERSION, DLPACK_MINOR_VERSION};
#endif
  made->tensor.manager_ctx = made.get();
  made->tensor.deleter = [](Managed* self) { delete static_cast<dl::loan<Managed>*>(self->manager_ctx); };
  return dlpack_ptr<Managed>{&made.release()->tensor};
}

/// A tensor with one axis, which keeps the buffer.
template <dlpack_tensor Managed = detail::dlpack::newest, dlpack_element T, memory_backend B, memory_kind Kind>
  requires dlpack_memory<B, Kind>
[[nodiscard]] dlpack_ptr<Managed> export_dlpack(const buffer<T, B, Kind>& source) {
  return export_dlpack<Managed>(source, {static_cast<std::int64_t>(source.size())});
}

/// A buffer over a tensor's own memory. The deleter is called after the last handle and command, on any thread.
///
/// Throws `errc::bad_handle` unless the tensor is contiguous, writable, of `T`, and where such a buffer can be.
/// Whatever it throws, the tensor stays the caller's.
template <dlpack_element T, memory_backend B, dlpack_tensor Managed, memory_kind Kind>
  requires dlpack_memory<B, Kind> && borrows<B, Kind>
[[nodiscard]] buffer<T, B, Kind> import_dlpack(const device<B>& dev, dlpack_ptr<Managed>&& source, Kind kind,
                                               std::source_location where = std::source_location::current()) {
  namespace dl = detail::dlpack;
  if (!source) dl::refuse("is null");
#ifdef DLPACK_MAJOR_VERSION
  if constexpr (std::same_as<Managed, DLManagedTensorVersioned>) {
    if (source->version.major != DLPACK_MAJOR_VERSION)
      dl::refuse("has version ", source->version.major, ", not ", DLPACK_MAJOR_VERSION);
    if ((source->flags & DLPACK_FLAG_BITMASK_READ_ONLY) != 0) dl::refuse("is read-only, which a buffer cannot be");
  }
#endif
  constexpr DLDeviceType place = dl::place_of<B, Kind>();
  const DLDevice found = source->dl_tensor.device;
  const bool is_pinned = found.device_type == kDLCUDAHost || found.device_type == kDLROCMHost;
  const bool on_host =
      cpu_visible<Kind> && !std::same_as<Kind, managed_t> && (found.device_type == kDLCPU || is_pinned);
  const int number = dl::is_numbered(place) ? dl::number_of(dev) : dev.ordinal();
  if (!on_host && (found.device_type != place || (dl::is_numbered(place) && found.device_id != number))) {
    dl::refuse("is on device ", found.device_id, " of type ", static_cast<int>(found.device_type), ", not on ", number,
               " of type ", static_cast<int>(place));
  }
  const auto [start, count] = dl::elements_of<T>(source->dl_tensor);
  const auto lender = std::make_shared<dlpack_ptr<Managed>>();
  buffer<T, B, Kind> made = borrow(dev, start, count, kind, where);
  *lender = std::move(source);
  if (const auto& allocation = detail::internals::state_of(made).allocation) allocation->whole().keep(lender);
  return made;
}

}  // namespace hawser

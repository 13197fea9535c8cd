#pragma once

#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <source_location>
#include <type_traits>
#include <utility>
#include <vector>

#include <hawser/base/detail/address.hpp>
#include <hawser/base/detail/internals.hpp>
#include <hawser/base/error.hpp>
#include <hawser/interop/detail/dlpack.hpp>
#include <hawser/memory/allocate.hpp>
#include <hawser/memory/buffer.hpp>

// Checks the tensors that come in, and makes those that go out.

namespace hawser::detail::dlpack {

struct deleter {
  void operator()(auto* tensor) const noexcept {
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

/// How many elements it has.
template <class T>
[[nodiscard]] std::size_t checked_count(const DLTensor& tensor) {
  constexpr DLDataType wanted = type_of<std::remove_const_t<T>>();
  if (tensor.dtype.code != wanted.code || tensor.dtype.bits != wanted.bits || tensor.dtype.lanes != wanted.lanes)
    refuse("has the type ", text_of(tensor.dtype), ", not ", text_of(wanted));
  if (tensor.ndim < 0 || (tensor.ndim > 0 && tensor.shape == nullptr))
    refuse("has ", tensor.ndim, " axes and no shape");
  const std::optional<std::size_t> count = count_of({tensor.shape, static_cast<std::size_t>(tensor.ndim)});
  if (!count || *count > max_elements<T>) refuse("has a size that is negative or too large");
  return *count;
}

/// Its axes in a view's order. An axis of one element gets the least stride that fits, since its own means nothing.
template <class T, std::size_t Rank>
[[nodiscard]] view_shape<Rank> shape_of(const DLTensor& tensor, std::size_t count) {
  if (tensor.ndim != Rank) refuse("has ", tensor.ndim, " axes, not ", Rank);
  std::array<std::size_t, Rank> extents{};
  for (std::size_t axis = 0; axis < Rank; ++axis)
    extents[axis] = static_cast<std::size_t>(tensor.shape[Rank - 1 - axis]);
  view_shape<Rank> shape = view_shape<Rank>::packed(extents);
  if (tensor.strides == nullptr || count == 0) return shape;
  std::size_t span = 1;
  for (std::size_t axis = 0; axis < Rank; ++axis) {
    const std::int64_t given = extents[axis] != 1 ? tensor.strides[Rank - 1 - axis] : static_cast<std::int64_t>(span);
    std::ptrdiff_t last = 0;
    if ((axis == 0 && given != 1) || std::cmp_less(given, span) ||
        __builtin_mul_overflow(extents[axis] - 1, given, &last) || __builtin_add_overflow(last, span, &last) ||
        std::cmp_greater(last, max_elements<T>)) {
      refuse("has a stride of ", given, " along axis ", Rank - 1 - axis,
             "; a view needs 1 along the last, and along each other at least what the next one spans");
    }
    shape.strides[axis] = static_cast<std::size_t>(given);
    span = static_cast<std::size_t>(last);
  }
  return shape;
}

/// Refuses a tensor of another version or place, or one that is read-only unless `T` is const.
template <class T, class Kind, class B, class Managed>
void check_tensor(const device<B>& dev, const Managed* source) {
  if (source == nullptr) refuse("is null");
#ifdef DLPACK_MAJOR_VERSION
  if constexpr (std::same_as<Managed, DLManagedTensorVersioned>) {
    if (source->version.major != DLPACK_MAJOR_VERSION)
      refuse("has version ", source->version.major, ", not ", DLPACK_MAJOR_VERSION);
    if (!std::is_const_v<T> && (source->flags & DLPACK_FLAG_BITMASK_READ_ONLY) != 0)
      refuse("is read-only; import it as const");
  }
#endif
  constexpr DLDeviceType place = place_of<B, Kind>();
  const DLDevice found = source->dl_tensor.device;
  const bool is_pinned = found.device_type == kDLCUDAHost || found.device_type == kDLROCMHost;
  const bool on_host =
      cpu_visible<Kind> && !std::same_as<Kind, managed_t> && (found.device_type == kDLCPU || is_pinned);
  const int number = is_numbered(place) ? number_of(dev) : dev.ordinal();
  if (!on_host && (found.device_type != place || (is_numbered(place) && found.device_id != number))) {
    refuse("is on device ", found.device_id, " of type ", static_cast<int>(found.device_type), ", not on ", number,
           " of type ", static_cast<int>(place));
  }
}

/// A buffer over `count` elements from the tensor's first. It takes `source` only if it returns.
template <class T, class B, class Managed, class Kind>
[[nodiscard]] buffer<T, B, Kind> adopt(const device<B>& dev, std::unique_ptr<Managed, deleter>& source,
                                       std::size_t count, Kind kind, std::source_location where) {
  const DLTensor& tensor = source->dl_tensor;
  const std::uint64_t base = address_of(tensor.data);
  const std::uint64_t room = UINTPTR_MAX - base;
  if (count != 0 && (base == 0 || tensor.byte_offset > room || count > (room - tensor.byte_offset) / sizeof(T) ||
                     (base + tensor.byte_offset) % alignof(T) != 0)) {
    refuse("cannot have ", count, " elements, aligned to ", alignof(T), " bytes, at offset ", tensor.byte_offset,
           " from address ", hexadecimal{base});
  }
  const auto lender = std::make_shared<std::unique_ptr<Managed, deleter>>();
  buffer<T, B, Kind> made = borrow(dev, pointer_at<T>(base + tensor.byte_offset), count, kind, where);
  *lender = std::move(source);
  if (const auto& allocation = internals::state_of(made).allocation) allocation->whole().keep(lender);
  return made;
}

/// A tensor over the buffer's memory. `from` says whether that has gaps.
template <class Managed, class T, class B, class Kind>
[[nodiscard]] std::unique_ptr<Managed, deleter> lend(const buffer<T, B, Kind>& source, std::vector<std::int64_t> shape,
                                                     std::vector<std::int64_t> strides, const call_site& from) {
  auto made = std::make_unique<loan<Managed>>();
  made->shape = std::move(shape);
  made->strides = std::move(strides);
  DLTensor& tensor = made->tensor.dl_tensor;
  const auto& [allocation, range] = internals::state_of(source);
  const memory_use request{range, std::is_const_v<T> ? access_mode::read : access_mode::read_write, from,
                           accessor::pointer};
  if constexpr (cpu_visible<Kind>) {
    auto access = std::make_shared<guard<T, B, Kind>>(internals::make<guard<T, B, Kind>>(allocation, request));
    tensor.data = pointer_at<void>(address_of(access->data()));
    made->memory = std::move(access);
  } else {
    if (!source.empty()) await_commands(allocation->whole(), request);
    tensor.data = pointer_at<void>(source.device_address());
    made->memory = std::make_shared<buffer<T, B, Kind>>(source);
  }
  if (source.empty()) tensor.data = nullptr;
  constexpr DLDeviceType place = place_of<B, Kind>();
  tensor.device = {place, is_numbered(place) && allocation ? number_of(allocation->whole().device()) : 0};
  tensor.ndim = static_cast<int>(made->shape.size());
  tensor.dtype = type_of<std::remove_const_t<T>>();
  tensor.shape = made->shape.data();
  tensor.strides = made->strides.data();
#ifdef DLPACK_MAJOR_VERSION
  if constexpr (std::same_as<Managed, DLManagedTensorVersioned>) {
    made->tensor.version = {DLPACK_MAJOR_VERSION, DLPACK_MINOR_VERSION};
    if (std::is_const_v<T>) made->tensor.flags = DLPACK_FLAG_BITMASK_READ_ONLY;
  }
#endif
  made->tensor.manager_ctx = made.get();
  made->tensor.deleter = [](Managed* self) { delete static_cast<loan<Managed>*>(self->manager_ctx); };
  return std::unique_ptr<Managed, deleter>{&made.release()->tensor};
}

}  // namespace hawser::detail::dlpack

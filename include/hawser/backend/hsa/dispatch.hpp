#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <new>
#include <type_traits>

#include <hawser/aql/packet.hpp>
#include <hawser/backend/hsa/gpu.hpp>
#include <hawser/backend/hsa/loaded_code.hpp>
#include <hawser/backend/hsa/metadata.hpp>
#include <hawser/base/detail/address.hpp>
#include <hawser/base/error.hpp>
#include <hawser/queue/grid.hpp>

namespace hawser::detail::hsa {

template <class... Parts>
// NOLINTNEXTLINE(performance-unnecessary-value-param): as for `throw_error`
[[noreturn, gnu::cold, gnu::noinline]] void refuse_launch(const loaded_kernel& kernel, Parts... reason) {
  throw_error(errc::invalid_argument, "launch: the kernel '", kernel.layout.name, "' ", reason...);
}

template <class Value>
concept pointer_value = std::is_pointer_v<Value> || std::is_null_pointer_v<Value>;

/// A class may stand for a pointer, since the compiler passes one that holds only a pointer as that.
template <class Value>
void check_argument(const loaded_kernel& kernel, std::size_t index) {
  const parameter& wanted = kernel.layout.parameters[index];
  if (wanted.size == sizeof(Value) && (std::is_class_v<Value> || wanted.is_pointer == pointer_value<Value>)) [[likely]]
    return;
  refuse_launch(kernel, "takes a ", wanted.is_pointer ? "pointer" : "value", " of ", wanted.size, " bytes as argument ",
                index + 1, ", and was given ", type_name<Value>(), ", of ", sizeof(Value));
}

inline void check_grid(const loaded_kernel& kernel, const gpu& home, const grid& shape) {
  const kernel_layout& layout = kernel.layout;
  const auto& [x, y, z] = shape.threads();
  if ((x | y | z) > UINT16_MAX || std::uint64_t{x} * y * z > layout.most_threads) {
    refuse_launch(kernel, "takes blocks of up to ", layout.most_threads, " threads, not ", x, " x ", y, " x ", z);
  }
  if (const grid::sizes& needed = layout.required_threads; needed[0] != 0 && needed != shape.threads()) {
    refuse_launch(kernel, "takes blocks of exactly ", needed[0], " x ", needed[1], " x ", needed[2], " threads, not ",
                  x, " x ", y, " x ", z);
  }
  const auto along = [&shape](std::size_t axis) { return std::uint64_t{shape.blocks()[axis]} * shape.threads()[axis]; };
  if ((along(0) | along(1) | along(2)) > UINT32_MAX) {
    refuse_launch(kernel, "cannot have ", along(0), " x ", along(1), " x ", along(2),
                  " threads in all; an axis has at most ", UINT32_MAX);
  }
  if (std::uint64_t{layout.shared_bytes} + shape.shared_bytes() > home.limits.most_shared_bytes) {
    refuse_launch(kernel, "has ", layout.shared_bytes, " bytes of shared memory and the grid adds ",
                  shape.shared_bytes(), ", but a block has at most ", home.limits.most_shared_bytes);
  }
}

/// Throws `errc::invalid_argument` unless the kernel can run there, on that grid, with arguments of these types.
template <class... Values>
[[gnu::noinline]] void check_in_full(const loaded_kernel& kernel, const gpu& home, const grid& shape) {
  if (kernel.home != &home)
    refuse_launch(kernel, "was loaded for GPU ", kernel.home->ordinal, ", and the queue is on GPU ", home.ordinal);
  if (kernel.layout.parameters.size() != sizeof...(Values)) {
    refuse_launch(kernel, "takes ", kernel.layout.parameters.size(), " arguments, and was given ", sizeof...(Values));
  }
  [[maybe_unused]] std::size_t index = 0;
  (check_argument<Values>(kernel, index++), ...);
  check_grid(kernel, home, shape);
}

/// Throws what `check_in_full` would. The usual launch passes with a few comparisons.
template <class... Values>
void check_launch(const loaded_kernel& kernel, const gpu& home, const grid& shape) {
  constexpr std::uint64_t given = [] {
    signature all;
    (all.add(sizeof(Values), pointer_value<Values>), ...);  // NOLINT(bugprone-sizeof-expression)
    return all.bits();
  }();
  const auto& [x, y, z] = shape.threads();
  const auto& [across, down, deep] = shape.blocks();
  // With these bounds nothing overflows.
  const bool is_modest = (x | y | z) <= 1024 && (across | down | deep) < (1U << 22U);
  if (given != signature::none && given == kernel.layout.signature.bits() && kernel.home == &home && is_modest &&
      x * y * z <= kernel.layout.most_threads && kernel.layout.required_threads[0] == 0 &&
      std::uint64_t{kernel.layout.shared_bytes} + shape.shared_bytes() <= home.limits.most_shared_bytes) [[likely]]
    return;
  check_in_full<Values...>(kernel, home, shape);
}

[[nodiscard]] inline std::uint16_t dimensions_of(const grid& shape) noexcept {
  const auto is_used = [&shape](std::size_t axis) { return (shape.blocks()[axis] | shape.threads()[axis]) > 1; };
  if (is_used(2)) return 3;
  return is_used(1) ? 2 : 1;
}

/// For a launch that has been checked.
template <class... Values>
void write_arguments(std::byte* block, const kernel_layout& layout, const grid& shape, const hsa_queue_t* queue,
                     const Values&... values) noexcept {
  [[maybe_unused]] const parameter* next = layout.parameters.data();
  // NOLINTNEXTLINE(bugprone-sizeof-expression): a value may be a pointer
  (std::memcpy(block + (next++)->offset, static_cast<const void*>(&values), sizeof(Values)), ...);

  if (layout.hidden == kernel_layout::hidden_kind::version_4) {
    std::memset(block + layout.hidden_offset, 0, version_4_hidden_size);
  } else if (layout.hidden == kernel_layout::hidden_kind::version_5) {
    const auto narrow = [&shape](std::size_t axis) { return static_cast<std::uint16_t>(shape.threads()[axis]); };
    ::new (block + layout.hidden_offset) hidden_arguments{.block_count = shape.blocks(),
                                                          .group_size = {narrow(0), narrow(1), narrow(2)},
                                                          .dimensions = dimensions_of(shape),
                                                          .dynamic_shared_bytes = shape.shared_bytes(),
                                                          .queue = queue};
  }
}

/// Writes the body of a dispatch packet, and returns its head.
///
/// The fields go straight to the slot. Copying a packet that was just put together stalls for longer than all of this.
[[nodiscard]] inline std::uint32_t write_dispatch(aql::packet& slot, const loaded_kernel& kernel, const grid& shape,
                                                  const std::byte* arguments) noexcept {
  using fields = aql::kernel_dispatch_packet;
  const auto put = [&slot](std::size_t offset, auto value) {
    std::memcpy(&slot.body[offset - offsetof(aql::packet, body)], &value, sizeof value);
  };
  const std::uint32_t x = shape.threads()[0];
  const std::uint32_t y = shape.threads()[1];
  const std::uint32_t z = shape.threads()[2];
  const std::uint32_t head = fields{}.header | (std::uint32_t{dimensions_of(shape)} << 16U);
  put(offsetof(fields, workgroup_size), x | (y << 16U) | (std::uint64_t{z} << 32U));
  put(offsetof(fields, grid_size), shape.blocks()[0] * x);
  put(offsetof(fields, grid_size) + 4, shape.blocks()[1] * y);
  put(offsetof(fields, grid_size) + 8, shape.blocks()[2] * z);
  put(offsetof(fields, private_segment_size), kernel.layout.private_bytes);
  put(offsetof(fields, group_segment_size), kernel.layout.shared_bytes + shape.shared_bytes());
  put(offsetof(fields, kernel_object), kernel.object);
  put(offsetof(fields, kernarg_address), address_of(arguments));
  put(offsetof(fields, reserved1), std::uint64_t{0});
  return head;
}

}  // namespace hawser::detail::hsa

#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <type_traits>

#include <hawser/aql/packet.hpp>
#include <hawser/backend/hsa/gpu.hpp>
#include <hawser/backend/hsa/loaded_code.hpp>
#include <hawser/backend/hsa/metadata.hpp>
#include <hawser/error.hpp>
#include <hawser/grid.hpp>

namespace hawser::detail::hsa {

template <class... Parts>
// NOLINTNEXTLINE(performance-unnecessary-value-param): as for `throw_error`
[[noreturn, gnu::cold, gnu::noinline]] void refuse_launch(const loaded_kernel& kernel, Parts... reason) {
  throw_error(errc::invalid_argument, "launch: the kernel '", kernel.layout.name, "' ", reason...);
}

/// A class may stand for a pointer, since the compiler passes one that holds only a pointer as that.
template <class Value>
void check_argument(const loaded_kernel& kernel, std::size_t index) {
  constexpr bool is_pointer = std::is_pointer_v<Value> || std::is_null_pointer_v<Value>;
  const parameter& wanted = kernel.layout.parameters[index];
  if (wanted.size == sizeof(Value) && (std::is_class_v<Value> || wanted.is_pointer == is_pointer)) [[likely]]
    return;
  refuse_launch(kernel, "takes a ", wanted.is_pointer ? "pointer" : "value", " of ", wanted.size, " bytes as argument ",
                index + 1, ", and was given ", type_name<Value>(), ", of ", sizeof(Value));
}

inline void check_grid(const loaded_kernel& kernel, const gpu& home, const grid& shape) {
  const kernel_layout& layout = kernel.layout;
  const auto [x, y, z] = shape.threads();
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
  if (std::uint64_t{layout.shared_bytes} + shape.shared_bytes() > home.shared_bytes) {
    refuse_launch(kernel, "has ", layout.shared_bytes, " bytes of shared memory and the grid adds ",
                  shape.shared_bytes(), ", but a block has at most ", home.shared_bytes);
  }
}

/// Throws `errc::invalid_argument` unless the kernel can run there, on that grid, with arguments of these types.
template <class... Values>
void check_launch(const loaded_kernel& kernel, const gpu& home, const grid& shape) {
  if (kernel.home != &home)
    refuse_launch(kernel, "was loaded for GPU ", kernel.home->ordinal, ", and the queue is on GPU ", home.ordinal);
  if (kernel.layout.parameters.size() != sizeof...(Values)) {
    refuse_launch(kernel, "takes ", kernel.layout.parameters.size(), " arguments, and was given ", sizeof...(Values));
  }
  [[maybe_unused]] std::size_t index = 0;
  (check_argument<Values>(kernel, index++), ...);
  check_grid(kernel, home, shape);
}

/// Writes the arguments of a checked launch into `block`, and returns its packet.
template <class... Values>
[[nodiscard]] aql::kernel_dispatch_packet write_dispatch(const loaded_kernel& kernel, const grid& shape,
                                                         const hsa_queue_t* queue, std::byte* block,
                                                         const Values&... values) noexcept {
  const kernel_layout& layout = kernel.layout;
  [[maybe_unused]] const parameter* next = layout.parameters.data();
  (std::memcpy(block + (next++)->offset, static_cast<const void*>(&values), sizeof(Values)),
   ...);  // NOLINT(bugprone-sizeof-expression)

  const auto narrow = [&shape](std::size_t axis) { return static_cast<std::uint16_t>(shape.threads()[axis]); };
  const auto along = [&shape](std::size_t axis) { return shape.blocks()[axis] * shape.threads()[axis]; };
  const std::uint16_t dimensions = along(2) > 1 ? 3 : 1 + static_cast<std::uint16_t>(along(1) > 1);
  if (layout.hidden == kernel_layout::hidden_kind::version_4) {
    std::memset(block + layout.hidden_offset, 0, version_4_hidden_size);
  } else if (layout.hidden == kernel_layout::hidden_kind::version_5) {
    const hidden_arguments hidden{.block_count = shape.blocks(),
                                  .group_size = {narrow(0), narrow(1), narrow(2)},
                                  .dimensions = dimensions,
                                  .dynamic_shared_bytes = shape.shared_bytes(),
                                  .queue = queue};
    std::memcpy(block + layout.hidden_offset, &hidden, sizeof hidden);
  }
  return {.dimensions = dimensions,
          .workgroup_size = {narrow(0), narrow(1), narrow(2)},
          .grid_size = {along(0), along(1), along(2)},
          .private_segment_size = layout.private_bytes,
          .group_segment_size = layout.shared_bytes + shape.shared_bytes(),
          .kernel_object = kernel.object,
          .kernarg_address = block};
}

}  // namespace hawser::detail::hsa

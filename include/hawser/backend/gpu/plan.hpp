#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <type_traits>

#include <hawser/backend/gpu/card.hpp>
#include <hawser/backend/gpu/launch.hpp>
#include <hawser/backend/gpu/reduce.hpp>
#include <hawser/base/error.hpp>
#include <hawser/queue/command.hpp>

// A plan is a functor's command as grids of the library's one kernel. It borrows only the device's `card`, and is the
// same for HIP, CUDA and HSA. It has:
//
// - `for_each_grid(issue)`, which calls `issue(body, blocks, threads, shared_bytes)` in order, and may be called again;
// - `is_surely_one_grid()`;
// - `for_each_body(visit)`, which calls `visit` with a `std::type_identity` of each body that it could issue.

namespace hawser::detail::gpu {

/// Whether a GPU can be given a copy of the bytes. nvcc wraps a lambda for the host, and lays its own out alike.
template <class T>
inline constexpr bool crosses_to_device =
#ifdef __CUDACC_EXTENDED_LAMBDA__
    __nv_is_extended_host_device_lambda_closure_type(T) ||
#endif
    std::is_trivially_copyable_v<T>;

template <class F, class... Values>
inline constexpr bool crosses_to_device<bound_kernel<F, Values...>> =
    (crosses_to_device<F> && ... && crosses_to_device<Values>);  // NOLINT(misc-redundant-expression): types may repeat

/// Throws `errc::invalid_argument` unless the device can run the command's tiles, if it has any.
template <class Command>
void check_limits([[maybe_unused]] const Command& command, [[maybe_unused]] const card& facts) {
  if constexpr (tile_command<Command>) {
    const auto& extents = command.tile.extents();
    check_tiles(extents, command.local_bytes, facts.properties());
    for (std::size_t axis = 0; axis < extents.size(); ++axis) {
      if (extents[axis] <= facts.most_threads[axis]) continue;
      throw_error(errc::invalid_argument, "launch: a tile has ", extents[axis], " items along axis ", axis,
                  ", more than the device's ", facts.most_threads[axis]);
    }
  }
}

/// Whether a launch or a reduction has nothing to do.
template <class Command>
[[nodiscard]] bool is_blank(const Command& command) noexcept {
  return Command::kind == command_kind::launch && command.range.size() == 0;
}

/// For a command that is within the limits, and not blank. `scratch()` returns the device's address of `scratch_size`
/// bytes that the queue keeps.
template <class B, class Command, class Scratch>
[[nodiscard]] auto plan_of(Command& command, const card& facts, [[maybe_unused]] Scratch scratch) {
  using kernel = decltype(command.template bind<B>());
  static_assert(crosses_to_device<kernel>, "a GPU's functors and their arguments must be trivially copyable");
  constexpr std::size_t rank = decltype(command.range)::rank;
  const std::array<std::size_t, rank>& extents = command.range.extents();
  if constexpr (tile_command<Command>) {
    sizes threads{1, 1, 1};
    for (std::size_t axis = 0; axis < rank; ++axis)
      threads[axis] = static_cast<std::uint32_t>(command.tile.extents()[axis]);
    return range_plan<rank, tile_body<rank, kernel>>{
        {command.template bind<B>()}, extents, threads, static_cast<std::uint32_t>(command.local_bytes), &facts};
  } else if constexpr (Command::kind == command_kind::launch) {
    return plan_range(command.template bind<B>(), extents, facts);
  } else {
    static_assert(crosses_to_device<decltype(command.op)>, "a GPU's reductions must be trivially copyable");
    using value = typename Command::value_type;
    using terms = range_terms<rank, kernel>;
    using plan = reduce_plan<value, decltype(command.op), terms>;
    const std::size_t count = command.range.size();
    return plan{{terms{command.template bind<B>(), extents[0], extents[rank == 3 ? 1 : 0]}, command.op, command.init,
                 command.result.template pointer_for<B>(), count},
                count > plan::first_pass::tile_size ? pointer_at<value>(scratch()) : nullptr,
                facts};
  }
}

}  // namespace hawser::detail::gpu

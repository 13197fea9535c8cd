#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>

#include <hawser/base/detail/text.hpp>
#include <hawser/base/error.hpp>
#include <hawser/memory/range.hpp>
#include <hawser/queue/argument.hpp>
#include <hawser/queue/command_kind.hpp>
#include <hawser/queue/detail/binding.hpp>
#include <hawser/queue/detail/bound_tile.hpp>
#include <hawser/queue/detail/command_base.hpp>
#include <hawser/queue/detail/index_limit.hpp>
#include <hawser/queue/grid.hpp>
#include <hawser/queue/kernel.hpp>
#include <hawser/queue/tiles.hpp>

namespace hawser::command {

/// Calls `function(indices..., arguments...)` once for each index, in any order and on any number of threads.
template <std::size_t Rank, std::move_constructible F, kernel_argument... Args>
  requires kernel<F, Rank, Args...>
struct launch : detail::command_base<launch<Rank, F, Args...>, command_kind::launch, detail::count_buffers<Args...>> {
  /// A launch of the functor over the range, with those arguments.
  launch(hawser::range<Rank> indices, F functor, Args... args)
      : launch::command_base{indices.where()},
        range{indices},
        function(std::move(functor)),
        arguments{std::move(args)...} {
    detail::check_indices<F, detail::lowered<Args>...>("launch", range.extents());
    if (range.size() != 0) detail::refuse_moved_buffers(*this);
  }

  /// The functor's type.
  [[nodiscard]] std::string_view name() const noexcept { return detail::type_name<F>(); }

  /// The arguments as a tuple, which `for_each_buffer` searches for buffers.
  [[nodiscard]] const std::tuple<Args...>& operands() const noexcept { return arguments; }

  /// For backends: moves the functor and its arguments into one object, which borrows nothing.
  template <device_backend B>
  [[nodiscard]] detail::bound_kernel<F, detail::lowered<Args>...> bind() {
    return detail::bind_kernel<B>(function, arguments);
  }

  hawser::range<Rank> range;      ///< The indices to run.
  F function;                     ///< The kernel.
  std::tuple<Args...> arguments;  ///< The arguments, as they were submitted.
};

/// Calls `function(tile, arguments...)` once for each tile of `range`. Its kind is `launch` too.
template <std::size_t Rank, std::move_constructible F, kernel_argument... Args>
  requires tile_kernel<F, Rank, Args...>
struct tile_launch
    : detail::command_base<tile_launch<Rank, F, Args...>, command_kind::launch, detail::count_buffers<Args...>> {
  /// A launch of the functor on each tile, with those arguments.
  tile_launch(const tiles<Rank>& shape, F functor, Args... args)
      : tile_launch::command_base{shape.whole().where()},
        range{shape.whole()},
        tile{shape.each()},
        function(std::move(functor)),
        arguments{std::move(args)...} {
    std::apply([this](Args&... each) { (detail::place_in_tile(each, this->local_bytes), ...); }, arguments);
    if (range.size() != 0) detail::refuse_moved_buffers(*this);
  }

  /// The functor's type.
  [[nodiscard]] std::string_view name() const noexcept { return detail::type_name<F>(); }

  /// The arguments as a tuple, which `for_each_buffer` searches for buffers.
  [[nodiscard]] const std::tuple<Args...>& operands() const noexcept { return arguments; }

  /// For backends: moves the functor and its arguments into one object, which borrows nothing.
  template <device_backend B>
  [[nodiscard]] detail::bound_kernel<F, detail::lowered<Args>...> bind() {
    return detail::bind_kernel<B>(function, arguments);
  }

  hawser::range<Rank> range;      ///< The indices of all tiles together.
  hawser::range<Rank> tile;       ///< The size of a tile.
  std::uint64_t local_bytes = 0;  ///< The local memory of each tile.
  F function;                     ///< The kernel.
  std::tuple<Args...> arguments;  ///< The arguments, as they were submitted.
};

/// Runs a compiled kernel on a grid of blocks. Its kind is `launch` too.
template <class Kernel, grid_argument... Args>
  requires compiled_kernel<Kernel>
struct grid_launch
    : detail::command_base<grid_launch<Kernel, Args...>, command_kind::launch, detail::count_buffers<Args...>> {
  using kernel_type = Kernel;  ///< A `__global__` function's type, or a loaded kernel's.

  /// A launch of the kernel, which it borrows, on the grid.
  grid_launch(const hawser::grid& shape, const Kernel& code, Args... args)
      : grid_launch::command_base{shape.where()}, grid{shape}, kernel{&code}, arguments{std::move(args)...} {
    detail::refuse_moved_buffers(*this);
  }

  /// The kernel's name, where it has one.
  [[nodiscard]] std::string_view name() const noexcept {
    if constexpr (std::is_function_v<Kernel>) {
      return "kernel";
    } else {
      return kernel->name();
    }
  }

  /// The arguments as a tuple, which `for_each_buffer` searches for buffers.
  [[nodiscard]] const std::tuple<Args...>& operands() const noexcept { return arguments; }

  hawser::grid grid;              ///< The blocks and their threads.
  const Kernel* kernel;           ///< The kernel, which is borrowed from the submitter.
  std::tuple<Args...> arguments;  ///< The arguments, as they were submitted.
};

/// Stores `init op function(0, arguments...) op ...` in the first element of `result`.
template <std::size_t Rank, output_argument Result, reduction<typename Result::value_type> Op,
          std::move_constructible F, kernel_argument... Args>
  requires term_kernel<F, typename Result::value_type, Rank, Args...>
struct reduce : detail::command_base<reduce<Rank, Result, Op, F, Args...>, command_kind::reduce,
                                     detail::count_buffers<Result, Args...>> {
  using value_type = typename Result::value_type;  ///< The type of the result.

  /// A reduction of the functor's values over the range.
  reduce(hawser::range<Rank> indices, Result target, const value_type& initial, Op operation, F functor, Args... args)
      : reduce::command_base{indices.where()},
        range{indices},
        result{std::move(target)},
        init(initial),
        op(std::move(operation)),
        function(std::move(functor)),
        arguments{std::move(args)...} {
    detail::check_indices<F, detail::lowered<Args>...>("reduce", range.extents());
    if (range.size() != 0) detail::refuse_moved_buffers(*this);
    if (result.size() == 0) detail::throw_error(errc::out_of_range, "reduce: the result has 0 elements, and needs 1");
  }

  /// The functor's type.
  [[nodiscard]] std::string_view name() const noexcept { return detail::type_name<F>(); }

  /// The result and the arguments as a tuple, which `for_each_buffer` searches for buffers.
  [[nodiscard]] std::tuple<const Result&, const Args&...> operands() const noexcept {
    return std::apply([this](const Args&... each) { return std::tie(result, each...); }, arguments);
  }

  /// For backends: moves the functor and its arguments into one object, which borrows nothing.
  template <device_backend B>
  [[nodiscard]] detail::bound_kernel<F, detail::lowered<Args>...> bind() {
    return detail::bind_kernel<B>(function, arguments);
  }

  hawser::range<Rank> range;      ///< The indices of the terms.
  Result result;                  ///< Where the value goes.
  value_type init;                ///< Comes before the first term.
  Op op;                          ///< Joins two values.
  F function;                     ///< Gives each term.
  std::tuple<Args...> arguments;  ///< The arguments, as they were submitted.
};

}  // namespace hawser::command

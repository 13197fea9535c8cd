#pragma once

#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <source_location>
#include <stop_token>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>

#include <hawser/base/detail/internals.hpp>
#include <hawser/base/detail/text.hpp>
#include <hawser/base/error.hpp>
#include <hawser/memory/detail/row_copy.hpp>
#include <hawser/memory/range.hpp>
#include <hawser/os/signal_mask.hpp>
#include <hawser/queue/argument.hpp>
#include <hawser/queue/command_kind.hpp>
#include <hawser/queue/detail/binding.hpp>
#include <hawser/queue/detail/bound_tile.hpp>
#include <hawser/queue/detail/command_base.hpp>
#include <hawser/queue/detail/device_call.hpp>
#include <hawser/queue/detail/index_limit.hpp>
#include <hawser/queue/grid.hpp>
#include <hawser/queue/kernel.hpp>
#include <hawser/queue/tiles.hpp>
#include <hawser/sync/detail/ledger.hpp>
#include <hawser/sync/point.hpp>
#include <hawser/sync/signal.hpp>
#include <hawser/sync/stopwatch.hpp>

/// What queues are given and interceptors see. Besides its own members, each command has `kind`, `name()`, `where()`
/// and `accesses()`.
///
/// A command borrows its compiled kernel and its label. One that a queue's member has built borrows its buffers too, so
/// it is valid only while it is being submitted. `bind<B>()` is for backends: it moves the function and its arguments
/// into a value that borrows nothing, with pointers for buffers.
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

  /// Everything among which the command's buffers are.
  [[nodiscard]] const std::tuple<Args...>& operands() const noexcept { return arguments; }

  /// For backends: moves the functor and its arguments into one object, which borrows nothing.
  template <device_backend B>
  [[nodiscard]] detail::bound_kernel<F, detail::lowered<Args>...> bind() {
    return detail::bind_kernel<B>(function, arguments);
  }

  hawser::range<Rank> range;      ///< The indices to run.
  F function;                     ///< The kernel.
  std::tuple<Args...> arguments;  ///< As they were submitted.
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

  /// Everything among which the command's buffers are.
  [[nodiscard]] const std::tuple<Args...>& operands() const noexcept { return arguments; }

  /// For backends: moves the functor and its arguments into one object, which borrows nothing.
  template <device_backend B>
  [[nodiscard]] detail::bound_kernel<F, detail::lowered<Args>...> bind() {
    return detail::bind_kernel<B>(function, arguments);
  }

  hawser::range<Rank> range;      ///< The indices of all tiles together.
  hawser::range<Rank> tile;       ///< The size of a tile.
  std::uint64_t local_bytes = 0;  ///< For each tile.
  F function;                     ///< The kernel.
  std::tuple<Args...> arguments;  ///< As they were submitted.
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

  /// Everything among which the command's buffers are.
  [[nodiscard]] const std::tuple<Args...>& operands() const noexcept { return arguments; }

  hawser::grid grid;              ///< The blocks and their threads.
  const Kernel* kernel;           ///< Borrowed from the submitter.
  std::tuple<Args...> arguments;  ///< As they were submitted.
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

  /// Everything among which the command's buffers are.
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
  std::tuple<Args...> arguments;  ///< As they were submitted.
};

/// Copies between buffers of equal size, or views of equal extent, that do not overlap. Beside a view, a buffer stands
/// for its rows with no gaps.
template <input_argument From, output_argument To>
  requires detail::copies_to<From, To>
struct copy : detail::command_base<copy<From, To>, command_kind::copy, 2> {
  /// A copy between equal sizes that do not overlap.
  copy(From source, To target, std::source_location where = std::source_location::current())
      : copy::command_base{where}, from{std::move(source)}, to{std::move(target)} {
    if constexpr (From::rank != 1 && To::rank != 1) refuse_other_extent();
    if (from.size() != to.size()) {
      detail::throw_error(errc::invalid_argument, "copy: the source has ", from.size(), " elements and the target ",
                          to.size(), "; slice the larger one");
    }
    if constexpr (std::same_as<typename From::backend_type, typename To::backend_type>) refuse_overlap();
  }

  /// Everything among which the command's buffers are.
  [[nodiscard]] std::tuple<const From&, const To&> operands() const noexcept { return {from, to}; }

  /// The two sides, with the same rows.
  [[nodiscard]] row_layout from_layout() const noexcept {
    return From::rank == 1 ? to.layout().packed() : from.layout();
  }

  /// How the target's bytes lie in rows.
  [[nodiscard]] row_layout to_layout() const noexcept { return To::rank == 1 ? from.layout().packed() : to.layout(); }

  From from;  ///< The source.
  To to;      ///< The target.

 private:
  void refuse_other_extent() const {
    const auto extent_of = [](const row_layout& side) {
      return std::array{side.row_bytes / sizeof(typename To::value_type), side.rows, side.planes};
    };
    const std::array source = extent_of(from.layout());
    const std::array target = extent_of(to.layout());
    if (source == target) return;
    detail::throw_error(errc::invalid_argument, "copy: the source has ",
                        detail::text_of_sizes({source.data(), To::rank}), " elements and the target ",
                        detail::text_of_sizes({target.data(), To::rank}), "; crop the larger one");
  }

  /// Compares addresses, since two borrowed allocations can be the same memory.
  void refuse_overlap() const {
    const std::uint64_t a = detail::address_of(from.template pointer_for<typename From::backend_type>());
    const std::uint64_t b = detail::address_of(to.template pointer_for<typename To::backend_type>());
    const std::uint64_t apart = a < b ? b - a : a - b;
    if constexpr (From::rank == 1 && To::rank == 1) {
      if (apart >= to.size_bytes()) return;
    } else if (!detail::row_copy{to_layout(), from_layout()}.overlaps(b, a)) {
      return;
    }
    detail::throw_error(errc::invalid_argument, "copy: the source and the target overlap, being ", to.size_bytes(),
                        " bytes long and ", apart, " apart; copy through a third buffer");
  }
};

/// Sets every element to `value`.
template <output_argument To>
struct fill : detail::command_base<fill<To>, command_kind::fill, 1> {
  using value_type = typename To::value_type;  ///< The type of the elements.

  /// Sets every element of the target to the pattern.
  fill(To target, const value_type& pattern, std::source_location where = std::source_location::current()) noexcept
      : fill::command_base{where}, to{std::move(target)}, value(pattern) {}

  /// Everything among which the command's buffers are.
  [[nodiscard]] std::tuple<const To&> operands() const noexcept { return {to}; }

  To to;             ///< The target.
  value_type value;  ///< What each element becomes.
};

/// Holds later commands back until `target` is reached, and fails if it does.
struct wait : detail::command_base<wait, command_kind::wait> {
  /// Holds later commands back until the point is reached.
  explicit wait(point dependency, std::source_location where = std::source_location::current())
      : command_base{where}, target{std::move(dependency)} {
    detail::refuse_if_moved(view_of(target));
  }

  point target;  ///< The point to wait for.
};

/// Advances `target` to `value`, or fails it if the queue fails first. To a backend it is a command that does nothing.
struct signal : detail::command_base<signal, command_kind::signal> {
  /// Advances the signal to that value, once earlier commands have ended.
  signal(hawser::signal timeline, std::uint64_t level, std::source_location where = std::source_location::current())
      : command_base{where}, target{std::move(timeline)}, value{level} {
    detail::internals::admit(target, "queue::signal");
  }

  hawser::signal target;  ///< The signal to advance.
  std::uint64_t value;    ///< Its new value.
};

/// Runs `function(arguments...)` on one of the library's threads, and destroys both there. A function that takes a
/// `std::stop_token` first is asked to stop when the queue is cancelled. A `call_device` is one too.
template <std::move_constructible F, std::move_constructible... Args>
  requires host_function<F, Args...> || detail::is_device_driver<F>
struct call : detail::command_base<call<F, Args...>, command_kind::call, detail::count_buffers<Args...>> {
  /// Whether it is a `call_device`, so that its accesses are not the CPU's.
  static constexpr bool drives_a_device = detail::is_device_driver<F>;

  /// A call of a function that takes no buffer.
  explicit call(std::type_identity_t<F> host_function, std::source_location where = std::source_location::current())
    requires(sizeof...(Args) == 0)
      : call::command_base{where}, function(std::move(host_function)) {}

  /// A call with arguments. Its `where()` is that of the first buffer, and empty if there is none.
  explicit call(std::type_identity_t<F> host_function, Args... args)
    requires(sizeof...(Args) != 0)
      : call::command_base{std::source_location{}}, function(std::move(host_function)), arguments{std::move(args)...} {
    detail::refuse_moved_buffers(*this);
    if constexpr (detail::count_buffers<Args...> != 0) this->where_ = this->accesses().front().where;
  }

  /// The function's type.
  [[nodiscard]] std::string_view name() const noexcept {
    if constexpr (drives_a_device) {
      return detail::type_name<decltype(function.function)>();
    } else {
      return detail::type_name<F>();
    }
  }

  /// Everything among which the command's buffers are.
  [[nodiscard]] const std::tuple<Args...>& operands() const noexcept { return arguments; }

  /// For backends: moves the function and its arguments into one object, which borrows nothing.
  template <viewer Viewer>
  [[nodiscard]] std::invocable auto bind() {
    if constexpr (drives_a_device) {
      using bound = detail::bound_device_call<decltype(function.function), Args...>;
      return detail::bound_call<bound, token>{bound{function.function, arguments, *queue_, this->where()}, stamp_,
                                              blocked_, std::move(token_)};
    } else {
      return detail::bound_call<detail::bound_function<F, detail::lowered<Args>...>, token>{
          detail::bind_function<Viewer>(function, arguments), stamp_, blocked_, std::move(token_)};
    }
  }

  F function;                     ///< What is called on the host.
  std::tuple<Args...> arguments;  ///< As they were submitted.

 private:
  friend detail::internals;

  using token = std::conditional_t<drives_a_device || detail::takes_a_stop_token<F, Args...>, std::stop_token,
                                   detail::no_stop_token>;

  void prepare(detail::access_stamp stamp, detail::ledger& queue) {
    stamp_ = stamp;
    queue_ = &queue;
    if constexpr (std::same_as<token, std::stop_token>) token_ = queue.stop_token();
  }

  detail::access_stamp stamp_;
  detail::ledger* queue_ = nullptr;
  detail::signal_mask blocked_ = detail::signal_mask::of_this_thread();
  [[no_unique_address]] token token_;
};

/// Deduces a call with no arguments.
template <class F>
call(F, std::source_location) -> call<F>;

/// Deduces a call with arguments.
template <class F, class... Args>
call(F, Args...) -> call<F, Args...>;

/// Runs `function(stream, arguments...)` in the queue's order, to issue work through the backend's own API.
template <std::move_constructible F, kernel_argument... Args>
struct call_native
    : detail::command_base<call_native<F, Args...>, command_kind::call_native, detail::count_buffers<Args...>> {
  /// `where()` is that of the first buffer, and empty if there is none.
  explicit call_native(F issuer, Args... args)
      : call_native::command_base{std::source_location{}}, function(std::move(issuer)), arguments{std::move(args)...} {
    detail::refuse_moved_buffers(*this);
    if constexpr (detail::count_buffers<Args...> != 0) this->where_ = this->accesses().front().where;
  }

  /// The function's type.
  [[nodiscard]] std::string_view name() const noexcept { return detail::type_name<F>(); }

  /// Everything among which the command's buffers are.
  [[nodiscard]] const std::tuple<Args...>& operands() const noexcept { return arguments; }

  /// For backends: moves the function and its arguments into one object, which takes the stream.
  template <device_backend B>
  [[nodiscard]] std::invocable<typename B::native_stream> auto bind() {
    return detail::bound_native_call<detail::bound_function<F, detail::lowered<Args>...>>{
        detail::bind_function<B>(function, arguments)};
  }

  F function;                     ///< What is called with the stream.
  std::tuple<Args...> arguments;  ///< As they were submitted.
};

/// Does nothing, but has a point and a label.
struct marker : detail::command_base<marker, command_kind::marker> {
  /// A command that does nothing, with a label that it borrows.
  explicit marker(std::string_view text = {}, std::source_location where = std::source_location::current()) noexcept
      : command_base{where}, label{text} {}

  /// The label.
  [[nodiscard]] std::string_view name() const noexcept { return label; }

  std::string_view label;  ///< Borrowed from the submitter.
};

/// Any other command, with the same kind and members, whose times go to `watch`.
template <any_command Command>
  requires(!timed_command<Command>)
struct timed : Command {
  /// The command, with its times going to the stopwatch.
  timed(Command command, const stopwatch& timer) : Command(std::move(command)), watch{timer} {}

  /// Copies it, with what it refers to.
  timed(const timed&) = default;

  /// Takes over what the other has.
  timed(timed&& other) noexcept(std::is_nothrow_move_constructible_v<Command>)
      : Command(static_cast<Command&&>(other)), watch{other.take_watch()} {}

  /// Replaces it with a copy of the other.
  timed& operator=(const timed&) = default;

  /// Lets go of what this has, and takes over what the other has.
  timed& operator=(timed&&) = default;  // NOLINT(*-noexcept-move-*): it is if the command's is
  ~timed() = default;

  /// For backends: moves the stopwatch out, which unlike a copy is no atomic operation. `watch` must not be used again.
  [[nodiscard]] stopwatch take_watch() noexcept {
    return detail::internals::make<stopwatch>(std::move(detail::internals::state_of(watch)));
  }

  stopwatch watch;  ///< Gets the command's times.
};

}  // namespace hawser::command

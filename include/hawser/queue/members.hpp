#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <source_location>
#include <type_traits>
#include <utility>

#include <hawser/base/detail/internals.hpp>
#include <hawser/queue/argument.hpp>
#include <hawser/queue/command.hpp>
#include <hawser/queue/concepts.hpp>
#include <hawser/queue/detail/mistakes.hpp>
#include <hawser/queue/grid.hpp>
#include <hawser/queue/kernel.hpp>
#include <hawser/queue/result.hpp>
#include <hawser/queue/tiles.hpp>
#include <hawser/sync/point.hpp>
#include <hawser/sync/stopwatch.hpp>

namespace hawser {

template <detail::class_type Queue, queue_backend B>
class timed_queue;

namespace detail {

template <class Queue>
inline constexpr bool is_recorder = false;

}  // namespace detail

/// The members that `queue` and `proxy_queue` share. Each builds a command, submits it and returns its point.
template <detail::class_type Queue, queue_backend B>
class queue_members {
 public:
  using backend_type = B;  ///< The backend that it belongs to.

  /// Calls `function(i, args...)`, or `function(x, y, args...)` and so on, for every index. The calls must be
  /// independent of each other: they run in any order, on many threads and in the lanes of vector instructions.
  template <std::size_t Rank, std::move_constructible F, kernel_argument... Args>
    requires functor_backend<B> && kernel<F, Rank, Args...>
  point launch(range<Rank> indices, F function, Args... args) {
    return self().submit(command::launch<Rank, F, Args...>{indices, std::move(function), pass_on(args)...});
  }

  /// Calls `function(tile, args...)` for every tile, in any order. An argument may be `local<T>(count)`. Throws
  /// `errc::invalid_argument` if a tile's items or local memory are beyond the device's limits.
  template <std::size_t Rank, std::move_constructible F, kernel_argument... Args>
    requires tile_backend<B> && tile_kernel<F, Rank, Args...>
  point launch(const tiles<Rank>& shape, F function, Args... args) {
    return self().submit(command::tile_launch<Rank, F, Args...>{shape, std::move(function), pass_on(args)...});
  }

  /// Runs a compiled kernel. Throws `errc::invalid_argument` if the grid or the arguments do not suit it.
  template <compiled_kernel Kernel, grid_argument... Args>
    requires launches<B, Kernel>
  [[gnu::always_inline]] point launch(const grid& shape, const Kernel& code, Args... args) {
    return self().submit(command::grid_launch<Kernel, Args...>{shape, code, pass_on(args)...});
  }

  /// Stores `init op function(0, args...) op ...` in `result[0]`. `op` must be associative.
  template <std::size_t Rank, output_argument Result, reduction<typename Result::value_type> Op,
            std::move_constructible F, kernel_argument... Args>
    requires functor_backend<B> && term_kernel<F, typename Result::value_type, Rank, Args...>
  point reduce(range<Rank> indices, Result result, const typename Result::value_type& init, Op op, F function,
               Args... args) {
    return self().submit(command::reduce<Rank, Result, Op, F, Args...>{indices, pass_on(result), init, std::move(op),
                                                                       std::move(function), pass_on(args)...});
  }

  /// Gives `init op function(0, args...) op ...`, in the type of `init`. `op` must be associative.
  template <std::size_t Rank, element T, reduction<T> Op, std::move_constructible F, kernel_argument... Args>
    requires functor_backend<B> && (detail::mistake_in_result<T, F, Rank, Args...>() == detail::mistake::none)
  result<T> reduce(range<Rank> indices, const T& init, Op op, F function, Args... args) {
    const auto slot = detail::internals::live_state_of(self(), "reduce").results.template take<T>(indices.where());
    const auto target = pass_on<access_mode::write>(slot, indices.where());
    return detail::internals::make<result<T>>(
        reduce(indices, target, init, std::move(op), std::move(function), pass_on(args)...), slot);
  }

  /// Copies between buffers or views of equal size. Beside a view, a buffer stands for its rows with no gaps. Throws
  /// `errc::invalid_argument` if the sizes differ or the two overlap.
  template <buffer_or_view From, writable_buffer_or_view To>
    requires detail::copies_to<From, To>
  point copy(const From& from, const To& to, std::source_location where = std::source_location::current()) {
    return self().submit(
        command::copy{pass_on<access_mode::read>(from, where), pass_on<access_mode::write>(to, where), where});
  }

  /// Sets every element of a buffer or a view to the value.
  template <writable_buffer_or_view To>
  point fill(const To& to, const typename To::value_type& value,
             std::source_location where = std::source_location::current()) {
    return self().submit(command::fill{pass_on<access_mode::write>(to, where), value, where});
  }

  /// Holds later commands back until `dependency` is reached. You may submit this before whatever will reach it.
  point wait(point dependency, std::source_location where = std::source_location::current()) {
    return self().submit(command::wait{std::move(dependency), where});
  }

  /// Advances `target` after the commands so far, or fails it if one of them fails.
  point signal(hawser::signal target, std::uint64_t value,
               std::source_location where = std::source_location::current()) {
    return self().submit(command::signal{std::move(target), value, where});
  }

  /// Runs `function(args...)` on one of the library's threads. It may block. What it throws fails the queue.
  /// If it takes a `std::stop_token` first, `cancel` asks it to stop.
  template <std::move_constructible F, std::move_constructible First, std::move_constructible... Rest>
    requires host_function<F, First, Rest...>
  point call(F function, First first, Rest... rest) {
    return self().submit(command::call<F, First, Rest...>{std::move(function), pass_on(first), pass_on(rest)...});
  }

  /// Runs a function on the host, in the queue's order. It may block, and may take a `std::stop_token`.
  template <host_function F>
  point call(F function, std::source_location where = std::source_location::current()) {
    return self().submit(command::call<F>{std::move(function), where});
  }

  /// Runs `function(args...)` as `call` does, to drive a device. It gets a `device_range` for each buffer, and the
  /// accesses are the device's: that sees what the CPU has written, and afterwards the CPU sees its results.
  ///
  /// The function blocks until the device has finished, or returns the point of that. The command then lasts until the
  /// point is reached, and fails if that does. `cancel` ends such a wait, so stop the device first.
  template <std::move_constructible F, kernel_argument... Args>
    requires device_function<F, Args...>
  point call_device(F function, Args... args) {
    using driver = detail::drives_device<F>;
    return self().submit(command::call<driver, Args...>(driver{std::move(function)}, pass_on(args)...));
  }

  /// Runs `function(stream, args...)` after the commands so far, with the device's pointers for buffers. What it issues
  /// to the stream is part of this command, which fails if it returns the vendor's error or leaves one behind.
  template <std::move_constructible F, kernel_argument... Args>
    requires native_function<F, B, Args...>
  point call_native(F function, Args... args) {
    return self().submit(command::call_native<F, Args...>{std::move(function), pass_on(args)...});
  }

  /// Runs a graph's commands as one; see `record`. Throws `errc::invalid_argument` if it was recorded for another GPU.
  point replay(const graph<B>& recorded, std::source_location where = std::source_location::current()) {
    return self().submit(command::replay<B>{recorded, where});
  }

  /// Times a command, as in `q.timed(watch).launch(...)`. The result has the members that build commands, and borrows
  /// both the queue and the stopwatch.
  [[nodiscard]] timed_queue<Queue, B> timed(const stopwatch& watch) noexcept
    requires timing_backend<B>
  {
    return {self(), watch};
  }

  // These only turn the usual mistakes into short messages.
  /// @cond

  template <std::size_t Rank, std::move_constructible F, std::move_constructible... Args>
    requires functor_backend<B> && (detail::mistake_in_kernel<F, Rank, Args...>() != detail::mistake::none)
  point launch(range<Rank> /*indices*/, F /*function*/, Args... /*args*/) {
    return detail::explain<detail::mistake_in_kernel<F, Rank, Args...>()>();
  }

  template <std::size_t Rank, std::move_constructible F, std::move_constructible... Args>
    requires tile_backend<B> && (detail::mistake_in_tiles<F, Rank, Args...>() != detail::mistake::none)
  point launch(const tiles<Rank>& /*shape*/, F /*function*/, Args... /*args*/) {
    return detail::explain<detail::mistake_in_tiles<F, Rank, Args...>()>();
  }

  template <std::integral Count, std::move_constructible... Rest>
  point launch(Count /*count*/, Rest... /*rest*/) {
    return detail::explain<detail::mistake::no_range, point, Count>();
  }

  template <compiled_kernel Kernel, std::move_constructible... Args>
    requires launches<B, Kernel> && (detail::is_buffer<Args> || ...)
  point launch(const grid& /*shape*/, const Kernel& /*code*/, Args... /*args*/) {
    return detail::explain<detail::mistake::bare_buffer, point, Kernel>();
  }

  template <std::size_t Rank, std::move_constructible Result, std::move_constructible Init, std::move_constructible Op,
            std::move_constructible F, std::move_constructible... Args>
    requires functor_backend<B> && (!element<Result>) &&
             (detail::mistake_in_reduce<Result, F, Rank, Args...>() != detail::mistake::none)
  point reduce(range<Rank> /*indices*/, Result /*result*/, Init /*init*/, Op /*op*/, F /*function*/, Args... /*args*/) {
    return detail::explain<detail::mistake_in_reduce<Result, F, Rank, Args...>()>();
  }

  template <std::size_t Rank, element T, std::move_constructible Op, std::move_constructible F,
            std::move_constructible... Args>
    requires functor_backend<B> && (detail::mistake_in_result<T, F, Rank, Args...>() != detail::mistake::none)
  result<T> reduce(range<Rank> /*indices*/, const T& /*init*/, Op /*op*/, F /*function*/, Args... /*args*/) {
    return detail::explain<detail::mistake_in_result<T, F, Rank, Args...>(), result<T>>();
  }

  template <std::move_constructible F, std::move_constructible... Args>
    requires(!host_function<F, Args...> && detail::mistake_in_call<F, Args...>() != detail::mistake::none)
  point call(F /*function*/, Args... /*args*/) {
    return detail::explain<detail::mistake_in_call<F, Args...>()>();
  }
  /// @endcond

 private:
  friend Queue;

  queue_members() = default;

  Queue& self() noexcept { return static_cast<Queue&>(*this); }

  /// Hands a member's own parameter on to its command. That borrows a buffer, unless it is to be recorded.
  template <class T>
  [[nodiscard]] static decltype(auto) pass_on(T& argument) noexcept {
    if constexpr (detail::is_buffer_argument<T> && !detail::is_recorder<Queue>) {
      return detail::internals::make<T>(argument, detail::claim_tag{});
    } else {
      return std::move(argument);
    }
  }

  template <access_mode Mode, class Source>
  [[nodiscard]] static argument_for<Source, Mode> pass_on(const Source& source, std::source_location where) noexcept {
    if constexpr (detail::is_recorder<Queue>) {
      return {source, where};
    } else {
      return detail::internals::make<argument_for<Source, Mode>>(source, where, detail::claim_tag{});
    }
  }
};

/// Submits commands to a queue as `command::timed`.
template <detail::class_type Queue, queue_backend B>
class timed_queue : public queue_members<timed_queue<Queue, B>, B> {
 public:
  /// Borrows both the queue and the stopwatch.
  timed_queue(Queue& queue, const stopwatch& watch) noexcept : queue_{&queue}, watch_{&watch} {}

  /// Submits the command to the queue, with its times going to the stopwatch.
  template <command_for<B> Command>
  point submit(Command command) {
    return queue_->submit(command::timed<Command>{std::move(command), *watch_});
  }

 private:
  friend detail::internals;

  [[nodiscard]] auto& live(const char* call) const { return detail::internals::live_state_of(*queue_, call); }

  Queue* queue_;
  const stopwatch* watch_;
};

}  // namespace hawser

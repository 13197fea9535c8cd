#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <functional>
#include <string>
#include <tuple>
#include <type_traits>

#include <hawser/device/concepts.hpp>
#include <hawser/queue/command.hpp>
#include <hawser/queue/progress.hpp>
#include <hawser/queue/replay.hpp>

namespace hawser {

/// Who orders a queue's commands against other accesses to the same bytes.
enum class ordering : std::uint8_t {
  inferred,  ///< Hawser orders them, from what each access declares.
  manual,    ///< You order them, by points and signals. The commands neither wait nor are waited for.
};

/// Whose commands a device starts first, among the queues that have some ready.
enum class priority : std::int8_t { low = -1, normal = 0, high = 1 };

/// How to make a `queue`.
struct queue_options {
  /// How many commands may be unfinished before a submitter has to wait: a power of two, at most 2^20.
  std::size_t size = 1024;

  /// Whether Hawser places the waits between conflicting accesses.
  hawser::ordering ordering = hawser::ordering::inferred;

  /// Gets what there is nobody to throw to, such as a failure that nobody has seen when the queue ends. It is called on
  /// any thread, but never after the destructor, and must not use the queue. What it throws is ignored. If it is null,
  /// a line goes to standard error.
  std::function<void(std::exception_ptr)> on_error = nullptr;

  /// On HIP and CUDA, a queue and the runtime's default stream wait for each other, as with a stream from
  /// `hipStreamCreate`. This lets them overlap. A borrowed stream stays as it was made.
  bool ignores_default_stream = false;

  /// Whose commands a GPU starts first. The backend may refuse it, and `queue::priority()` says what is in force.
  hawser::priority priority = hawser::priority::normal;

  /// Names the queue in traces and messages.
  std::string name{};
};

namespace detail {

/// A kind of memory that the backend has.
template <class B>
using some_kind =
    std::conditional_t<allocates<B, cached_t>, cached_t,
                       std::conditional_t<allocates<B, device_local_t>, device_local_t,
                                          std::conditional_t<allocates<B, uncached_t>, uncached_t, managed_t>>>;

template <class B, access_mode Mode = access_mode::write, std::size_t Rank = 1>
using some_argument = buffer_argument<int, B, some_kind<B>, Mode, Rank>;

/// Stands for any kernel, operation or function.
struct some_function {
  HAWSER_FN int operator()(auto... /*arguments*/) const { return 0; }
};

template <class Stream, class Command>
concept takes = requires(Stream& stream, Command& command) {
  { stream.try_submit(command) } -> std::same_as<std::uint64_t>;
};

template <class B, class Stream = typename B::stream>
concept takes_the_commands_of_every_queue =
    takes<Stream, command::marker> && takes<Stream, command::wait> && takes<Stream, command::signal> &&
    takes<Stream, command::copy<some_argument<B, access_mode::read>, some_argument<B>>> &&
    takes<Stream, command::fill<some_argument<B>>> && takes<Stream, command::call<some_function, some_argument<B>>>;

template <class B, class Stream = typename B::stream>
concept takes_the_commands_that_it_declares =
    (!requires { requires B::launches_functors; } ||
     (takes<Stream, command::launch<1, some_function, some_argument<B>>> &&
      takes<Stream, command::reduce<1, some_argument<B>, some_function, some_function>>)) &&
    (!requires { requires B::times_commands; } || takes<Stream, command::timed<command::fill<some_argument<B>>>>) &&
    (!requires { typename B::native_stream; } || takes<Stream, command::call_native<some_function>>);

}  // namespace detail

/// A backend with queues. Its `stream` runs commands in order and reports to a `queue_progress`.
///
/// `try_submit(command)` is called under the queue's lock. It moves what it needs out of the command and returns the
/// next ticket or, if `size` commands are unfinished, leaves the command alone and returns 0. It must take `copy`,
/// `fill`, `call`, `wait`, `signal` and `marker`, and the commands of each further ability that the backend declares.
/// If a failure can leave it unusable, `reset()` mends it or throws, while it is idle. A stream is destroyed after it
/// has completed every command, and never on its own thread.
template <class B>
concept queue_backend =
    memory_backend<B> &&
    std::constructible_from<typename B::stream, typename B::context&, const queue_options&, queue_progress> &&
    detail::takes_the_commands_of_every_queue<B> && detail::takes_the_commands_that_it_declares<B>;

/// A backend whose queues run C++ functors, so that they have `launch` and `reduce`.
template <class B>
concept functor_backend = queue_backend<B> && B::launches_functors;

/// A backend whose queues launch functors on `tiles`.
template <class B>
concept tile_backend = functor_backend<B> && B::launches_tiles &&
                       detail::takes<typename B::stream, command::tile_launch<1, detail::some_function>>;

/// A backend whose queues copy and fill views.
template <class B>
concept view_backend =
    queue_backend<B> && B::copies_views &&
    detail::takes<typename B::stream,
                  command::copy<detail::some_argument<B, access_mode::read, 2>, detail::some_argument<B>>> &&
    detail::takes<typename B::stream, command::fill<detail::some_argument<B, access_mode::write, 2>>>;

/// A backend whose queues run on the CPU, so that they also take the CPU-visible buffers of other backends.
template <class B>
concept cpu_backend = queue_backend<B> && B::runs_on_cpu;

/// A backend whose queues launch this type of compiled kernel on a `grid`.
template <class B, class Kernel>
concept launches = queue_backend<B> && B::template launches_kernel<Kernel>;

/// A backend whose queues have `call_native`, which hands a function a `B::native_stream`.
template <class B>
concept native_call_backend = queue_backend<B> && requires { typename B::native_stream; };

/// A function that `call_native` can run once with the backend's stream and the arguments.
template <class F, class B, class... Args>
concept native_function =
    native_call_backend<B> && std::invocable<F, typename B::native_stream, detail::lowered<Args>...>;

/// A backend that can stand a queue on a stream that somebody else owns.
template <class B>
concept borrows_streams =
    native_call_backend<B> && std::constructible_from<typename B::stream, typename B::context&, const queue_options&,
                                                      queue_progress, typename B::native_stream>;

/// A backend whose queues take `timed` commands.
template <class B>
concept timing_backend = queue_backend<B> && B::times_commands;

/// A backend that keeps a graph in a form of its own, and whose streams run that as one command.
///
/// A `B::recording` is made from the context. Its `add(command)` takes what it needs of each launch, reduction, copy,
/// fill and call, or else throws and keeps nothing. Then `finish()` is called, and from then on any thread may read it.
template <class B>
concept graph_backend = queue_backend<B> && requires { typename B::recording; };

namespace detail {

template <class C, class B>
concept is_a_graph_of = std::same_as<typename C::backend_type, B> && (graph_backend<B> || !timed_command<C>);

template <class C>
concept runs_functor = !grid_command<C> && (C::kind == command_kind::launch || C::kind == command_kind::reduce);

template <class B, class Operand>
concept reaches = !is_buffer_argument<Operand> || std::same_as<B, typename Operand::backend_type> ||
                  (cpu_backend<B> && cpu_visible<typename Operand::kind_type>);

template <class B, class Operands>
inline constexpr bool reaches_all = false;
template <class B, class... Operands>
inline constexpr bool reaches_all<B, std::tuple<Operands...>> = (reaches<B, std::remove_cvref_t<Operands>> && ...);

template <class C, class B>
concept buffers_are_within_reach = reaches_all<B, operands_of<C>>;

}  // namespace detail

/// A command that a queue of backend `B` can run, on buffers that it can reach.
template <class C, class B>
concept command_for =
    any_command<C> && detail::buffers_are_within_reach<C, B> && (!detail::runs_functor<C> || functor_backend<B>) &&
    (!tile_command<C> || tile_backend<B>) && (!view_command<C> || view_backend<B>) &&
    (!grid_command<C> || launches<B, typename C::kernel_type>) &&
    (C::kind != command_kind::call_native || native_call_backend<B>) && (!timed_command<C> || timing_backend<B>) &&
    (C::kind != command_kind::replay || detail::is_a_graph_of<C, B>);

}  // namespace hawser

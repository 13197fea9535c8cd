#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <type_traits>
#include <utility>

#include <hawser/backend/host/launch.hpp>
#include <hawser/backend/host/reduce.hpp>
#include <hawser/backend/host/team.hpp>
#include <hawser/backend/host/tiles.hpp>
#include <hawser/backend/host/transfer.hpp>
#include <hawser/backend/host/view_transfer.hpp>
#include <hawser/base/detail/at_exit.hpp>
#include <hawser/device/kind.hpp>
#include <hawser/queue/command.hpp>
#include <hawser/queue/replay.hpp>
#include <hawser/sync/point.hpp>
#include <hawser/sync/stopwatch.hpp>

// A task is a command in the form that lies in the ring: a function of a `team` that borrows nothing from the
// submitter.

namespace hawser::detail::host {

struct empty_task {
  void operator()(team& /*threads*/) const noexcept {}
};

/// The processor blocks on `dependency` before it starts the task.
struct wait_task {
  void operator()(team& /*threads*/) const {
    if (const std::exception_ptr error = dependency.error()) std::rethrow_exception(error);
  }

  point dependency;
};

template <class Function>
struct call_task {
  /// The function may change the thread's floating-point mode, but not that of later commands.
  void operator()(team& threads) {
    const at_exit restore{[&threads] { threads.mode().apply(); }};
    function();
  }

  Function function;
};

template <class Recording>
struct replay_task {
  void operator()(team& threads) const { recording->run(threads, run); }

  const Recording* recording;
  replay_run run;
};

template <class Task>
struct timed_task {
  void operator()(team& threads) {
    watch.time([&] { task(threads); });
  }

  Task task;
  stopwatch watch;
};

/// What a task must wait for before it starts, if anything.
template <class Task>
constexpr const point* dependency_of(const Task& /*task*/) noexcept {
  return nullptr;
}
inline const point* dependency_of(const wait_task& task) noexcept { return &task.dependency; }
inline const point* dependency_of(const timed_task<wait_task>& timed) noexcept { return &timed.task.dependency; }

/// Whether the argument may be an uncached mapping, which only aligned accesses may touch.
template <class Argument>
inline constexpr bool is_uncached = std::same_as<typename Argument::kind_type, uncached_t>;

template <class B, class From, class To>
auto make_copy_task(const command::copy<From, To>& command) {
  const auto* const from = reinterpret_cast<const std::byte*>(command.from.template pointer_for<B>());
  auto* const to = reinterpret_cast<std::byte*>(command.to.template pointer_for<B>());
  if constexpr (view_command<command::copy<From, To>>) {
    return view_copy_task<sizeof(typename To::value_type), is_uncached<To>, is_uncached<From>>{
        from, to, {command.to_layout(), command.from_layout()}};
  } else if constexpr (is_uncached<To> || is_uncached<From>) {
    return uncached_copy_task<is_uncached<To>, is_uncached<From>>{from, to, command.to.size_bytes()};
  } else {
    return copy_task{.from = from, .to = to, .size_bytes = command.to.size_bytes()};
  }
}

template <class B, class To>
auto make_fill_task(const command::fill<To>& command) {
  using value = typename To::value_type;
  using task = std::conditional_t<is_uncached<To>, uncached_fill_task<value>, fill_task<value>>;
  value* const to = command.to.template pointer_for<B>();
  if constexpr (To::rank == 1) {
    return task{to, command.to.size(), command.value};
  } else {
    const row_copy rows{command.to.layout(), command.to.layout()};
    return view_fill_task<task>{{to, rows.to.row_bytes / sizeof(value), command.value}, rows};
  }
}

template <class B, class Command>
auto make_bare_task(Command& command) {
  if constexpr (tile_command<Command>) {
    check_tiles(command.tile.extents(), command.local_bytes, tile_limits);
    return tile_task<decltype(command.range)::rank, decltype(command.template bind<B>())>{
        command.range.extents(), command.tile.extents(), static_cast<std::size_t>(command.local_bytes),
        command.template bind<B>()};
  } else if constexpr (Command::kind == command_kind::launch) {
    using kernel = decltype(command.template bind<B>());
    return launch_task<decltype(command.range)::rank, kernel>{{command.range.extents()}, command.template bind<B>()};
  } else if constexpr (Command::kind == command_kind::reduce) {
    using kernel = decltype(command.template bind<B>());
    return reduce_task<decltype(command.range)::rank, decltype(command.init), decltype(command.op), kernel>{
        {command.range.extents()},
        command.result.template pointer_for<B>(),
        command.init,
        std::move(command.op),
        command.template bind<B>()};
  } else if constexpr (Command::kind == command_kind::copy) {
    return make_copy_task<B>(command);
  } else if constexpr (Command::kind == command_kind::fill) {
    return make_fill_task<B>(command);
  } else if constexpr (Command::kind == command_kind::wait) {
    return wait_task{std::move(command.target)};
  } else if constexpr (Command::kind == command_kind::call) {
    return call_task<decltype(command.template bind<B>())>{command.template bind<B>()};
  } else if constexpr (Command::kind == command_kind::replay) {
    return replay_task<typename B::recording>{&command.recording(), command.bind()};
  } else {
    static_assert(Command::kind == command_kind::signal || Command::kind == command_kind::marker);
    return empty_task{};
  }
}

/// Moves what a queue of backend `B` needs out of a command.
template <class B, class Command>
auto make_task(Command& command) {
  if constexpr (timed_command<Command>) {
    return timed_task<decltype(make_bare_task<B>(command))>{make_bare_task<B>(command), command.take_watch()};
  } else {
    return make_bare_task<B>(command);
  }
}

}  // namespace hawser::detail::host

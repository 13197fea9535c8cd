#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <tuple>
#include <type_traits>
#include <utility>

#include <hawser/backend/host/launch.hpp>
#include <hawser/backend/host/reduce.hpp>
#include <hawser/backend/host/team.hpp>
#include <hawser/backend/host/transfer.hpp>
#include <hawser/command.hpp>
#include <hawser/detail/allocation.hpp>
#include <hawser/point.hpp>
#include <hawser/stopwatch.hpp>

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
  void operator()(team& /*threads*/) { function(); }

  Function function;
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

/// The syncs around the CPU's access to a buffer of a backend that is not coherent.
template <class B, class Kind>
struct bracket {
  [[nodiscard]] cpu_access<allocation<B, Kind>*> begin() const { return {source, range, mode}; }

  allocation<B, Kind>* source = nullptr;
  byte_range range;
  access_mode mode = access_mode::read;
};

/// Runs a task between syncs. Each one that began is ended, whatever throws.
template <class Task, class... Brackets>
struct bracketed_task {
  void operator()(team& threads) {
    auto accesses = std::apply([](const Brackets&... each) { return std::tuple{each.begin()...}; }, brackets);
    task(threads);
    std::apply([](auto&... each) { (each.end(), ...); }, accesses);
  }

  Task task;
  std::tuple<Brackets...> brackets;
};

template <class Operand>
std::tuple<> bracket_for(const Operand& /*operand*/) noexcept {
  return {};
}

/// Even `out` fetches the old contents, since a function need not write every element.
template <class T, class B, class Kind, access_mode Mode>
  requires needs_sync<B, Kind>
std::tuple<bracket<B, Kind>> bracket_for(const buffer_argument<T, B, Kind, Mode>& argument) noexcept {
  return {{.source = internals::state_of(argument),
           .range = argument.access().range,
           .mode = Mode == access_mode::read ? Mode : access_mode::read_write}};
}

template <class B, class Command>
auto make_bare_task(Command& command) {
  if constexpr (Command::kind == command_kind::launch) {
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
    return copy_task{.from = reinterpret_cast<const std::byte*>(command.from.template pointer_for<B>()),
                     .to = reinterpret_cast<std::byte*>(command.to.template pointer_for<B>()),
                     .size_bytes = command.to.size_bytes()};
  } else if constexpr (Command::kind == command_kind::fill) {
    return fill_task<decltype(command.value)>{command.to.template pointer_for<B>(), command.to.size(), command.value};
  } else if constexpr (Command::kind == command_kind::wait) {
    return wait_task{std::move(command.target)};
  } else if constexpr (Command::kind == command_kind::call) {
    return call_task<decltype(command.template bind<B>())>{command.template bind<B>()};
  } else {
    static_assert(Command::kind == command_kind::signal || Command::kind == command_kind::marker);
    return empty_task{};
  }
}

template <class B, class Command>
auto make_bracketed_task(Command& command) {
  const auto brackets =
      std::apply([](const auto&... each) { return std::tuple_cat(host::bracket_for(each)...); }, command.operands());
  return [&]<class... Brackets>(const std::tuple<Brackets...>& all) {
    if constexpr (sizeof...(Brackets) == 0) {
      return make_bare_task<B>(command);
    } else {
      return bracketed_task<decltype(make_bare_task<B>(command)), Brackets...>{make_bare_task<B>(command), all};
    }
  }(brackets);
}

/// Moves what a queue of backend `B` needs out of a command.
template <class B, class Command>
auto make_task(Command& command) {
  if constexpr (is_timed<Command>) {
    return timed_task<decltype(make_bracketed_task<B>(command))>{make_bracketed_task<B>(command), command.watch};
  } else {
    return make_bracketed_task<B>(command);
  }
}

}  // namespace hawser::detail::host

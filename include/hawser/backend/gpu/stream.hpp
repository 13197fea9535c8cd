#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>
#include <utility>

#include <hawser/backend/common/step.hpp>
#include <hawser/backend/gpu/api.hpp>
#include <hawser/backend/gpu/context.hpp>
#include <hawser/backend/gpu/feeder.hpp>
#include <hawser/backend/gpu/fill.hpp>
#include <hawser/backend/gpu/grid_launch.hpp>
#include <hawser/backend/gpu/handles.hpp>
#include <hawser/backend/gpu/plan.hpp>
#include <hawser/backend/gpu/planned_launch.hpp>
#include <hawser/backend/gpu/staging.hpp>
#include <hawser/backend/gpu/workspace.hpp>
#include <hawser/base/detail/at_exit.hpp>
#include <hawser/queue/command.hpp>
#include <hawser/queue/concepts.hpp>

namespace hawser::detail::gpu {

/// Lowers each command to calls on a vendor's stream, or to a step for the queue's thread. Only a `call` and a `wait`
/// can be steps, so that the vendor's own waits cover all else.
template <class B, class Api>
class stream {
  using native_stream = typename Api::stream;

 public:
  stream(context<Api>& device, const queue_options& options, queue_progress progress)
      : state_{make_state(device, options, progress, std::nullopt)} {}

  stream(context<Api>& device, const queue_options& options, queue_progress progress, native_stream borrowed)
      : state_{make_state(device, options, progress, borrowed)} {
    state_->order.device_side().expose();
  }

  template <class Command>
  [[nodiscard]] std::uint64_t try_submit(Command& command) {
    if constexpr (Command::kind != command_kind::wait) state_->order.device_side().refuse_if_captured();
    if constexpr (Command::kind != command_kind::copy && Command::kind != command_kind::call) {
      for_each_buffer(command, [this](const auto& argument) {
        if (!state_->room.can_reach(argument))
          state_->device->device().refuse_out_of_reach(to_string(Command::kind), argument.memory()->home());
      });
    }
    if constexpr (grid_command<Command>) {
      return try_launch_grid(command);
    } else if constexpr (runs_functor<Command>) {
      return try_run_functor(command);
    } else if constexpr (Command::kind == command_kind::copy) {
      return try_copy(command);
    } else if constexpr (view_command<Command>) {
      return try_fill_view(command);
    } else if constexpr (Command::kind == command_kind::fill) {
      return try_fill(command);
    } else if constexpr (Command::kind == command_kind::call_native) {
      return try_call_native(command);
    } else if constexpr (Command::kind == command_kind::wait) {
      return try_wait(command);
    } else if constexpr (Command::kind == command_kind::call) {
      return try_submit_step(command);
    } else {
      return try_submit_blank(command);
    }
  }

  /// Work that is issued to it overtakes the commands that are held behind a wait or a call; `call_native` does not.
  [[nodiscard]] native_stream native() const noexcept {
    state_->order.device_side().expose();
    return state_->order.device_side().stream();
  }

  [[nodiscard]] hawser::priority priority() const noexcept { return state_->style.urgency; }

 private:
  struct state {
    state(context<Api>& opened, const queue_options& options, queue_progress reports,
          std::optional<native_stream> borrowed)
        : device{&opened},
          progress{reports},
          style{.is_independent = options.ignores_default_stream,
                .urgency = std::max(options.priority, Api::lowest_priority)},
          room{opened},
          order{opened.device(), borrowed ? *borrowed : owned.emplace(style).native(), options.size, reports} {}

    context<Api>* device;
    queue_progress progress;
    stream_style style;
    workspace<Api> room;
    std::optional<owned_stream<Api>> owned;
    feeder<Api> order;
  };

  [[nodiscard]] static state* make_state(context<Api>& device, const queue_options& options, queue_progress progress,
                                         std::optional<native_stream> borrowed) {
    const device_scope<Api> current = device.enter();
    if (borrowed) {
      if (options.priority != hawser::priority::normal)
        throw_error(errc::invalid_argument, "borrow: a stream keeps the priority that it was made with");
      if (Api::is_per_thread(*borrowed))
        throw_error(errc::invalid_argument,
                    "borrow: the per-thread stream is another one on each thread; make a stream");
      int home = device.native();
      if (!succeeds<Api>(Api::device_of(home, *borrowed)))
        throw_error(errc::invalid_argument, "borrow: the runtime does not know the stream");
      if (home != device.native())
        throw_error(errc::invalid_argument, "borrow: the stream is on GPU ", home, ", not on GPU ", device.native());
    }
    return new state{device, options, progress, borrowed};
  }

  [[nodiscard]] const card& facts() const noexcept { return state_->device->device().facts; }

  /// Whether a command that gives the stream nothing must still wait for the default stream.
  template <class Command>
  [[nodiscard]] bool follows_others() const noexcept {
    return Command::kind != command_kind::wait && !state_->style.is_independent;
  }

  static void load(const void* entry) {
    std::size_t unused = 0;
    check<Api>(Api::load(unused, entry), "launch");
  }

  /// A timed command's kernels are loaded first, or its time would include that.
  template <class Command, class Make>
  std::uint64_t try_issue([[maybe_unused]] const Command& command, Make make, handling how = {}) {
    if constexpr (timed_command<Command>) how.watch = &command.watch;
    if constexpr (timed_command<Command> && requires { make().for_each_entry(&load); }) {
      const auto make_and_load = [&] {
        const device_scope<Api> current{state_->device->native()};
        auto issuer = make();
        issuer.for_each_entry(&load);
        return issuer;
      };
      return state_->order.try_issue(make_and_load, how);
    } else {
      return state_->order.try_issue(make, how);
    }
  }

  template <class Command>
  std::uint64_t try_submit_step(Command& command) {
    return state_->order.try_submit_step([&command] { return make_host_step(command); }, follows_others<Command>());
  }

  template <class Command>
  std::uint64_t try_submit_blank(const Command& command) {
    return try_issue(command, [] { return [](native_stream /*target*/) {}; },
                     {.uses_device = false,
                      .follows_others = follows_others<Command>(),
                      .has_followers = Command::kind == command_kind::signal});
  }

  template <class Command>
  std::uint64_t try_launch_grid(Command& command) {
    check_grid(command.grid, facts());
    if (command.grid.shared_bytes() != 0) {
      const device_scope<Api> current{state_->device->native()};
      allow_shared<Api>(reinterpret_cast<const void*>(command.kernel), command.grid.shared_bytes(), facts());
    }
    if (command.grid.empty()) return try_submit_blank(command);
    return try_issue(command,
                     [&command] { return bind_grid<Api, B>(command.kernel, command.grid, command.arguments); });
  }

  template <class Command>
  [[nodiscard]] auto make_launch(Command& command) {
    const auto scratch = [this] { return state_->room.scratch(); };
    planned_launch<Api, decltype(plan_of<B>(command, facts(), scratch))> made{plan_of<B>(command, facts(), scratch)};
    if constexpr (tile_command<Command>) {
      if (made.plan.shared_bytes > shared_without_asking) {
        const device_scope<Api> current{state_->device->native()};
        made.for_each_entry([&](const void* entry) { allow_shared<Api>(entry, made.plan.shared_bytes, facts()); });
      }
    }
    return made;
  }

  template <class Command>
  std::uint64_t try_run_functor(Command& command) {
    check_limits(command, facts());
    if (is_blank(command)) return try_submit_blank(command);
    return try_issue(command, [&] { return this->make_launch(command); });
  }

  /// The runtimes know pinned memory by the CPU's pointer.
  template <class Command>
  std::uint64_t try_copy(Command& command) {
    if (command.to.size_bytes() == 0) return try_submit_blank(command);
    auto* const to = reinterpret_cast<std::byte*>(command.to.template pointer_for<cpu_view>());
    const auto* const from = reinterpret_cast<const std::byte*>(command.from.template pointer_for<cpu_view>());
    std::byte* const stage = state_->room.stage_between(command.from, command.to);
    return try_issue(command, [&] {
      if constexpr (view_command<Command>) {
        return staged_view_copy<Api>{to, from, {command.to_layout(), command.from_layout()}, stage};
      } else {
        return staged_copy<Api>{to, from, command.to.size_bytes(), stage};
      }
    });
  }

  template <class Command>
  std::uint64_t try_fill_view(Command& command) {
    if (command.to.size() == 0) return try_submit_blank(command);
    const view_fill<Api, typename Command::value_type> fill{
        reinterpret_cast<std::byte*>(command.to.template pointer_for<cpu_view>()),
        {command.to.layout(), command.to.layout().packed()},
        state_->room.stage(),
        command.value};
    return try_issue(command, [&fill] { return fill; });
  }

  /// The result is the same with a kernel and without, so a program may have files of both kinds.
  template <class Command>
  std::uint64_t try_fill(Command& command) {
    using value = typename Command::value_type;
    const std::size_t count = command.to.size();
    if (count == 0) return try_submit_blank(command);
    runtime_fill<Api, value> fill{command.to.template pointer_for<cpu_view>(), count, command.value,
                                  host_kind<typename decltype(command.to)::kind_type, Api>};
    if constexpr (has_device_compiler && sizeof(value) > 4 && sizeof(value) <= 2048) {
      using kernel = fill_kernel<sizeof(value), alignof(value)>;
      using element = typename kernel::element;
      const kernel each{reinterpret_cast<element*>(command.to.template pointer_for<B>()),
                        std::bit_cast<element>(command.value)};
      using issuer = planned_launch<Api, range_plan<1, indexed_body<1, kernel>>>;
      if (!fill.takes_one_call())
        return try_issue(command, [&] { return issuer{plan_range(each, std::array{count}, facts())}; });
    }
    if (fill.needs_stage()) fill.set_stage(state_->room.stage());
    return try_issue(command, [&fill] { return fill; });
  }

  /// The user's function runs on whichever thread issues it, which meanwhile counts as the queue's own.
  template <class Function>
  struct native_call {  // NOLINT(cppcoreguidelines-pro-type-member-init): it has no default constructor
    void operator()(native_stream target) {
      progress.enter();
      const at_exit leave{[this] { progress.leave(); }};
      issue(Function{std::move(function)}, target);
    }

    /// An error that the thread had left unread is not the function's, and stays for the program.
    static void issue(Function once, native_stream target) {
      const typename Api::status unread = Api::peek_error();
      typename Api::status status = Api::success;
      if constexpr (std::same_as<std::remove_cvref_t<decltype(once(target))>, typename Api::status>) {
        status = once(target);
      } else {
        static_cast<void>(once(target));
      }
      const typename Api::status left = Api::peek_error();
      if (status == Api::success && left != unread && left != Api::not_ready) status = left;
      check<Api>(status, "call_native");
    }

    Function function;
    queue_progress progress;
  };

  template <class Command>
  std::uint64_t try_call_native(Command& command) {
    using issuer = native_call<decltype(command.template bind<B>())>;
    return try_issue(command, [&] { return issuer{command.template bind<B>(), state_->progress}; });
  }

  template <class Command>
  std::uint64_t try_wait(Command& command) {
    const timeline_view on = command.target.timeline();
    if (on && on.error(command.target.value())) return try_submit_step(command);  // as one from before a reset may have
    if (on == state_->progress.timeline() || is_reached(command.target)) return try_submit_blank(command);
    state_->order.device_side().refuse_if_captured();
    if constexpr (!timed_command<Command>) {
      if (const std::optional<std::uint64_t> ticket = state_->order.try_wait_on_device(command.target)) return *ticket;
    }
    return try_submit_step(command);
  }

  std::unique_ptr<state, delete_unless_inherited<runtime<Api>>> state_;
};

}  // namespace hawser::detail::gpu

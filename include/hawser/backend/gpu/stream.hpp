#pragma once

#include <algorithm>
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
#include <hawser/backend/gpu/handles.hpp>
#include <hawser/backend/gpu/lowering.hpp>
#include <hawser/backend/gpu/recording.hpp>
#include <hawser/base/detail/at_exit.hpp>
#include <hawser/queue/command.hpp>
#include <hawser/queue/concepts.hpp>

namespace hawser::detail::gpu {

/// Lowers each command to calls on a vendor's stream, or to a step for the queue's thread. Only a `call`, a `wait` and
/// a replay that is not native can be steps, so that the vendor's own waits cover all else.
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
    if constexpr (Command::kind == command_kind::call_native) {
      return try_call_native(command);
    } else if constexpr (Command::kind == command_kind::replay) {
      return try_replay(command);
    } else if constexpr (Command::kind == command_kind::wait) {
      return try_wait(command);
    } else if constexpr (Command::kind == command_kind::call) {
      return try_submit_step(command);
    } else if constexpr (Command::kind == command_kind::signal || Command::kind == command_kind::marker) {
      return try_submit_blank(command);
    } else {
      return state_->commands.lower(
          command, [&](auto make) { return this->try_issue(command, make); },
          [&] { return this->try_submit_blank(command); });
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
          commands{opened},
          order{opened.device(), borrowed ? *borrowed : owned.emplace(style).native(), options.size, reports} {}

    context<Api>* device;
    queue_progress progress;
    stream_style style;
    lowering<B, Api> commands;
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
  std::uint64_t try_replay(Command& command) {
    const recording<B, Api>* const graph = &command.recording();
    graph->refuse_other_device(state_->device->native());
    if (graph->is_native() && command.watches.empty())
      return try_issue(command, [graph] { return [graph](native_stream target) { graph->launch(target); }; });
    const native_stream target = state_->order.device_side().stream();
    const auto make = [&] { return [graph, target, run = command.bind()] { graph->run_in_turn(target, run); }; };
    return state_->order.try_submit_step([&] { return make_step(command, make); }, follows_others<Command>());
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
    state_->commands.refuse_out_of_reach(command);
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

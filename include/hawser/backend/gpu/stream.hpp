#pragma once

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
#include <hawser/backend/gpu/launch.hpp>
#include <hawser/backend/gpu/reduce.hpp>
#include <hawser/backend/gpu/staging.hpp>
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
        if (!this->can_reach(argument))
          state_->device->device().refuse_out_of_reach(to_string(Command::kind), argument.memory()->home());
      });
    }
    if constexpr (grid_command<Command>) {
      return try_launch_grid(command);
    } else if constexpr (Command::kind == command_kind::launch) {
      return try_launch(command);
    } else if constexpr (Command::kind == command_kind::reduce) {
      return try_reduce(command);
    } else if constexpr (Command::kind == command_kind::copy) {
      return try_copy(command);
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

 private:
  struct state {
    state(context<Api>& opened, const queue_options& options, queue_progress reports,
          std::optional<native_stream> borrowed)
        : device{&opened},
          progress{reports},
          style{options.ignores_default_stream ? stream_style::independent : stream_style::usual},
          order{opened.device(), borrowed ? *borrowed : owned.emplace(style).native(), options.size, reports} {}

    context<Api>* device;
    queue_progress progress;
    stream_style style;
    // The stream runs one command at a time, so all share these. Each is made when it is first needed.
    std::unique_ptr<memory<Api>> scratch;
    std::unique_ptr<memory<Api>> stage;
    std::unique_ptr<memory<Api>> pinned_stage;
    std::optional<owned_stream<Api>> owned;
    feeder<Api> order;
  };

  [[nodiscard]] static state* make_state(context<Api>& device, const queue_options& options, queue_progress progress,
                                         std::optional<native_stream> borrowed) {
    const device_scope<Api> current = device.enter();
    if (borrowed) {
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

  template <class Argument>
  [[nodiscard]] bool can_reach([[maybe_unused]] const Argument& argument) const noexcept {
    if constexpr (cpu_visible<typename Argument::kind_type>) {
      return true;
    } else {
      return argument.memory() == nullptr || state_->device->device().try_to_reach(argument.memory()->home());
    }
  }

  /// Whether a command that gives the stream nothing must still wait for the default stream.
  template <class Command>
  [[nodiscard]] bool follows_others() const noexcept {
    return Command::kind != command_kind::wait && state_->style == stream_style::usual;
  }

  /// A timed command's kernels are loaded first, or its time would include that.
  template <class Command, class Make>
  std::uint64_t try_issue([[maybe_unused]] const Command& command, Make make, handling how = {}) {
    if constexpr (timed_command<Command>) how.watch = &command.watch;
    if constexpr (timed_command<Command> && requires { make().entries(); }) {
      const auto make_and_load = [&] {
        const device_scope<Api> current{state_->device->native()};
        auto issuer = make();
        for (std::size_t unused = 0; const void* const entry : issuer.entries())
          check<Api>(Api::load(unused, entry), "launch");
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
    check_grid<Api>(command.grid, facts());
    if (command.grid.shared_bytes() != 0) {
      const device_scope<Api> current{state_->device->native()};
      allow_shared<Api>(reinterpret_cast<const void*>(command.kernel), command.grid.shared_bytes(), facts());
    }
    if (command.grid.empty()) return try_submit_blank(command);
    return try_issue(command,
                     [&command] { return bind_grid<Api, B>(command.kernel, command.grid, command.arguments); });
  }

  template <class Command>
  std::uint64_t try_launch(Command& command) {
    using issuer = functor_launch<Api, decltype(command.range)::rank, decltype(command.template bind<B>())>;
    if (command.range.size() == 0) return try_submit_blank(command);
    return try_issue(command,
                     [&] { return issuer{{command.template bind<B>(), {}}, command.range.extents(), &facts()}; });
  }

  template <class Command>
  std::uint64_t try_reduce(Command& command) {
    using value = typename Command::value_type;
    constexpr std::size_t rank = decltype(command.range)::rank;
    using terms = range_terms<rank, decltype(command.template bind<B>())>;
    using issuer = reduce_launch<Api, value, decltype(command.op), terms>;
    const std::size_t count = command.range.size();
    value* const partial =
        count > issuer::first_pass::tile_size ? set_aside<value>(state_->scratch, scratch_size) : nullptr;
    return try_issue(command, [&] {
      const auto& extents = command.range.extents();
      return issuer{{terms{command.template bind<B>(), extents[0], extents[rank == 3 ? 1 : 0]}, std::move(command.op),
                     command.init, command.result.template pointer_for<B>(), count},
                    partial,
                    &facts()};
    });
  }

  template <class T, class Kind = device_local_t>
  [[nodiscard]] T* set_aside(std::unique_ptr<memory<Api>>& block, std::size_t size) {
    if (!block) block.reset(new memory<Api>{state_->device->allocate({.size_bytes = size, .alignment = 2048}, Kind{})});
    return pointer_at<T>(block->device_address());
  }

  [[nodiscard]] std::byte* stage() { return set_aside<std::byte>(state_->stage, stage_size); }

  /// Null if the runtime can do the copy directly without blocking.
  template <class From, class To>
  [[nodiscard]] std::byte* stage_between(const From& from, const To& to) {
    if constexpr (host_kind<typename From::kind_type, Api> && host_kind<typename To::kind_type, Api>) {
      return stage();
    } else if constexpr (cpu_visible<typename From::kind_type> || cpu_visible<typename To::kind_type>) {
      return nullptr;
    } else {
      return can_reach(from) && can_reach(to) ? nullptr
                                              : set_aside<std::byte, cached_t>(state_->pinned_stage, stage_size);
    }
  }

  /// The runtimes know pinned memory by the CPU's pointer.
  template <class Command>
  std::uint64_t try_copy(Command& command) {
    if (command.to.size_bytes() == 0) return try_submit_blank(command);
    const staged_copy<Api> copy{
        .to = reinterpret_cast<std::byte*>(command.to.template pointer_for<cpu_view>()),
        .from = reinterpret_cast<const std::byte*>(command.from.template pointer_for<cpu_view>()),
        .size = command.to.size_bytes(),
        .stage = stage_between(command.from, command.to)};
    return try_issue(command, [&copy] { return copy; });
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
      if (!fill.takes_one_call())
        return try_issue(command, [&] { return functor_launch<Api, 1, kernel>{{each, {}}, {count}, &facts()}; });
    }
    if (fill.needs_stage()) fill.set_stage(stage());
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

#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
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
#include <hawser/queue/command.hpp>
#include <hawser/queue/concepts.hpp>

namespace hawser::detail::gpu {

/// Lowers each command to calls on a vendor's stream, or to a step for the queue's thread.
///
/// Copies and fills within pinned memory are steps, because the runtimes do those on the calling thread, after waiting
/// for the stream.
template <class B, class Api>
class stream {
  using native_stream = typename Api::stream;

 public:
  stream(context<Api>& device, const queue_options& options, queue_progress progress)
      : state_{make_state(device, options.size, progress, std::nullopt)} {}

  stream(context<Api>& device, const queue_options& options, queue_progress progress, native_stream borrowed)
      : state_{make_state(device, options.size, progress, borrowed)} {
    state_->order.device_side().expose();
  }

  template <class Command>
  [[nodiscard]] std::uint64_t try_submit(Command& command) {
    if constexpr (Command::kind != command_kind::copy && Command::kind != command_kind::call) {
      for_each_buffer(command, [this](const auto& argument) { this->reach(to_string(Command::kind), argument); });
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
      return state_->order.try_submit_step([&command] { return make_host_step(command); });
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
    state(context<Api>& opened, std::size_t size, queue_progress reports, std::optional<native_stream> borrowed)
        : device{&opened},
          progress{reports},
          order{opened.device(), borrowed ? *borrowed : owned.emplace(priority::usual).native(), size, reports} {}

    context<Api>* device;
    queue_progress progress;
    std::unique_ptr<memory<Api>> scratch;
    std::optional<owned_stream<Api>> owned;
    feeder<Api> order;
  };

  [[nodiscard]] static state* make_state(context<Api>& device, std::size_t size, queue_progress progress,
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
    return new state{device, size, progress, borrowed};
  }

  [[nodiscard]] const card& facts() const noexcept { return state_->device->device().facts; }

  template <class Argument>
  void reach(std::string_view call, const Argument& argument) const {
    if constexpr (!cpu_visible<typename Argument::kind_type>) {
      if (const auto* const source = argument.memory()) state_->device->device().reach(call, source->home());
    }
  }

  template <class Command, class Make>
  std::uint64_t try_issue([[maybe_unused]] const Command& command, Make make, handling how = {}) {
    if constexpr (timed_command<Command>) how.watch = &command.watch;
    return state_->order.try_issue(make, how);
  }

  template <class Command, class Function>
  std::uint64_t try_run_on_host(const Command& command, Function function) {
    return state_->order.try_submit_step([&] { return make_step(command, [&function] { return function; }); });
  }

  template <class Command>
  std::uint64_t try_submit_blank(const Command& command) {
    return try_issue(command, [] { return [](native_stream /*target*/) {}; },
                     {.uses_device = false, .has_followers = Command::kind == command_kind::signal});
  }

  template <class Command>
  std::uint64_t try_launch_grid(Command& command) {
    check_grid<Api>(command.grid, facts());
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
    value* const partial = count > issuer::first_pass::tile_size ? pointer_at<value>(scratch()) : nullptr;
    return try_issue(command, [&] {
      const auto& extents = command.range.extents();
      return issuer{{terms{command.template bind<B>(), extents[0], extents[rank == 3 ? 1 : 0]}, std::move(command.op),
                     command.init, command.result.template pointer_for<B>(), count},
                    partial,
                    &facts()};
    });
  }

  /// The stream runs one reduction at a time, so all share it.
  [[nodiscard]] std::uint64_t scratch() {
    if (!state_->scratch) {
      const memory_request request{.size_bytes = scratch_size, .alignment = 2048};
      state_->scratch.reset(new memory<Api>{state_->device->allocate(request, device_local)});
    }
    return state_->scratch->device_address();
  }

  /// The runtimes know pinned memory by the CPU's pointer.
  template <class Command>
  std::uint64_t try_copy(Command& command) {
    const void* const from = command.from.template pointer_for<cpu_view>();
    void* const to = command.to.template pointer_for<cpu_view>();
    const std::size_t size = command.to.size_bytes();
    if (size == 0) return try_submit_blank(command);
    if constexpr (pinned_kind<typename decltype(command.from)::kind_type> &&
                  pinned_kind<typename decltype(command.to)::kind_type>) {
      return try_run_on_host(command, [to, from, size] { std::memcpy(to, from, size); });
    } else {
      const auto copy = [to, from, size](native_stream target) {
        check<Api>(Api::copy(to, from, size, target), "copy");
      };
      return try_issue(command, [&copy] { return copy; });
    }
  }

  template <class Command>
  std::uint64_t try_fill(Command& command) {
    using value = typename Command::value_type;
    value* const to = command.to.template pointer_for<cpu_view>();
    const std::size_t count = command.to.size();
    if (count == 0) return try_submit_blank(command);
    if constexpr (pinned_kind<typename decltype(command.to)::kind_type>) {
      return try_run_on_host(command,
                             [to, count, pattern = command.value] { std::uninitialized_fill_n(to, count, pattern); });
    } else {
      const device_fill<Api, value> fill{to, count, command.value};
      if (!fill.reads_host()) return try_issue(command, [&fill] { return fill; });
      return try_run_on_host(command, [fill, target = state_->order.device_side().stream()] {
        run_then([&] { fill(target); }, [target] { check<Api>(Api::synchronize(target), "fill"); });
      });
    }
  }

  /// Calls `afterwards` even if `work` throws.
  template <class Work, class Afterwards>
  static void run_then(Work work, Afterwards afterwards) {
    try {
      work();
    } catch (...) {
      afterwards();
      throw;
    }
    afterwards();
  }

  /// The user's function runs on whichever thread issues it, which meanwhile counts as the queue's own.
  template <class Function>
  struct native_call {  // NOLINT(cppcoreguidelines-pro-type-member-init): it has no default constructor
    void operator()(native_stream target) {
      progress.enter();
      run_then([&] { issue(Function{std::move(function)}, target); }, [this] { progress.leave(); });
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
    if (on && on.error(command.target.value()))  // as a point from before a reset may have
      return state_->order.try_submit_step([&command] { return make_host_step(command); });
    if (on == state_->progress.timeline() || is_reached(command.target)) return try_submit_blank(command);
    if constexpr (!timed_command<Command>) {
      if (const std::optional<std::uint64_t> ticket = state_->order.try_wait_on_device(command.target)) return *ticket;
    }
    return state_->order.try_submit_step([&command] { return make_host_step(command); });
  }

  std::unique_ptr<state, delete_unless_inherited<runtime<Api>>> state_;
};

}  // namespace hawser::detail::gpu

#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>

#include <hawser/backend/gpu/api.hpp>
#include <hawser/backend/gpu/context.hpp>
#include <hawser/backend/gpu/fill.hpp>
#include <hawser/backend/gpu/grid_launch.hpp>
#include <hawser/backend/gpu/plan.hpp>
#include <hawser/backend/gpu/planned_launch.hpp>
#include <hawser/backend/gpu/staging.hpp>
#include <hawser/backend/gpu/workspace.hpp>
#include <hawser/queue/command.hpp>
#include <hawser/queue/concepts.hpp>

namespace hawser::detail::gpu {

/// Turns launches, reductions, copies and fills into *issuers*: functions of a stream that make the vendor's calls. A
/// queue has one, and so has a graph. For one thread at a time.
template <class B, class Api>
class lowering {
 public:
  explicit lowering(context<Api>& device) noexcept : device_{&device}, room_{device} {}

  /// Returns `issue(make)`, where `make()` returns the issuer, or else `skip()` if the command has nothing to do.
  template <class Command, class Issue, class Skip>
  std::uint64_t lower(Command& command, const Issue& issue, const Skip& skip) {
    if constexpr (Command::kind != command_kind::copy) refuse_out_of_reach(command);
    if constexpr (grid_command<Command>) {
      prepare_grid(command);
      if (command.grid.empty()) return skip();
      return issue([&command] { return bind_grid<Api, B>(command.kernel, command.grid, command.arguments); });
    } else if constexpr (runs_functor<Command>) {
      check_limits(command, facts());
      if (is_blank(command)) return skip();
      return issue([&] { return this->make_launch(command); });
    } else {
      if (command.to.size() == 0) return skip();
      if constexpr (Command::kind == command_kind::copy) {
        return lower_copy(command, issue);
      } else if constexpr (view_command<Command>) {
        return lower_view_fill(command, issue);
      } else {
        return lower_fill(command, issue);
      }
    }
  }

  template <class Command>
  void refuse_out_of_reach(const Command& command) const {
    for_each_buffer(command, [this](const auto& argument) {
      if (!room_.can_reach(argument))
        device_->device().refuse_out_of_reach(to_string(Command::kind), room_.home_of(argument));
    });
  }

  template <class Argument>
  [[nodiscard]] bool is_on_other_gpu(const Argument& argument) const noexcept {
    return room_.is_other_gpu(room_.home_of(argument));
  }

 private:
  [[nodiscard]] const card& facts() const noexcept { return device_->device().facts; }

  template <class Command>
  void prepare_grid(const Command& command) const {
    check_grid(command.grid, facts());
    if (command.grid.shared_bytes() == 0) return;
    const device_scope<Api> current{device_->native()};
    allow_shared<Api>(reinterpret_cast<const void*>(command.kernel), command.grid.shared_bytes(), facts());
  }

  template <class Command>
  [[nodiscard]] auto make_launch(Command& command) {
    const auto scratch = [this] { return room_.scratch(); };
    planned_launch<Api, decltype(plan_of<B>(command, facts(), scratch))> made{plan_of<B>(command, facts(), scratch)};
    if constexpr (tile_command<Command>) {
      if (made.plan.shared_bytes > shared_without_asking) {
        const device_scope<Api> current{device_->native()};
        made.for_each_entry([&](const void* entry) { allow_shared<Api>(entry, made.plan.shared_bytes, facts()); });
      }
    }
    return made;
  }

  /// The runtimes know pinned memory by the CPU's pointer.
  template <class Command, class Issue>
  std::uint64_t lower_copy(Command& command, const Issue& issue) {
    auto* const to = reinterpret_cast<std::byte*>(command.to.template pointer_for<cpu_view>());
    const auto* const from = reinterpret_cast<const std::byte*>(command.from.template pointer_for<cpu_view>());
    const route<Api> way = room_.route_between(command.from, command.to);
    return issue([&] {
      if constexpr (view_command<Command>) {
        return staged_view_copy<Api>{to, from, {command.to_layout(), command.from_layout()}, way};
      } else {
        return staged_copy<Api>{to, from, command.to.size_bytes(), way};
      }
    });
  }

  template <class Command, class Issue>
  std::uint64_t lower_view_fill(Command& command, const Issue& issue) {
    const view_fill<Api, typename Command::value_type> fill{
        reinterpret_cast<std::byte*>(command.to.template pointer_for<cpu_view>()),
        {command.to.layout(), command.to.layout().packed()},
        room_.stage(),
        command.value};
    return issue([&fill] { return fill; });
  }

  /// The result is the same with a kernel and without, so a program may have files of both kinds.
  template <class Command, class Issue>
  std::uint64_t lower_fill(Command& command, const Issue& issue) {
    using value = typename Command::value_type;
    const std::size_t count = command.to.size();
    const bool is_remote = host_kind<typename decltype(command.to)::kind_type, Api> || is_on_other_gpu(command.to);
    runtime_fill<Api, value> fill{command.to.template pointer_for<cpu_view>(), count, command.value, is_remote};
    if constexpr (has_device_compiler && sizeof(value) > 4 && sizeof(value) <= 2048) {
      using kernel = fill_kernel<sizeof(value), alignof(value)>;
      using element = typename kernel::element;
      const kernel each{reinterpret_cast<element*>(command.to.template pointer_for<B>()),
                        std::bit_cast<element>(command.value)};
      using issuer = planned_launch<Api, range_plan<1, indexed_body<1, kernel>>>;
      if (!fill.takes_one_call()) return issue([&] { return issuer{plan_range(each, std::array{count}, facts())}; });
    }
    if (fill.needs_stage()) fill.set_stage(room_.stage());
    return issue([&fill] { return fill; });
  }

  context<Api>* device_;
  workspace<Api> room_;
};

}  // namespace hawser::detail::gpu

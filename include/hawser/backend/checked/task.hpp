#pragma once

#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <span>
#include <tuple>
#include <type_traits>
#include <utility>

#include <hawser/backend/checked/command_checks.hpp>
#include <hawser/backend/checked/item_checks.hpp>
#include <hawser/backend/checked/kernel_copies.hpp>
#include <hawser/backend/checked/queue_record.hpp>
#include <hawser/backend/checked/world.hpp>
#include <hawser/backend/host/task.hpp>
#include <hawser/queue/command.hpp>
#include <hawser/queue/command_syncs.hpp>
#include <hawser/queue/concepts.hpp>

namespace hawser::detail::checked {

/// What the checks keep for one queue.
struct queue_checks {
  queue_record record;
  kernel_copies copies;
  item_checks items;
};

/// The host's task for a command, inside its checks.
///
/// A `call` is the CPU's access, with the syncs that a host queue would make. Other commands are the device's.
template <class B, class Command>
class task {
 public:
  task(Command& command, std::uint64_t ticket, queue_checks& queue) : task{command, step_of(command, ticket), queue} {}

  void operator()(host::team& threads) {
    checks_.run([&] {
      if constexpr (runs_functor<Command>) {
        checks_.run_kernel(operands_, [&] {
          point_to_copies(bare());
          if constexpr (Command::kind == command_kind::reduce) {
            inner_(threads);
          } else if constexpr (timed_command<Command>) {
            inner_.watch.time([this] { run_items(bare()); });
          } else {
            run_items(bare());
          }
        });
      } else if constexpr (Command::kind == command_kind::copy || Command::kind == command_kind::fill) {
        const auto locked = world::lock();
        command_checks::judge(operands_);
        inner_(threads);
      } else {
        inner_(threads);
      }
    });
  }

  friend const point* dependency_of(const task& self) noexcept { return host::dependency_of(self.inner_); }

 private:
  static constexpr bool on_cpu = Command::kind == command_kind::call;

  using viewer = std::conditional_t<on_cpu, cpu_view, B>;
  using operand_list = std::array<operand, std::tuple_size_v<decltype(std::declval<Command&>().accesses())>>;

  task(Command& command, const order_step& step, queue_checks& queue)
      : ordered_by_{point_of(command)},
        checks_{queue.record, queue.copies, command_syncs::of<viewer>(command)},
        items_{&queue.items},
        from_{detail::name_of(Command::kind), command.where()},
        operands_{operands_of(command)},
        inner_{host::make_task<viewer>(command)} {
    checks_.enlist(step);
  }

  static point point_of([[maybe_unused]] const Command& command) {
    if constexpr (Command::kind == command_kind::wait) {
      return command.target;
    } else if constexpr (Command::kind == command_kind::signal) {
      return command.target.at(command.value);
    } else {
      return {};
    }
  }

  static order_step step_of(const Command& command, std::uint64_t ticket) noexcept {
    order_step step{.ticket = ticket, .waits = Command::kind == command_kind::wait, .where = command.where()};
    if constexpr (Command::kind == command_kind::wait) {
      step.timeline = command.target.timeline();
      step.value = command.target.value();
    } else if constexpr (Command::kind == command_kind::signal) {
      step.timeline = command.target.at(0).timeline();
      step.value = command.value;
    }
    return step;
  }

  static operand_list operands_of(const Command& command) noexcept {
    operand_list all{};
    operand* next = all.data();
    for_each_buffer(command, [&next]<class Argument>(const Argument& argument) {
      *next = {.range = argument.access().range,
               .rows = argument.layout(),
               .element = runs_functor<Command> ? sizeof(typename Argument::value_type) : 0,
               .mode = argument.mode,
               .from = {detail::name_of(Command::kind), argument.access().where}};
      if constexpr (std::derived_from<typename Argument::backend_type, B>) {
        if (const auto* const source = argument.memory()) next->memory = &source->record();
      }
      ++next;
    });
    if constexpr (Command::kind == command_kind::reduce) {
      all.front().range.size = sizeof(typename Command::value_type);
      all.front().rows = {};
      all.front().element = 0;
      all.front().mode = access_mode::write;
    }
    return all;
  }

  auto& bare() noexcept {
    if constexpr (timed_command<Command>) {
      return inner_.task;
    } else {
      return inner_;
    }
  }

  template <class Bare>
  void run_items(const Bare& work) {
    if constexpr (tile_command<Command>) {
      host::local_memory memory;  // NOLINT(*-member-init): it is set for each tile
      const auto space = work.space();
      const auto run = [&](std::size_t number, kernel_observer* observer) {
        space.for_each_row(number, number + 1, [&](std::size_t x, std::size_t /*last*/, auto... yz) {
          run_tile(work.kernel, work.tile_at({x, yz...}, observer), memory.bytes.data());
        });
      };
      items_->run_tiles(operands_, from_, space.size(), std::span{memory.bytes}.first(work.local_bytes), run);
    } else {
      items_->run_range(operands_, from_, work.space.size(),
                        [&work](std::size_t begin, std::size_t end) { work.run_part(begin, end); });
    }
  }

  template <class T>
  static void move_to(T*& pointer, std::byte* copy) noexcept {
    pointer = reinterpret_cast<T*>(copy);
  }

  template <class T, std::size_t Rank>
  static void move_to(strided<T, Rank>& view, std::byte* copy) noexcept {
    view_shape<Rank> shape;
    for (std::size_t axis = 0; axis < Rank; ++axis) {
      shape.extents[axis] = view.extent(axis);
      shape.strides[axis] = view.stride(axis);
    }
    view = shape.at(reinterpret_cast<T*>(copy));
  }

  /// It also checks the arguments that are pointers of the program's own.
  template <class Bare>
  void point_to_copies(Bare& work) const {
    using arguments = decltype(Command::arguments);
    const operand* next = operands_.data();
    const auto redirect = [&next](auto& value) {
      if (next->memory != nullptr) move_to(value, next->pointer);
      ++next;
    };
    const auto redirect_argument = [&]<std::size_t Index>(std::integral_constant<std::size_t, Index> /*index*/) {
      using argument = std::tuple_element_t<Index, arguments>;
      [[maybe_unused]] auto& value = static_cast<bound_value<Index, lowered<argument>>&>(work.kernel).value;
      if constexpr (is_buffer_argument<argument>) {
        redirect(value);
      } else if constexpr (std::is_pointer_v<argument> && std::convertible_to<argument, const void*>) {
        const auto locked = world::lock();
        items_->check_pointer(value, Index + 1, from_);
      }
    };
    if constexpr (Command::kind == command_kind::reduce) redirect(work.result);
    [&]<std::size_t... Index>(std::index_sequence<Index...> /*indices*/) {
      (redirect_argument(std::integral_constant<std::size_t, Index>{}), ...);
    }(std::make_index_sequence<std::tuple_size_v<arguments>>{});
  }

  point ordered_by_;       ///< Keeps the timeline of its step until the checks have retired that.
  command_checks checks_;  ///< First, so that the function is destroyed as part of the command.
  item_checks* items_;
  call_site from_;
  operand_list operands_;
  decltype(host::make_task<viewer>(std::declval<Command&>())) inner_;
};

}  // namespace hawser::detail::checked

#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <tuple>
#include <type_traits>

#include <hawser/aql/packet.hpp>
#include <hawser/backend/gpu/plan.hpp>
#include <hawser/backend/hsa/code_object.hpp>
#include <hawser/backend/hsa/dispatch.hpp>
#include <hawser/backend/hsa/functor_kernel.hpp>
#include <hawser/backend/hsa/kernarg_arena.hpp>
#include <hawser/queue/command.hpp>

namespace hawser::detail::hsa {

/// Turns launches and reductions into dispatch packets and their arguments. A queue has one, and so has a graph. For
/// one thread at a time.
template <class B>
class launch_writer {
 public:
  launch_writer(const gpu& home, std::optional<queue_progress> progress) noexcept
      : home_{&home}, arguments_{home, progress} {}

  template <class Command>
  void refuse_out_of_reach(const Command& command) const {
    for_each_buffer(command, [this](const auto& argument) {
      const auto* const source = argument.memory();
      if (source == nullptr || source->start().home == home_ || source->start().reach[home_->ordinal]) [[likely]]
        return;
      throw_error(errc::invalid_argument, "launch: GPU ", home_->ordinal, " cannot reach a buffer of GPU ",
                  source->start().home->ordinal, "; copy it over first");
    });
  }

  /// Returns `use(kernel, values...)` for a launch on a grid, after checking it.
  template <class Command, class Use>
  // NOLINTNEXTLINE(modernize-use-nodiscard): the function may return nothing
  decltype(auto) with_checked_launch(const Command& command, const Use& use) const {
    const auto check = [&]<class... Values>(const Values&... values) -> decltype(auto) {
      check_launch<Values...>(*command.kernel->state_, *home_, command.grid);
      return use(command.kernel->state_, values...);
    };
    return std::apply([&](const auto&... each) -> decltype(auto) { return check(value_of(each)...); },
                      command.arguments);
  }

  /// For a command that is within the limits, and not blank. The parts are trivially copyable, so it stays as it was.
  template <class Command>
  [[nodiscard]] auto plan_of(Command& command) {
    return detail::gpu::plan_of<B>(command, home_->limits, [this] { return scratch(); });
  }

  /// A kernel of the plan's that calls the host, and so must run through HIP; null if there is none.
  template <class Plan>
  [[nodiscard]] const functor_kernel* host_caller_in(const Plan& plan) const {
    const functor_kernel* found = nullptr;
    plan.for_each_body([&]<class Body>(std::type_identity<Body> /*body*/) {
      if (const functor_kernel& kernel = kernels_of<Body>::on(*home_); kernel.layout.calls_the_host) found = &kernel;
    });
    return found;
  }

  /// Writes the arguments and the packet's body, and returns its head.
  template <class... Values>
  std::uint32_t write_launch(std::uint64_t ticket, aql::packet& slot, const loaded_kernel& kernel, const grid& shape,
                             const Values&... values) {
    std::byte* const block = arguments_.take(kernel.layout.block_size, kernel.layout.alignment, ticket);
    write_arguments(block, kernel.layout, shape, queue, values...);
    return write_dispatch(slot, kernel, shape, block);
  }

  /// As `write_launch`, for one of a plan's grids.
  template <class Body>
  std::uint32_t write_grid(std::uint64_t ticket, aql::packet& slot, const Body& body, const grid::sizes& blocks,
                           const grid::sizes& threads, std::uint32_t shared_bytes) {
    const grid shape{{blocks[0], blocks[1], blocks[2]}, {threads[0], threads[1], threads[2]}, shared_bytes};
    return write_launch(ticket, slot, kernels_of<Body>::on(*home_), shape, body);
  }

  /// For the kernels' hidden argument, which only GPUs before gfx9 read. A graph has none.
  const hsa_queue_t* queue = nullptr;

 private:
  template <class T>
  static decltype(auto) value_of(const T& argument) {
    if constexpr (is_buffer_argument<T>) {
      return argument.template value_for<B>();
    } else {
      return argument;
    }
  }

  [[gnu::noinline]] std::uint64_t scratch() {
    if (scratch_.size == 0) scratch_ = allocate_region(*home_, home_->vram, {.size_bytes = detail::gpu::scratch_size});
    return scratch_.start.address;
  }

  const gpu* home_;
  kernarg_arena arguments_;
  region scratch_;  ///< For the partial results of reductions. Empty until one needs it.
};

}  // namespace hawser::detail::hsa

#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <memory>
#include <new>
#include <optional>
#include <span>

#include <hawser/aql/detail/packet_ring.hpp>
#include <hawser/aql/packet.hpp>
#include <hawser/backend/host/context.hpp>
#include <hawser/backend/host/processor.hpp>
#include <hawser/backend/host/task.hpp>
#include <hawser/base/detail/address.hpp>
#include <hawser/base/detail/cpu.hpp>
#include <hawser/queue/command_syncs.hpp>
#include <hawser/queue/concepts.hpp>

namespace hawser::detail::host {

/// Lowers commands to AQL agent-dispatch packets.
///
/// A packet's return address is the function that runs its task, and its four argument words are the task itself, so a
/// small command crosses to the worker in one cache line. A larger task goes in its slot's annex, and only one that is
/// larger still goes on the heap; the first argument word then points to it. The reserved word owns the command's
/// `brackets`.
template <class B>
class stream {
 public:
  stream(context& device, const queue_options& options, queue_progress progress)
      : annexes_{std::make_unique_for_overwrite<annex[]>(options.size)},
        processor_{device.workers(), options.size, progress} {}

  template <class Command>
  [[nodiscard]] std::uint64_t try_submit(Command& command) {
    return try_submit_task([&command] { return brackets::of(command); }, [&command] { return make_task<B>(command); });
  }

  /// The same for any task. Neither function is called if the ring is full.
  template <class MakeBrackets, class MakeTask>
  [[nodiscard]] std::uint64_t try_submit_task(MakeBrackets make_brackets, MakeTask make) {
    const std::optional<std::uint64_t> id = processor_.try_reserve(1);
    if (!id) return 0;
    prefetch_for_write(&processor_.ring().slot(*id + prefetch_distance));
    try {
      publish(*id, make_brackets(), make);
    } catch (...) {
      publish(*id, nullptr, [] { return empty_task{}; });  // a reservation cannot be given back
      throw;
    }
    return *id + 1;
  }

  [[nodiscard]] std::uint64_t submitted() const noexcept { return processor_.ring().write_index(); }

  /// The ring's slots, to inspect in a debugger. They belong to the queue.
  [[nodiscard]] std::span<const aql::packet> native() const noexcept { return processor_.ring().slots(); }

 private:
  using entry_point = void (*)(aql::packet&, std::uint64_t, run_context&) noexcept;

  struct alignas(cache_line) annex {
    std::array<std::byte, 256> bytes;
  };

  /// The first function code that HSA leaves to applications.
  static constexpr std::uint32_t task_function = 0x8000;
  static constexpr std::uint32_t task_head =
      aql::header{.type = aql::packet_type::agent_dispatch}.bits() | (task_function << 16U);

  /// How many annexes ahead the worker fetches. Few, as it cannot tell which have been written.
  static constexpr std::size_t annex_lead = 8;

  template <class Task>
  static constexpr bool fits_packet =
      sizeof(Task) <= sizeof(aql::agent_dispatch_packet::arguments) && alignof(Task) <= 16;
  template <class Task>
  static constexpr bool fits_annex = sizeof(Task) <= sizeof(annex) && alignof(Task) <= alignof(annex);

  static void* field(aql::packet& slot, std::size_t offset) noexcept {
    return &slot.body[offset - offsetof(aql::packet, body)];
  }
  static void* entry_of(aql::packet& slot) noexcept {
    return field(slot, offsetof(aql::agent_dispatch_packet, return_address));
  }
  static void* arguments_of(aql::packet& slot) noexcept {
    return field(slot, offsetof(aql::agent_dispatch_packet, arguments));
  }

  static void* brackets_of(aql::packet& slot) noexcept {
    return field(slot, offsetof(aql::agent_dispatch_packet, reserved1));
  }

  template <class T>
  static T& object_at(void* address) noexcept {
    return *std::launder(static_cast<T*>(address));
  }

  template <class Make>
  void publish(std::uint64_t id, std::unique_ptr<brackets> syncs, Make make) {
    using task = decltype(make());
    aql::packet& slot = processor_.ring().slot(id);
    if constexpr (fits_packet<task>) {
      ::new (arguments_of(slot)) task(make());
    } else if constexpr (fits_annex<task>) {
      prefetch_for_write(&annexes_[processor_.ring().index_of(id + prefetch_distance)]);
      ::new (arguments_of(slot)) task*(::new (&annexes_[processor_.ring().index_of(id)].bytes) task(make()));
    } else {
      ::new (arguments_of(slot)) task*(new task(make()));
    }
    ::new (entry_of(slot)) entry_point(&execute<task>);
    ::new (brackets_of(slot)) brackets*(syncs.release());
    store_head(slot, task_head);
    processor_.ring_doorbell();
  }

  template <class Task>
  static void execute(aql::packet& slot, std::uint64_t ticket, run_context& context) noexcept {
    Task& task = fits_packet<Task> ? object_at<Task>(arguments_of(slot)) : *object_at<Task*>(arguments_of(slot));
    if constexpr (!fits_packet<Task> && fits_annex<Task>) {
      prefetch(pointer_at<annex>(address_of(&task) + (annex_lead * sizeof(annex))));  // harmless past the end
    }
    try {
      if (const point* const dependency = dependency_of(task)) context.progress.await(ticket, *dependency);
      if (context.progress.start(ticket)) task(context.threads);
    } catch (...) {
      context.progress.fail(ticket, std::current_exception());
    }
    if constexpr (fits_annex<Task>) {
      std::destroy_at(&task);
    } else {
      delete &task;
    }
  }

  /// After a begin that fails, the task is only destroyed.
  [[gnu::noinline]] static void execute_between_syncs(aql::packet& slot, std::uint64_t ticket,
                                                      run_context& context) noexcept {
    const std::unique_ptr<brackets> syncs{object_at<brackets*>(brackets_of(slot))};
    const auto attempt = [&](void (brackets::*step)()) {
      try {
        (*syncs.*step)();
      } catch (...) {
        context.progress.fail(ticket, std::current_exception());
      }
    };
    if (context.progress.start(ticket)) attempt(&brackets::begin);
    object_at<entry_point>(entry_of(slot))(slot, ticket, context);
    attempt(&brackets::end);
  }

  struct executor {
    static constexpr bool publishes_at_once = true;

    static void run(aql::packet& slot, std::uint64_t ticket, run_context& context) noexcept {
      if (object_at<brackets*>(brackets_of(slot)) != nullptr) [[unlikely]]
        return execute_between_syncs(slot, ticket, context);
      object_at<entry_point>(entry_of(slot))(slot, ticket, context);
    }
    static void completed() noexcept {}
  };

  std::unique_ptr<annex[]> annexes_;
  processor<executor> processor_;
};

}  // namespace hawser::detail::host

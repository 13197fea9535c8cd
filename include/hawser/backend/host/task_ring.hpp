#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <memory>
#include <new>

#include <hawser/backend/host/processor.hpp>
#include <hawser/backend/host/task.hpp>
#include <hawser/base/detail/address.hpp>
#include <hawser/base/detail/at_exit.hpp>
#include <hawser/base/detail/cpu.hpp>
#include <hawser/os/thread.hpp>
#include <hawser/queue/command_syncs.hpp>
#include <hawser/queue/progress.hpp>

namespace hawser::detail::host {

/// The tasks of one queue, for a `processor` to run. One thread at a time adds to it.
///
/// A small task lies in its slot, so that it crosses to the worker in one cache line. A larger one goes in its slot's
/// annex, and only one that is larger still goes on the heap. The slot then points to it.
class task_ring {
 public:
  static constexpr bool publishes_under_lock = true;

  /// Laid out as an AQL agent-dispatch packet, whose return address is `run` and whose arguments are the task.
  struct alignas(cache_line) slot {
    std::atomic<std::uint32_t> head{invalid_head};  ///< Storing it, with release, hands the slot over.
    alignas(8) void (*run)(slot&, std::uint64_t, run_context&) = nullptr;
    alignas(16) std::array<std::byte, 32> task{};
    command_syncs* syncs = nullptr;  ///< Owned while the slot is published.
  };

  /// `size` is a power of two.
  explicit task_ring(std::size_t size) : slots_{new slot[size]}, annexes_{new annex[size]}, size_{size} {}

  [[nodiscard]] const slot* data() const noexcept { return slots_.get(); }
  [[nodiscard]] std::size_t size() const noexcept { return size_; }
  [[nodiscard]] std::uint64_t write_index() const noexcept { return write_index_.load(std::memory_order_relaxed); }

  /// Adds the task that `make()` returns, to run between the syncs that `make_syncs()` returns, and returns its ticket.
  /// There must be room, which the queue sees to.
  template <class MakeSyncs, class Make>
  [[nodiscard, gnu::always_inline]] std::uint64_t add(MakeSyncs make_syncs, Make make) {
    using task = decltype(make());
    const std::uint64_t id = write_index_.load(std::memory_order_relaxed);
    prefetch(id + prefetch_distance);
    std::unique_ptr<command_syncs> syncs = make_syncs();
    slot& next = slots_[index_of(id)];
    if constexpr (fits_slot<task>) {
      ::new (next.task.data()) task(make());
    } else if constexpr (fits_annex<task>) {
      prefetch_for_write(&annexes_[index_of(id + prefetch_distance)]);
      ::new (next.task.data()) task*(::new (&annexes_[index_of(id)].bytes) task(make()));
    } else {
      ::new (next.task.data()) task*(new task(make()));
    }
    next.run = &execute<task>;
    next.syncs = syncs.release();
    write_index_.store(id + 1, std::memory_order_relaxed);
    next.head.store(task_head, std::memory_order_release);
    return id + 1;
  }

  [[nodiscard]] bool is_published(std::uint64_t id) const noexcept {
    return slots_[index_of(id)].head.load(std::memory_order_acquire) != invalid_head;
  }

  void prefetch(std::uint64_t id) const noexcept { prefetch_for_write(&slots_[index_of(id)]); }

  void run(std::uint64_t id, run_context& context) const {
    slot& next = slots_[index_of(id)];
    const at_exit complete{[&] {
      next.head.store(invalid_head, std::memory_order_release);
      context.progress.complete(id + 1);
    }};
    if (next.syncs == nullptr) [[likely]] {
      next.run(next, id + 1, context);
    } else {
      run_between_syncs(next, id + 1, context);
    }
  }

 private:
  struct alignas(cache_line) annex {
    std::array<std::byte, 256> bytes;
  };

  static constexpr std::uint32_t invalid_head = 1;

  /// An agent dispatch with the barrier bit and system-wide fences, of the first function that is left to applications.
  static constexpr std::uint32_t task_head = 0x8000'1504;

  /// How many annexes ahead the worker fetches. Few, as it cannot tell which have been written.
  static constexpr std::size_t annex_lead = 8;

  template <class Task>
  static constexpr bool fits_slot = sizeof(Task) <= sizeof(slot::task) && alignof(Task) <= 16;

  template <class Task>
  static constexpr bool fits_annex = sizeof(Task) <= sizeof(annex) && alignof(Task) <= alignof(annex);

  [[nodiscard]] std::size_t index_of(std::uint64_t id) const noexcept {
    return static_cast<std::size_t>(id) & (size_ - 1);
  }

  template <class T>
  static T& object_in(slot& place) noexcept {
    return *std::launder(reinterpret_cast<T*>(place.task.data()));
  }

  template <class Task>
  static void execute(slot& place, std::uint64_t ticket, run_context& context) {
    Task& task = fits_slot<Task> ? object_in<Task>(place) : *object_in<Task*>(place);
    if constexpr (!fits_slot<Task> && fits_annex<Task>) {
      detail::prefetch(pointer_at<annex>(address_of(&task) + (annex_lead * sizeof(annex))));  // harmless past the end
    }
    try {
      if (const point* const dependency = dependency_of(task)) context.progress.await(ticket, *dependency);
      if (context.progress.start(ticket)) task(context.threads);
    } catch (...) {
      context.progress.fail(ticket, failure_of_command());
      if (is_thread_ending()) {
        destroy(task);
        throw;
      }
    }
    destroy(task);
  }

  template <class Task>
  static void destroy(Task& task) noexcept {
    if constexpr (fits_annex<Task>) {
      std::destroy_at(&task);
    } else {
      delete &task;
    }
  }

  /// After a begin that fails, the task is only destroyed.
  [[gnu::noinline]] static void run_between_syncs(slot& place, std::uint64_t ticket, run_context& context) {
    const std::unique_ptr<command_syncs> syncs{place.syncs};
    try {
      if (context.progress.start(ticket)) syncs->begin();
    } catch (...) {
      context.progress.fail(ticket, std::current_exception());
    }
    place.run(place, ticket, context);
    try {
      syncs->end();
    } catch (...) {
      context.progress.fail(ticket, std::current_exception());
    }
  }

  // Read by both sides.
  alignas(sharing_distance) std::unique_ptr<slot[]> slots_;
  std::unique_ptr<annex[]> annexes_;
  std::size_t size_;
  // The submitters'.
  alignas(sharing_distance) std::atomic<std::uint64_t> write_index_{0};
};

}  // namespace hawser::detail::host

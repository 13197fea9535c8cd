#pragma once

#include <memory>
#include <mutex>
#include <utility>

#include <hawser/memory/detail/access_record.hpp>
#include <hawser/memory/detail/cache_syncs.hpp>
#include <hawser/memory/detail/host_order.hpp>
#include <hawser/memory/detail/ordered_memory.hpp>
#include <hawser/os/thread_role.hpp>

namespace hawser::detail {

/// Waits for the commands that a manual access conflicts with.
inline void await_commands(ordered_memory& memory, const host_request& request) {
  if (!memory.record().is_clear() && !memory.is_inherited())
    host_order::await(memory, request, memory.needed_syncs(), nullptr);
}

/// A guard's or a host copy's hold on some bytes: its place in the order, and its syncs. The allocation must outlive
/// it.
class host_access {
 public:
  host_access() noexcept = default;

  /// `syncs` is null for memory that needs none and is not observed.
  host_access(ordered_memory& memory, cache_syncs* syncs, const host_request& request) {
    if (request.range.size == 0) return;
    if (syncs == nullptr) [[likely]] {
      await_commands(memory, request);
    } else {
      synced_.reset(synced::begin(memory, *syncs, request));
    }
  }

  /// Ends the access now, and throws if its sync fails.
  void end() {
    if (const std::unique_ptr<synced> ending = std::move(synced_)) [[unlikely]]
      ending->access.end();
  }

 private:
  /// Commands that are submitted meanwhile find it in the record.
  struct synced : open_guard {
    [[nodiscard, gnu::noinline]] static synced* begin(ordered_memory& memory, cache_syncs& syncs,
                                                      const host_request& request) {
      auto made = std::make_unique<synced>();
      // A sync writes the gaps back too, so they must be fetched.
      const access_mode mode =
          request.from.has_gaps && request.mode == access_mode::write ? access_mode::read_write : request.mode;
      if (request.is_manual || memory.is_inherited() || memory.needed_syncs() == nullptr) {
        await_commands(memory, request);
        made->access = {&syncs, request.range, mode, request.from};
        return made.release();
      }
      static_cast<open_guard&>(*made) = {.covered = memory.covered_by(request.range, &syncs),
                                         .range = request.range,
                                         .syncs = &syncs,
                                         .mode = mode,
                                         .from = request.from,
                                         .thread = number_of_this_thread()};
      made->home = &memory;
      host_order::await(memory, request, &syncs, made.get());
      made->access = {&syncs, request.range, mode, request.from};
      const std::lock_guard lock{memory.record()};
      made->has_begun = true;
      return made.release();
    }

    synced() = default;
    synced(const synced&) = delete;
    synced& operator=(const synced&) = delete;

    [[gnu::noinline]] ~synced() {
      access = {};
      if (home == nullptr || home->is_inherited()) return;
      {
        const std::lock_guard lock{home->record()};
        open_guard** link = &home->record().guards;
        while (*link != nullptr && *link != this) link = &(*link)->next;
        if (*link != nullptr) *link = next;
      }
      if (!end) return;
      if (order_observer* const told = end->context().observer()) told->advancing(1);
      end->publish(1);
    }

    ordered_memory* home = nullptr;
    cpu_access access;
  };

  std::unique_ptr<synced> synced_;
};

}  // namespace hawser::detail

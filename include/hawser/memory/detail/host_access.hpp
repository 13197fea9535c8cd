#pragma once

#include <memory>
#include <mutex>
#include <utility>

#include <hawser/memory/detail/access_record.hpp>
#include <hawser/memory/detail/cache_syncs.hpp>
#include <hawser/memory/detail/host_order.hpp>
#include <hawser/memory/detail/ordered_memory.hpp>
#include <hawser/os/recycled.hpp>
#include <hawser/os/thread_role.hpp>

namespace hawser::detail {

/// Waits for what conflicts with an access that is not listed.
inline void await_commands(ordered_memory& memory, const memory_use& request) {
  if (!memory.record().is_clear() && !memory.is_inherited()) host_order::await(memory, request, nullptr);
}

/// A guard's, a host copy's or a loan's hold on some bytes: its place in the order, and its syncs. The allocation must
/// outlive it.
class host_access {
 public:
  host_access() noexcept = default;

  /// `syncs` is null for memory that needs none and is not observed.
  host_access(ordered_memory& memory, cache_syncs* syncs, const memory_use& request) {
    if (request.range.size == 0) return;
    if (syncs == nullptr && request.by != accessor::device) [[likely]] {
      await_commands(memory, request);
    } else {
      listed_.reset(listed::begin(memory, syncs, request));
    }
  }

  /// Ends the access now, and throws if its sync fails.
  void end() {
    if (const std::unique_ptr<listed> ending = std::move(listed_)) [[unlikely]]
      ending->synced.end();
  }

 private:
  /// Later accesses find it in the record.
  struct listed : open_access, recycled {
    [[nodiscard, gnu::noinline]] static listed* begin(ordered_memory& memory, cache_syncs* syncs,
                                                      const memory_use& request) {
      auto made = std::make_unique<listed>();
      static_cast<memory_use&>(*made) = request;
      // A sync writes the gaps back too, so they must be fetched.
      if (request.from.has_gaps && request.writes() && !made->is_loan()) made->mode = access_mode::read_write;
      if (memory.is_inherited() || request.by == accessor::pointer ||
          (!made->is_loan() && memory.needed_syncs() == nullptr)) {
        await_commands(memory, request);
      } else {
        made->exact = memory.span_of(request.range);
        made->covered = memory.covered_by(request.range, memory.needed_syncs());
        made->syncs = syncs;
        made->thread = number_of_this_thread();
        made->home = &memory;
        host_order::await(memory, request, made.get());
      }
      made->synced.begin(syncs, *made);
      return made.release();
    }

    listed() = default;
    listed(const listed&) = delete;
    listed& operator=(const listed&) = delete;

    [[gnu::noinline]] ~listed() {
      synced.end_quietly();
      if (home == nullptr || home->is_inherited()) return;
      const std::lock_guard lock{home->record()};
      open_access** link = &home->record().open;
      while (*link != nullptr && *link != this) link = &(*link)->next;
      if (*link != nullptr) *link = next;
    }

    ordered_memory* home = nullptr;
    synced_use synced;
  };

  std::unique_ptr<listed> listed_;
};

}  // namespace hawser::detail

#pragma once

#include <atomic>
#include <memory>
#include <type_traits>

#include <hawser/device/concepts.hpp>
#include <hawser/device/device.hpp>
#include <hawser/device/kind.hpp>
#include <hawser/memory/detail/backend_memory.hpp>
#include <hawser/memory/detail/backend_syncs.hpp>
#include <hawser/memory/detail/cache_syncs.hpp>
#include <hawser/memory/detail/ordered_memory.hpp>
#include <hawser/memory/detail/shared_object.hpp>

namespace hawser::detail {

/// What other processes need to find an allocation. It is a base, so that its descriptor outlives the memory.
struct storage_sharing {
  /// Null unless the allocation is shareable. Both are set before any other thread has it.
  std::shared_ptr<const shared_object> shared;
  std::weak_ptr<void> owner;  ///< The `allocation` that owns the storage, for attaching it on its own device.
  std::atomic<bool> is_known_by_dma_buf{false};  ///< Importing its memory's `own_dma_buf` leads to its record.
};

/// One allocation of a backend's, put together from the parts that its kind needs.
template <memory_backend B, memory_kind Kind>
class storage : public storage_sharing, public ordered_memory, public backend_memory<B> {
 public:
  /// `obtain(context)` returns the memory.
  template <class Obtain>
  storage(const hawser::device<B>& dev, Obtain obtain) : backend_memory<B>{dev, obtain}, syncs_{*this} {
    if constexpr (has_syncs) set_syncs(&syncs_);
  }

  /// Null if the CPU's access needs no sync, and is not observed.
  [[nodiscard]] cache_syncs* syncs() noexcept {
    if constexpr (has_syncs) {
      return syncs_.needed() ? &syncs_ : nullptr;
    } else {
      return nullptr;
    }
  }

 private:
  static constexpr bool has_syncs = may_need_sync<B, Kind> || observes_memory<B>;

  struct no_syncs {
    explicit no_syncs(backend_memory<B>& /*target*/) noexcept {}
  };

  std::conditional_t<has_syncs, backend_syncs<B, Kind>, no_syncs> syncs_;

 public:
  std::shared_ptr<void> ties;  ///< The `pin_ties`, if any. They go before the memory does.
};

}  // namespace hawser::detail

#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <utility>

#include <hawser/base/detail/cpu.hpp>
#include <hawser/base/detail/internals.hpp>
#include <hawser/base/unique_fd.hpp>
#include <hawser/device/concepts.hpp>
#include <hawser/device/device.hpp>
#include <hawser/device/kind.hpp>
#include <hawser/memory/detail/cache_syncs.hpp>
#include <hawser/memory/detail/peer_hold.hpp>
#include <hawser/memory/detail/storage.hpp>
#include <hawser/sync/detail/tracked.hpp>

namespace hawser::detail {

/// Keeps a pool from using a block again: an open file with a lock on one byte, wherever that file goes.
struct block_lease {
  static constexpr std::size_t file_size = 4096;

  unique_fd file;  ///< None if there is no lease.
  std::uint64_t byte = 0;
};

/// What the handles to a buffer share: a claim on all of a storage or on a pool's block of one, and the record of its
/// uses. Buffers are ranges of the storage.
template <memory_backend B, memory_kind Kind>
class allocation : public tracked {
 public:
  /// One with a storage of its own. `obtain(context)` returns the memory.
  template <class Obtain>
  [[nodiscard]] static std::shared_ptr<allocation> make(const device<B>& dev, Obtain obtain) {
    const blocking_call call{&internals::state_of(dev)->calls, "allocate"};
    if constexpr (!cpu_visible<Kind>) peer_holds::get().collect();
    return {new owning{dev, obtain}, &owning::release};
  }

  /// One with a storage of its own that `share` accepts.
  [[nodiscard]] static std::shared_ptr<allocation> make_shareable(const device<B>& dev, memory_request request) {
    std::shared_ptr<allocation> made =
        make(dev, [request](typename B::context& context) { return context.allocate(request, Kind{}, shareable); });
    shared_object object{.source = make_origin("allocate", dev, Kind::name, made->memory().capacity_bytes()),
                         .exported = made->memory().export_memory()};
    if constexpr (!cpu_visible<Kind>) {
      if (!object.exported.file) made = kept_for_peers(std::move(made), object.exported.file);
    }
    made->whole().shared = std::make_shared<const shared_object>(std::move(object));
    made->whole().owner = made;
    return made;
  }

  [[nodiscard]] storage<B, Kind>& whole() const noexcept { return *storage_; }
  [[nodiscard]] typename B::memory& memory() const noexcept { return storage_->memory(); }
  [[nodiscard]] cache_syncs* syncs() const noexcept { return storage_->syncs(); }

  [[nodiscard]] virtual std::size_t capacity_bytes() const = 0;

  /// For a handle. `self` owns this. Throws `errc::out_of_resources`.
  [[nodiscard]] virtual block_lease lease(const std::shared_ptr<allocation>& /*self*/) { return {}; }

 protected:
  explicit allocation(storage<B, Kind>* claimed) noexcept : storage_{claimed} {}
  ~allocation() override = default;

 private:
  class owning;

  /// An owner whose end leaves the allocation to those who have `file`.
  [[nodiscard]] static std::shared_ptr<allocation> kept_for_peers(std::shared_ptr<allocation> inner, unique_fd& file) {
    allocation* const self = inner.get();
    auto hold = std::make_unique<peer_hold>();
    file = hold->open();
    hold->memory = std::move(inner);
    return {self, [hold = hold.release()](allocation* dropped) {
              dropped->whole().shared.reset();
              peer_holds::get().retire(std::unique_ptr<peer_hold>{hold});
            }};
  }

  storage<B, Kind>* storage_;
};

/// Aligned, since every submission writes to it.
template <memory_backend B, memory_kind Kind>
class alignas(sharing_distance) allocation<B, Kind>::owning final : public deferred_delete<allocation> {
 public:
  template <class Obtain>
  owning(const device<B>& dev, Obtain obtain) : deferred_delete<allocation>{&own_}, own_{dev, obtain} {}

  [[nodiscard]] std::size_t capacity_bytes() const override { return this->memory().capacity_bytes(); }

 private:
  storage<B, Kind> own_;
};

}  // namespace hawser::detail

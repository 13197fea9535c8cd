#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <type_traits>
#include <utility>

#include <hawser/base/detail/address.hpp>
#include <hawser/base/detail/internals.hpp>
#include <hawser/device/concepts.hpp>
#include <hawser/device/detail/call_watch.hpp>
#include <hawser/device/device.hpp>
#include <hawser/device/kind.hpp>
#include <hawser/memory/detail/cache_syncs.hpp>
#include <hawser/memory/detail/shared_object.hpp>
#include <hawser/memory/memory_event.hpp>
#include <hawser/memory/observer.hpp>

namespace hawser::detail {

/// A backend whose memory is coherent, unless it is also a dma-buf. `dma_buf()` then has the syncs, and else is null.
template <class B>
concept syncs_dma_bufs = requires(typename B::memory& memory) { memory.dma_buf()->begin_cpu_access(access_mode{}); };

/// Whether CPU access to such memory may have to be bracketed by syncs.
template <class B, class Kind>
concept may_need_sync =
    std::same_as<Kind, cached_t> && (range_sync_backend<B> || whole_sync_backend<B> || syncs_dma_bufs<B>);

/// Whether a sync of such memory covers all of it.
template <class B, class Kind>
[[nodiscard]] bool syncs_whole([[maybe_unused]] const typename B::context& context) noexcept {
  if constexpr (inspects_memory<B>) {
    return std::same_as<Kind, cached_t> && context.syncs_whole();
  } else {
    return std::same_as<Kind, cached_t> && whole_sync_backend<B> && !range_sync_backend<B>;
  }
}

/// A backend's memory, the device that it came from, and what its syncs and handles need.
template <memory_backend B, memory_kind Kind>
class storage {
 public:
  /// `obtain(context)` returns the memory.
  template <class Obtain>
  storage(const device<B>& dev, Obtain obtain)
      : context_{internals::state_of(dev)},
        ordinal_{dev.ordinal()},
        calls_{internals::calls_of(dev)},
        memory_{obtain(*context_)},
        syncs_{*this} {}

  storage(const storage&) = delete;
  storage& operator=(const storage&) = delete;
  ~storage() = default;

  [[nodiscard]] typename B::memory& memory() noexcept { return memory_; }
  [[nodiscard]] int ordinal() const noexcept { return ordinal_; }

  [[nodiscard]] blocking_call bracket(const char* call) const noexcept { return {calls_.get(), call}; }

  /// What handles to it are made from; null unless it is shareable.
  [[nodiscard]] const shared_object* shared() const noexcept { return shared_.get(); }

  /// Only before any other thread has it.
  void make_shareable(shared_object object) { shared_ = std::make_unique<const shared_object>(std::move(object)); }

  /// Likewise. It keeps the owner of borrowed memory for as long as it uses that.
  void keep(std::shared_ptr<void> lender) noexcept { lender_ = std::move(lender); }

  /// Null if the CPU's access needs no sync, and is not inspected.
  [[nodiscard]] cache_syncs* syncs() noexcept {
    if constexpr (!has_syncs) {
      return nullptr;
    } else if constexpr (syncs_dma_bufs<B>) {
      return memory_.dma_buf() != nullptr ? &syncs_ : nullptr;
    } else {
      return &syncs_;
    }
  }

  /// Nothing, unless the backend is `logged`.
  void log([[maybe_unused]] memory_operation operation, [[maybe_unused]] access_mode mode,
           [[maybe_unused]] byte_range range) {
    if constexpr (requires { context_->events.write(memory_event{}); }) {
      context_->events.write(
          {.operation = operation, .mode = mode, .address = address(), .offset = range.offset, .size = range.size});
    }
  }

  /// Nothing, unless the backend checks programs.
  template <class Event>
  void inspect([[maybe_unused]] const Event& event) {
    if constexpr (inspects_memory<B>) memory_.inspect(event);
  }

 private:
  static constexpr bool has_syncs = may_need_sync<B, Kind> || inspects_memory<B>;

  class backend_syncs final : public cache_syncs {
   public:
    explicit backend_syncs(storage& owner) noexcept
        : cache_syncs{syncs_dma_bufs<B> || syncs_whole<B, Kind>(*owner.context_)}, owner_{&owner} {}
    backend_syncs(const backend_syncs&) = delete;
    backend_syncs& operator=(const backend_syncs&) = delete;

    ~backend_syncs() {
      try {
        end_manual_access({});
      } catch (...) {  // NOLINT(bugprone-empty-catch): nobody is left to tell
      }
    }

   private:
    [[nodiscard]] std::size_t capacity() const override { return owner_->memory_.capacity_bytes(); }

    void inspect(const cpu_event& event) override { owner_->inspect(event); }

    void begin_on_backend(byte_range range, access_mode mode) override {
      if (!may_need_sync<B, Kind>) return;
      const blocking_call call = owner_->bracket("sync_for_cpu");
      owner_->log(memory_operation::sync_for_cpu, mode, covered(range));
      if constexpr (range_sync_backend<B>) {
        target().begin_cpu_access(covered(range), mode);
      } else {
        target().begin_cpu_access(mode);
      }
    }

    void end_on_backend(byte_range range, access_mode mode) override {
      if (!may_need_sync<B, Kind>) return;
      const blocking_call call = owner_->bracket("sync_for_device");
      owner_->log(memory_operation::sync_for_device, mode, covered(range));
      if constexpr (range_sync_backend<B>) {
        target().end_cpu_access(covered(range), mode);
      } else {
        target().end_cpu_access(mode);
      }
    }

    [[nodiscard]] byte_range covered(byte_range range) const {
      return whole() ? byte_range{.offset = 0, .size = capacity()} : range;
    }

    [[nodiscard]] auto& target() const noexcept {
      if constexpr (syncs_dma_bufs<B>) {
        return *owner_->memory_.dma_buf();
      } else {
        return owner_->memory_;
      }
    }

    storage* owner_;
  };

  struct no_syncs {
    explicit no_syncs(storage& /*owner*/) noexcept {}
  };

  [[nodiscard]] std::uint64_t address() const {
    if constexpr (physical_address_backend<B>) {
      return memory_.physical_address();
    } else {
      return memory_.device_address();
    }
  }

  // Each stands on those before it.
  std::shared_ptr<typename B::context> context_;
  int ordinal_;
  std::shared_ptr<const call_watch> calls_;
  std::shared_ptr<void> lender_;
  std::unique_ptr<const shared_object> shared_;
  typename B::memory memory_;
  std::conditional_t<has_syncs, backend_syncs, no_syncs> syncs_;
};

}  // namespace hawser::detail

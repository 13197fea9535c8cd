#pragma once

#include <concepts>
#include <cstddef>

#include <hawser/device/concepts.hpp>
#include <hawser/device/kind.hpp>
#include <hawser/memory/detail/backend_memory.hpp>
#include <hawser/memory/detail/cache_syncs.hpp>
#include <hawser/memory/observer.hpp>

namespace hawser::detail {

/// Memory that may be somebody else's dma-buf, whose exporter expects syncs however it maps that.
template <class Memory>
concept may_be_a_dma_buf = has_whole_syncs<Memory> && requires(const Memory& memory) {
  { memory.is_dma_buf() } -> std::same_as<bool>;
};

/// Whether CPU access to such memory may have to be bracketed by syncs.
template <class B, class Kind>
concept may_need_sync =
    (std::same_as<Kind, cached_t> && (B::coherence != coherence::coherent || may_lose_coherence<typename B::memory>)) ||
    (std::same_as<Kind, uncached_t> && may_be_a_dma_buf<typename B::memory>);

/// Whether new memory of this kind has syncs that each cover all of it.
template <class B, class Kind>
[[nodiscard]] bool syncs_whole([[maybe_unused]] const typename B::context& context) noexcept {
  if constexpr (requires { context.syncs_whole(); }) {
    return std::same_as<Kind, cached_t> && context.syncs_whole();
  } else {
    return std::same_as<Kind, cached_t> && whole_sync_backend<B>;
  }
}

/// The `cache_syncs` that call a backend.
template <memory_backend B, memory_kind Kind>
class backend_syncs final : public cache_syncs {
 public:
  explicit backend_syncs(backend_memory<B>& target) noexcept
      : cache_syncs{is_whole(target), observes_memory<B>}, target_{&target} {}

  backend_syncs(const backend_syncs&) = delete;
  backend_syncs& operator=(const backend_syncs&) = delete;
  ~backend_syncs() = default;

  /// Whether the CPU's accesses must go through here just now.
  [[nodiscard]] bool needed() const { return observes_memory<B> || !is_coherent(); }

 private:
  [[nodiscard]] static bool is_whole(backend_memory<B>& target) noexcept {
    if constexpr (may_need_sync<B, Kind> && requires { target.memory().syncs_whole(); }) {
      if (target.memory().syncs_whole()) return true;
    }
    return (may_need_sync<B, Kind> && !range_sync_backend<B>) || syncs_whole<B, Kind>(*target.device().context());
  }

  [[nodiscard]] bool is_coherent() const {
    if constexpr (may_need_sync<B, Kind> && std::same_as<Kind, uncached_t>) {
      return !target_->memory().is_dma_buf();
    } else if constexpr (may_need_sync<B, Kind> && B::coherence == coherence::coherent) {
      return target_->memory().is_coherent();
    } else {
      return !may_need_sync<B, Kind>;
    }
  }

  [[nodiscard]] std::size_t capacity() const override { return target_->memory().capacity_bytes(); }

  [[nodiscard]] bool moves_data() const override { return !is_coherent(); }

  void introduce([[maybe_unused]] timeline& order) override {
    if constexpr (requires { target_->device().context()->on_signal(timeline_view{}); })
      target_->device().context()->on_signal(internals::make<timeline_view>(&order));
  }

  void tell(const cpu_event& event) override { target_->tell(event); }

  void begin_on_backend(byte_range range, access_mode mode) override {
    if (is_coherent()) return;
    const blocking_call call = target_->begin_call("sync_for_cpu");
    target_->log(memory_operation::sync_for_cpu, mode, synced(range));
    if constexpr (range_sync_backend<B>) {
      target_->memory().begin_cpu_access(synced(range), mode);
    } else if constexpr (may_need_sync<B, Kind>) {
      target_->memory().begin_cpu_access(mode);
    }
  }

  void end_on_backend(byte_range range, access_mode mode) override {
    if (is_coherent()) return;
    const blocking_call call = target_->begin_call("sync_for_device");
    target_->log(memory_operation::sync_for_device, mode, synced(range));
    if constexpr (range_sync_backend<B>) {
      target_->memory().end_cpu_access(synced(range), mode);
    } else if constexpr (may_need_sync<B, Kind>) {
      target_->memory().end_cpu_access(mode);
    }
  }

  [[nodiscard]] byte_range synced(byte_range range) const {
    return whole() ? byte_range{.offset = 0, .size = capacity()} : range;
  }

  backend_memory<B>* target_;
};

}  // namespace hawser::detail

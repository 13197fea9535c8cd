#pragma once

#include <concepts>
#include <cstddef>

#include <hawser/device/concepts.hpp>
#include <hawser/device/kind.hpp>
#include <hawser/memory/detail/backend_memory.hpp>
#include <hawser/memory/detail/cache_syncs.hpp>
#include <hawser/memory/observer.hpp>

namespace hawser::detail {

/// Whether CPU access to such memory may have to be bracketed by syncs.
template <class B, class Kind>
concept may_need_sync =
    std::same_as<Kind, cached_t> && (B::coherence != coherence::coherent || may_lose_coherence<typename B::memory>);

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
      : cache_syncs{(may_need_sync<B, Kind> && !range_sync_backend<B>) ||
                    syncs_whole<B, Kind>(*target.device().context())},
        target_{&target} {}

  backend_syncs(const backend_syncs&) = delete;
  backend_syncs& operator=(const backend_syncs&) = delete;

  ~backend_syncs() {
    try {
      end_manual_access({});
    } catch (...) {  // NOLINT(bugprone-empty-catch): nobody is left to tell
    }
  }

  /// Whether the CPU's accesses must go through here just now.
  [[nodiscard]] bool needed() const { return observes_memory<B> || !is_coherent(); }

 private:
  [[nodiscard]] bool is_coherent() const {
    if constexpr (may_need_sync<B, Kind> && B::coherence == coherence::coherent) {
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
    target_->log(memory_operation::sync_for_cpu, mode, covered(range));
    if constexpr (range_sync_backend<B>) {
      target_->memory().begin_cpu_access(covered(range), mode);
    } else if constexpr (may_need_sync<B, Kind>) {
      target_->memory().begin_cpu_access(mode);
    }
  }

  void end_on_backend(byte_range range, access_mode mode) override {
    if (is_coherent()) return;
    const blocking_call call = target_->begin_call("sync_for_device");
    target_->log(memory_operation::sync_for_device, mode, covered(range));
    if constexpr (range_sync_backend<B>) {
      target_->memory().end_cpu_access(covered(range), mode);
    } else if constexpr (may_need_sync<B, Kind>) {
      target_->memory().end_cpu_access(mode);
    }
  }

  [[nodiscard]] byte_range covered(byte_range range) const {
    return whole() ? byte_range{.offset = 0, .size = capacity()} : range;
  }

  backend_memory<B>* target_;
};

}  // namespace hawser::detail

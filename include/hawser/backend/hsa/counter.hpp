#pragma once

#include <hsa/amd_hsa_signal.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <utility>

#include <hawser/aql/packet.hpp>
#include <hawser/backend/hsa/context.hpp>
#include <hawser/backend/hsa/counter_table.hpp>
#include <hawser/backend/hsa/region.hpp>
#include <hawser/backend/hsa/signal.hpp>
#include <hawser/base/detail/deadline.hpp>
#include <hawser/device/shareable.hpp>
#include <hawser/os/nap.hpp>
#include <hawser/os/random.hpp>

namespace hawser::detail::hsa {

/// HSA's `counting_signal`.
class counter {
 public:
  counter(std::shared_ptr<context> device, std::int64_t initial) : counter{std::move(device), signal{initial}, false} {}

  counter(std::shared_ptr<context> device, std::int64_t initial, shareable_t /*tag*/)
      : counter{std::move(device), sealed(signal{initial, HSA_AMD_SIGNAL_IPC}), true} {}

  counter(const std::shared_ptr<context>& device, const exported_memory& exported)
      : counter{device, attach(device->hardware(), exported), true} {}

  counter(const counter&) = delete;
  counter& operator=(const counter&) = delete;

  ~counter() {
    if (!runtime::inherited()) counter_table::get().remove(handle());
  }

  [[nodiscard]] aql::signal_handle handle() const noexcept { return signal_.handle(); }

  /// Marks the packet that would have completed the signal as failed.
  static void fail(aql::signal_handle target) noexcept { counter_table::get().fail(target); }

  [[nodiscard]] exported_memory export_counter() const {
    token made;
    std::copy_n(seal_in(signal_).begin(), seal_size, made.seal.begin());
    if (::hsa_amd_ipc_signal_create(signal_.native(), &made.handle) != HSA_STATUS_SUCCESS) {
      throw_error(errc::not_supported, "counting_signal: the driver cannot share signals");
    }
    return made.write();
  }

  [[nodiscard]] std::int64_t load() const noexcept { return signal_.load(); }
  std::int64_t exchange(std::int64_t value) noexcept {
    return rearmed().change(::hsa_signal_exchange_scacq_screl, value);
  }
  void add(std::int64_t operand) noexcept { rearmed().change(::hsa_signal_add_scacq_screl, operand); }
  void subtract(std::int64_t operand) noexcept { signal_.change(::hsa_signal_subtract_scacq_screl, operand); }
  void bit_and(std::int64_t operand) noexcept { signal_.change(::hsa_signal_and_scacq_screl, operand); }
  void bit_or(std::int64_t operand) noexcept { rearmed().change(::hsa_signal_or_scacq_screl, operand); }
  void bit_xor(std::int64_t operand) noexcept { rearmed().change(::hsa_signal_xor_scacq_screl, operand); }

  std::int64_t compare_exchange(std::int64_t expected, std::int64_t desired) noexcept {
    return rearmed().change(::hsa_signal_cas_scacq_screl, expected, desired);
  }

  /// The runtime would spin for a second waiter and for a shared signal, so those poll here instead.
  [[nodiscard]] std::optional<std::int64_t> wait(aql::condition test, std::int64_t operand, deadline limit) {
    std::int64_t seen = 0;
    const auto is_met = [&] {
      if (seen = load(); meets(seen, test, operand)) return true;
      if (shared_ || !sleeper_.try_lock()) return false;
      seen = signal_.wait(test, operand, limit);
      sleeper_.unlock();
      return meets(seen, test, operand);
    };
    return poll_until(is_met, limit) ? std::optional{seen} : std::nullopt;
  }

 private:
  counter(std::shared_ptr<context> device, signal owned, bool shared)
      : device_{std::move(device)}, signal_{std::move(owned)}, shared_{shared} {
    counter_table::get().add(handle(), armed_);
  }

  static constexpr std::size_t seal_size = sizeof(amd_signal_t::reserved3);

  /// In ROCm 7 a signal's handle is its address, which a later signal may get. A seal in its spare words tells them
  /// apart.
  static std::span<std::byte> seal_in(const signal& shared) noexcept {
    return {pointer_at<std::byte>(shared.native().handle + offsetof(amd_signal_t, reserved3)), seal_size};
  }

  static signal sealed(signal made) {
    seal fresh{};
    fill_randomly("counting_signal", fresh);
    std::copy_n(fresh.begin(), seal_size, seal_in(made).begin());
    return made;
  }

  static signal attach(const gpu& home, const exported_memory& exported) {
    constexpr const char* call = "attach_counting_signal";
    const token source = token::read(call, exported);
    hsa_signal_t attached{};
    if (::hsa_amd_ipc_signal_attach(&source.handle, &attached) != HSA_STATUS_SUCCESS) refuse_stale(call);
    signal owned{attached};
    if (source.seal != seal{} && !std::equal(seal_in(owned).begin(), seal_in(owned).end(), source.seal.begin()))
      refuse_stale(call);
    // ROCm 7 maps it for the first GPU behind its own back, and then knows nothing of the pointer.
    const pointer_facts facts{pointer_at<void>(attached.handle)};
    if (facts.info.type == HSA_EXT_POINTER_TYPE_UNKNOWN ? home.ordinal != 0 : !facts.reach[home.ordinal]) {
      throw_error(errc::not_supported, call, ": this runtime maps it only for the first GPU and its peers, and GPU ",
                  home.ordinal, " would fault on it");
    }
    return owned;
  }

  const signal& rearmed() noexcept {
    counter_table::get().note(armed_);
    return signal_;
  }

  std::shared_ptr<context> device_;
  signal signal_;
  bool shared_;
  counter_table::arming armed_{0};
  std::mutex sleeper_;
};

}  // namespace hawser::detail::hsa

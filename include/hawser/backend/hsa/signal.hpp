#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <type_traits>
#include <utility>

#include <hawser/aql/packet.hpp>
#include <hawser/backend/hsa/api.hpp>
#include <hawser/base/detail/address.hpp>
#include <hawser/base/detail/deadline.hpp>
#include <hawser/base/detail/sanitizer.hpp>
#include <hawser/os/process.hpp>

namespace hawser::detail::hsa {

[[nodiscard]] inline std::uint64_t system_value(hsa_system_info_t attribute) noexcept {
  std::uint64_t value = 0;
  ::hsa_system_get_info(attribute, &value);
  return value;
}

[[nodiscard]] inline double ticks_per_second() noexcept {
  return static_cast<double>(system_value(HSA_SYSTEM_INFO_TIMESTAMP_FREQUENCY));
}

/// Stores to a signal that is somebody else's. Releases.
inline void store(hsa_signal_t target, std::int64_t value) noexcept {
  note_release(pointer_at<void>(target.handle));
  ::hsa_signal_store_screlease(target, value);
}

/// Owns one of the runtime's signals. Thread-safe; changes release, and reads and waits acquire.
///
/// The runtime's waits spin for 200 us and then sleep, though on older drivers only a signal's first waiter sleeps.
class signal {
 public:
  explicit signal(std::int64_t initial, std::uint64_t attributes = 0) {
    check(::hsa_amd_signal_create(initial, 0, nullptr, attributes, &native_), "making a signal");
  }

  explicit signal(hsa_signal_t adopted) noexcept : native_{adopted} {}
  signal(signal&& other) noexcept : native_{std::exchange(other.native_, {})}, process_{other.process_} {}

  ~signal() {
    if (native_.handle != 0 && !process_.inherited()) ::hsa_signal_destroy(native_);
  }

  [[nodiscard]] hsa_signal_t native() const noexcept { return native_; }
  [[nodiscard]] aql::signal_handle handle() const noexcept { return {native_.handle}; }

  [[nodiscard]] std::int64_t load() const noexcept { return acquired(::hsa_signal_load_scacquire(native_)); }
  void store(std::int64_t value) const noexcept { hsa::store(native_, value); }

  /// Calls one of the runtime's read-modify-write functions, and returns its result.
  template <class Result, class... Operands>
  Result change(Result (*operation)(hsa_signal_t, Operands...),
                Operands... operands) const noexcept {  // NOLINT(*-nodiscard)
    note_release(pointer_at<void>(native_.handle));
    if constexpr (std::is_void_v<Result>) {
      operation(native_, operands...);
    } else {
      return acquired(operation(native_, operands...));
    }
  }

  /// Returns the value that it last saw, and may return early.
  [[nodiscard]] std::int64_t wait(aql::condition test, std::int64_t operand, deadline limit) const noexcept {
    const double seconds = std::max(0.0, std::chrono::duration<double>{limit - clock::now()}.count());
    const std::uint64_t ticks = limit == never ? UINT64_MAX : static_cast<std::uint64_t>(seconds * ticks_per_second());
    return acquired(::hsa_signal_wait_scacquire(native_, static_cast<hsa_signal_condition_t>(test), operand, ticks,
                                                HSA_WAIT_STATE_BLOCKED));
  }

  /// Waits for the value to fall below 1. A GPU that has failed leaves it alone, so `throw_if_failed()` is called now
  /// and then.
  template <class Check>
  void await_completion(Check throw_if_failed) const {
    constexpr std::chrono::milliseconds period{100};
    while (load() >= 1 && wait(aql::condition::less, 1, clock::now() + period) >= 1) throw_if_failed();
  }

 private:
  [[nodiscard]] std::int64_t acquired(std::int64_t value) const noexcept {
    note_acquire(pointer_at<void>(native_.handle));
    return value;
  }

  hsa_signal_t native_{};
  process_stamp process_;
};

}  // namespace hawser::detail::hsa

#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <utility>

#include <hawser/aql/backend.hpp>
#include <hawser/aql/packet.hpp>
#include <hawser/base/detail/deadline.hpp>
#include <hawser/base/detail/internals.hpp>
#include <hawser/base/error.hpp>
#include <hawser/device/device.hpp>
#include <hawser/device/shareable.hpp>
#include <hawser/ipc/detail/attachments.hpp>
#include <hawser/ipc/detail/identity.hpp>
#include <hawser/memory/detail/shared_object.hpp>

namespace hawser::detail {

template <class B>
struct counter_state {
  template <class... Args>
  explicit counter_state(const Args&... args) : counter{args...} {}

  typename B::counter counter;
  std::optional<shared_object> shared;  ///< What handles to it are made from.
};

}  // namespace hawser::detail

namespace hawser::aql {

/// HSA's signal: a signed value that packets count down as they complete, and that barrier packets wait for.
///
/// Copies share it, and every member is thread-safe. Changes release, and reads and waits acquire. A value that holds
/// only briefly may be missed. Packets do not own it: keep a copy until those that name it have completed.
template <packet_backend B>
class counting_signal {
 public:
  /// Makes a signal on the device, with that value.
  explicit counting_signal(const device<B>& dev, std::int64_t initial = 0)
      : state_{std::make_shared<state>(dev.context(), initial)} {}

  /// Makes a signal with that value, which `share` accepts.
  counting_signal(const device<B>& dev, std::int64_t initial, shareable_t tag)
    requires shares_counters<B>
      : state_{std::make_shared<state>(dev.context(), initial, tag)} {
    const detail::shared_object& object = state_->shared.emplace(detail::shared_object{
        .source = detail::make_origin("counting_signal", dev, "", 0), .exported = state_->counter.export_counter()});
    static_cast<void>(detail::attachments_of(dev).obtain(detail::attachments::role::counting_signal,
                                                         detail::identity_of(object), [this] { return state_; }));
  }

  /// Makes another handle to the same object. Moving copies too, so there is no empty state.
  counting_signal(const counting_signal&) = default;

  /// Makes this a handle to the other's object.
  counting_signal& operator=(const counting_signal&) = default;
  ~counting_signal() = default;

  /// The signal's value now.
  [[nodiscard]] std::int64_t value() const noexcept { return state_->counter.load(); }

  /// Sets the value.
  void store(std::int64_t value) const noexcept { state_->counter.exchange(value); }

  /// Adds to the value, atomically.
  void add(std::int64_t operand) const noexcept { state_->counter.add(operand); }

  /// Subtracts from the value, atomically.
  void subtract(std::int64_t operand) const noexcept { state_->counter.subtract(operand); }

  /// Clears the bits that the operand lacks, atomically.
  void bit_and(std::int64_t operand) const noexcept { state_->counter.bit_and(operand); }

  /// Sets the operand's bits, atomically.
  void bit_or(std::int64_t operand) const noexcept { state_->counter.bit_or(operand); }

  /// Flips the operand's bits, atomically.
  void bit_xor(std::int64_t operand) const noexcept { state_->counter.bit_xor(operand); }

  /// Sets the value, and returns the old one.
  [[nodiscard]] std::int64_t exchange(std::int64_t value) const noexcept { return state_->counter.exchange(value); }

  /// Stores `desired` if the value is `expected`. Returns the old value either way.
  [[nodiscard]] std::int64_t compare_exchange(std::int64_t expected, std::int64_t desired) const noexcept {
    return state_->counter.compare_exchange(expected, desired);
  }

  /// Waits for the count to run out. Throws `errc::packet_failed` if it is negative, as a failed packet leaves it.
  void wait() const {
    if (const std::int64_t seen = wait(condition::less, 1); seen < 0) {
      detail::throw_error(errc::packet_failed, "counting_signal::wait: the value is ", seen,
                          "; the error() of the packet's ring says why");
    }
  }

  /// Blocks until the value meets the condition, and returns the value that did.
  std::int64_t wait(condition test, std::int64_t operand) const {  // NOLINT(modernize-use-nodiscard)
    std::optional<std::int64_t> seen;
    while (!seen) seen = state_->counter.wait(test, operand, detail::never);
    return *seen;
  }

  /// Returns the value that met the condition, or nothing if none did for that long.
  [[nodiscard]] std::optional<std::int64_t> wait_for(condition test, std::int64_t operand,
                                                     detail::duration auto timeout) const {
    return state_->counter.wait(test, operand, detail::deadline_after(timeout));
  }

  /// Returns the value that met the condition, or nothing if the time came first.
  [[nodiscard]] std::optional<std::int64_t> wait_until(condition test, std::int64_t operand,
                                                       detail::time_point auto time) const {
    std::optional<std::int64_t> seen;
    detail::attempt_until(
        time, [&](detail::deadline limit) { return (seen = state_->counter.wait(test, operand, limit)).has_value(); });
    return seen;
  }

  /// The signal's handle, for a packet's fields.
  [[nodiscard]] signal_handle native() const noexcept { return state_->counter.handle(); }

  /// Whether both are copies of one signal, or attachments of one to the same device.
  friend bool operator==(const counting_signal&, const counting_signal&) noexcept = default;

 private:
  friend detail::internals;
  using state = detail::counter_state<B>;

  explicit counting_signal(std::shared_ptr<state> attached) noexcept : state_{std::move(attached)} {}

  std::shared_ptr<state> state_;
};

}  // namespace hawser::aql

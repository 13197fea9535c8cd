#pragma once

#include <atomic>
#include <cstdint>
#include <exception>
#include <memory>
#include <utility>

#include <hawser/base/detail/internals.hpp>
#include <hawser/base/error.hpp>
#include <hawser/device/device.hpp>
#include <hawser/device/shareable.hpp>
#include <hawser/sync/detail/signal_state.hpp>
#include <hawser/sync/detail/timeline.hpp>
#include <hawser/sync/point.hpp>

namespace hawser {

/// A timeline that the program advances: a 64-bit value that starts at 0 and only rises, and a sticky failure.
///
/// Copies share the timeline, and every member is thread-safe. When the last copy goes, counting those in queued
/// `signal` commands and in other processes, the unreached points fail with `errc::abandoned`. Using one that was moved
/// from throws `errc::invalid_argument`, as does advancing or failing one that was shared `wait_only` or inherited over
/// a fork.
class signal {
 public:
  /// Makes a signal with the value 0.
  template <device_backend B>
  explicit signal(const device<B>& dev) : state_{std::make_shared<const detail::signal_state>(dev)} {}

  /// Makes a signal that `share` accepts, and needs `<hawser/ipc.hpp>`. It takes a file descriptor, and throws
  /// `errc::out_of_resources` without one.
  template <device_backend B>
  signal(const device<B>& dev, shareable_t /*tag*/) {
    constexpr bool has_ipc = requires { make_shared_signal(detail::with_ipc{}, dev); };
    static_assert(has_ipc, "a shareable signal needs #include <hawser/ipc.hpp>");
    if constexpr (has_ipc) state_ = make_shared_signal(detail::with_ipc{}, dev);
  }

  /// The highest value reached. A failure freezes it.
  [[nodiscard]] std::uint64_t value() const {
    detail::timeline& own = *live().timeline();
    const std::uint64_t found = own.value();
    if (order_observer* const told = own.context().observer()) told->seen(found);
    return found;
  }

  /// Raises the value, releasing the caller's writes to those who wait for it. A lower value does nothing.
  void advance_to(std::uint64_t value) const {
    admit("signal::advance_to");
    if (order_observer* const told = state_->timeline()->context().observer()) told->advancing(value);
    state_->timeline()->raise(value);
  }

  /// Fails every unreached point with `error`, which must not be null. Only the first failure counts.
  void fail(std::exception_ptr error) const {
    admit("signal::fail");
    if (!error) detail::throw_error(errc::invalid_argument, "signal::fail: the exception_ptr is null");
    state_->timeline()->fail(std::move(error));
  }

  /// The point that is reached once the value is at least `value`.
  [[nodiscard]] point at(std::uint64_t value) const { return detail::internals::make<point>(live().timeline(), value); }

  /// Whether this may advance or fail the signal. It may not if it was attached from a `wait_only` handle.
  [[nodiscard]] bool may_advance() const { return live().may_advance(); }

  /// The counter itself, for code that polls. It knows nothing of failure.
  [[nodiscard]] const std::atomic<std::uint64_t>* native() const { return &live().timeline()->native(); }

  /// Whether both are copies of one signal, or attachments of one to the same device with the same rights.
  friend bool operator==(const signal&, const signal&) noexcept = default;

 private:
  friend detail::internals;

  explicit signal(std::shared_ptr<const detail::signal_state> state) noexcept : state_{std::move(state)} {}

  [[nodiscard]] const detail::signal_state& live() const {
    if (!state_) detail::throw_error(errc::invalid_argument, "signal: used after it was moved from");
    return *state_;
  }

  void admit(const char* call) const {
    if (!may_advance()) detail::throw_error(errc::invalid_argument, call, ": the signal was shared wait_only");
    state_->timeline()->context().process.refuse_if_forked(call, ": the signal");
  }

  std::shared_ptr<const detail::signal_state> state_;
};

}  // namespace hawser

#pragma once

#include <atomic>
#include <cstdint>
#include <exception>
#include <memory>
#include <utility>

#include <hawser/detail/internals.hpp>
#include <hawser/detail/timeline.hpp>
#include <hawser/device.hpp>
#include <hawser/error.hpp>
#include <hawser/point.hpp>

namespace hawser {

/// A timeline that the program advances: a 64-bit value that starts at 0 and only rises, and a sticky failure.
///
/// Copies share the timeline, and every member is thread-safe. When the last copy goes, counting those in queued
/// `signal` commands, the unreached points fail with `errc::abandoned`. Using one that was moved from throws
/// `errc::invalid_argument`.
class signal {
 public:
  template <device_backend B>
  explicit signal(const device<B>& dev) : state_{std::make_shared<const state>(detail::internals::state_of(dev))} {}

  /// The highest value reached. A failure freezes it.
  [[nodiscard]] std::uint64_t value() const { return line()->value(); }

  /// Raises the value, releasing the caller's writes to those who wait for it. A lower value does nothing.
  void advance_to(std::uint64_t value) const { line()->raise(value); }

  /// Fails every unreached point with `error`, which must not be null. Only the first failure counts.
  void fail(std::exception_ptr error) const {
    if (!error) detail::throw_error(errc::invalid_argument, "signal::fail: the exception_ptr is null");
    line()->fail(std::move(error));
  }

  /// The point that is reached once the value is at least `value`.
  [[nodiscard]] point at(std::uint64_t value) const { return detail::internals::make<point>(line(), value); }

  /// The counter itself, for code that polls. It knows nothing of failure.
  [[nodiscard]] const std::atomic<std::uint64_t>* native() const { return &line()->counter(); }

  /// Whether both are handles to one timeline.
  friend bool operator==(const signal&, const signal&) noexcept = default;

 private:
  friend detail::internals;

  /// The right to advance, shared by the handles. Points hold only the timeline.
  struct state {
    explicit state(std::shared_ptr<const void> context) : device{std::move(context)} {}
    state(const state&) = delete;
    state& operator=(const state&) = delete;

    ~state() {
      // In a forked child the watchers are the parent's, and so are the descriptors that they would make readable.
      if (line->unshared() || line->process().inherited()) return;
      line->fail(detail::make_error(errc::abandoned, "signal: its last handle was dropped at value ", line->value()));
    }

    std::shared_ptr<const void> device;
    detail::timeline_ptr line = detail::timeline::make();
  };

  [[nodiscard]] const detail::timeline_ptr& line() const {
    if (!state_) detail::throw_error(errc::invalid_argument, "signal: used after it was moved from");
    return state_->line;
  }

  std::shared_ptr<const state> state_;
};

}  // namespace hawser

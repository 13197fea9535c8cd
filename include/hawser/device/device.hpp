#pragma once

#include <concepts>
#include <memory>
#include <string>
#include <string_view>

#include <hawser/base/detail/internals.hpp>
#include <hawser/base/error.hpp>
#include <hawser/device/concepts.hpp>
#include <hawser/device/detail/device_state.hpp>
#include <hawser/device/properties.hpp>

namespace hawser {
namespace detail {

template <class B, class Device>
struct backend_members {};  // NOLINT(bugprone-crtp-constructor-accessibility): it is empty

template <class B, class Device>
  requires requires { typename B::template device_members<Device>; }
struct backend_members<B, Device> : B::template device_members<Device> {};

}  // namespace detail

/// An open device. Copies share it, and whatever is made from it keeps it open. Thread-safe, and never empty.
///
/// A backend may add members of its own, as the base class `B::device_members<device>`.
template <device_backend B>
class device : public detail::backend_members<B, device<B>> {
 public:
  using backend_type = B;  ///< The backend that it belongs to.

  device() : device{0} {}

  /// Opens a device by its number. Throws `errc::no_device` unless `0 <= ordinal < count()`.
  explicit device(int ordinal) : context_{open(ordinal)}, ordinal_{ordinal} {}

  /// Opens a device by its name. Throws `errc::no_device` if there is none of that name.
  explicit device(std::string_view name)
    requires named_device_backend<B>
      : context_{std::make_shared<typename B::context>(name)}, ordinal_{-1} {}

  /// Opens the first device, with options of the backend's own.
  template <std::same_as<B> Same = B>
  explicit device(const typename Same::options& options)
      : context_{std::make_shared<typename B::context>(options)}, ordinal_{0} {}

  /// Makes another handle to the same object. Moving copies too, so there is no empty state.
  device(const device&) = default;

  /// Makes this a handle to the other's object.
  device& operator=(const device&) = default;
  ~device() = default;

  /// How many devices the backend has; 0 where its driver is absent.
  [[nodiscard]] static int count() noexcept { return B::count(); }

  /// The device's number among the backend's; -1 if it was opened by name.
  [[nodiscard]] int ordinal() const noexcept { return ordinal_; }

  /// The device's model, for people to read.
  [[nodiscard]] std::string name() const { return context_->name(); }

  /// Text that is equal in every process that opens this device, and differs for any other device.
  [[nodiscard]] std::string uuid() const { return context_->uuid(); }

  /// How much memory the device has, and how much is free. Throws `errc::not_supported` if the driver cannot tell.
  [[nodiscard]] device_memory memory() const
    requires requires(const typename B::context& context) { context.memory_usage(); }
  {
    return context_->memory_usage();
  }

  /// The device's size, and its limits for a launch.
  [[nodiscard]] device_properties properties() const
    requires requires(const typename B::context& context) { context.properties(); }
  {
    return context_->properties();
  }

  /// The backend's own handle.
  [[nodiscard]] decltype(auto) native() const
    requires requires(const typename B::context& context) { context.native(); }
  {
    return context_->native();
  }

  /// For authors of backends: the open device. Whatever holds a copy of the pointer keeps it open.
  [[nodiscard]] const std::shared_ptr<typename B::context>& context() const noexcept { return context_; }

  /// Whether both are copies of one opening.
  friend bool operator==(const device& a, const device& b) noexcept { return a.context_ == b.context_; }

 private:
  friend detail::internals;

  static std::shared_ptr<typename B::context> open(int ordinal) {
    const int found = count();
    if (ordinal >= 0 && ordinal < found) return std::make_shared<typename B::context>(ordinal);
    std::string reason;
    if constexpr (requires { B::why_unavailable(); }) {
      if (found == 0) reason = detail::concat(" (", B::why_unavailable(), ")");
    }
    detail::throw_error(errc::no_device, "device: asked for ordinal ", ordinal, ", but the ", B::name, " backend has ",
                        found, found == 1 ? " device" : " devices", reason);
  }

  std::shared_ptr<typename B::context> context_;
  std::shared_ptr<detail::device_state> state_ = std::make_shared<detail::device_state>();
  int ordinal_;
};

}  // namespace hawser

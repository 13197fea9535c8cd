#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include <hawser/device/concepts.hpp>
#include <hawser/device/device.hpp>

namespace hawser {

/// Names a device, and does not keep it open.
struct device_info {
  /// The last eight letters and digits of the UUID, where the devices of one machine differ.
  [[nodiscard]] std::string short_uuid() const {
    constexpr std::size_t length = 8;
    std::string text;
    for (const char each : uuid) {
      if (each != '-' && each != ':' && each != '.') text += each;
    }
    return text.substr(text.size() > length ? text.size() - length : 0);
  }

  friend bool operator==(const device_info&, const device_info&) = default;

  std::string backend;  ///< The backend's name.
  std::string name;     ///< The device's model.
  std::string uuid;     ///< Identifies the device, and is the same in every process.
};

/// The backend, name and UUID of an open device.
template <device_backend B>
[[nodiscard]] device_info describe(const device<B>& dev) {
  return {.backend = std::string{B::name}, .name = dev.name(), .uuid = dev.uuid()};
}

/// Opens each device of each backend, in the order of their ordinals, and throws what that throws.
template <device_backend... Backends>
[[nodiscard]] std::vector<device_info> list_devices() {
  std::vector<device_info> all;
  const auto add = [&all]<class B>(const B* /*backend*/) {
    for (int ordinal = 0; ordinal < B::count(); ++ordinal) all.push_back(describe(device<B>{ordinal}));
  };
  (add(static_cast<const Backends*>(nullptr)), ...);
  return all;
}

}  // namespace hawser

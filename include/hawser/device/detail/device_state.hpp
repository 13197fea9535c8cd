#pragma once

#include <atomic>
#include <concepts>
#include <memory>

#include <hawser/device/detail/call_watch.hpp>

namespace hawser::detail {

/// What a device has made or attached for sharing. Only programs that share anything define what is in it.
class attachment_base {
 public:
  attachment_base() = default;
  attachment_base(const attachment_base&) = delete;
  attachment_base& operator=(const attachment_base&) = delete;

  /// For when the device has gone.
  virtual void release() noexcept = 0;

 protected:
  virtual ~attachment_base() = default;
};

/// What the library keeps for an open device, beside the backend's context. Thread-safe.
class device_state {
 public:
  device_state() = default;
  device_state(const device_state&) = delete;
  device_state& operator=(const device_state&) = delete;

  ~device_state() {
    if (attachment_base* const table = attachments_.load(std::memory_order_acquire)) table->release();
  }

  /// Made at first use, with no lock that a fork could leave held. `Table` is the same in every call.
  template <std::derived_from<attachment_base> Table>
  [[nodiscard]] Table& attachments() {
    attachment_base* found = attachments_.load(std::memory_order_acquire);
    if (found == nullptr) {
      auto made = std::make_unique<Table>();
      if (attachments_.compare_exchange_strong(found, made.get(), std::memory_order_acq_rel)) found = made.release();
    }
    return static_cast<Table&>(*found);
  }

  call_watch calls;

 private:
  std::atomic<attachment_base*> attachments_{nullptr};
};

/// The observers of a device's blocking calls. The result keeps them, but not the device.
[[nodiscard]] inline std::shared_ptr<call_watch> calls_of(const std::shared_ptr<device_state>& state) noexcept {
  return {state, &state->calls};
}

}  // namespace hawser::detail

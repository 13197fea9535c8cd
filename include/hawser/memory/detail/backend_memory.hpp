#pragma once

#include <cstdint>
#include <memory>
#include <utility>

#include <hawser/base/detail/internals.hpp>
#include <hawser/device/concepts.hpp>
#include <hawser/device/detail/call_watch.hpp>
#include <hawser/device/device.hpp>
#include <hawser/memory/memory_event.hpp>
#include <hawser/memory/observer.hpp>

namespace hawser::detail {

/// A backend's memory on its open device, and the ways to tell those who observe either. Thread-safe.
template <memory_backend B>
class backend_memory {
 public:
  /// `obtain(context)` returns the memory.
  template <class Obtain>
  backend_memory(const hawser::device<B>& dev, Obtain obtain) : device_{dev}, memory_{obtain(*dev.context())} {}

  backend_memory(const backend_memory&) = delete;
  backend_memory& operator=(const backend_memory&) = delete;
  ~backend_memory() = default;

  [[nodiscard]] const hawser::device<B>& device() const noexcept { return device_; }
  [[nodiscard]] typename B::memory& memory() noexcept { return memory_; }

  /// Keeps the owner of borrowed memory for as long as that is in use. Only before any other thread has this.
  void keep(std::shared_ptr<void> lender) noexcept { lender_ = std::move(lender); }

  /// Tells the device's monitors that the thread is blocked in `call` while the result lives.
  [[nodiscard]] blocking_call begin_call(const char* call) const noexcept {
    return {&internals::state_of(device_)->calls, call};
  }

  /// Does nothing, unless the backend's context has `on_memory_event`.
  void log([[maybe_unused]] memory_operation operation, [[maybe_unused]] access_mode mode,
           [[maybe_unused]] byte_range range) {
    if constexpr (requires { device_.context()->on_memory_event(memory_event{}); }) {
      device_.context()->on_memory_event(
          {.operation = operation, .mode = mode, .address = address(), .offset = range.offset, .size = range.size});
    }
  }

  void tell([[maybe_unused]] const cpu_event& event) {
    if constexpr (observes_memory<B>) memory_.on_cpu_event(event);
  }

  void tell([[maybe_unused]] const allocation_event& event) {
    if constexpr (observes_memory<B>) memory_.on_allocation(event);
  }

 private:
  [[nodiscard]] std::uint64_t address() const {
    if constexpr (physical_address_backend<B>) {
      return memory_.physical_address();
    } else {
      return memory_.device_address();
    }
  }

  // Each stands on those before it.
  hawser::device<B> device_;
  std::shared_ptr<void> lender_;
  typename B::memory memory_;
};

}  // namespace hawser::detail

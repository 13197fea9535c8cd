#pragma once

#include <algorithm>
#include <atomic>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

#include <hawser/os/spin_lock.hpp>

namespace hawser::detail {

/// Is told when a thread enters and leaves a call that blocks on a device. Thread-safe.
class call_observer {
 public:
  virtual void enter_call() noexcept = 0;
  virtual void leave_call(const char* call) noexcept = 0;

 protected:
  ~call_observer() = default;
};

/// The observers of one open device. Thread-safe. While there are none, asking costs one relaxed load.
class call_watch {
 public:
  using observers = std::vector<std::shared_ptr<call_observer>>;

  [[nodiscard]] bool watched() const noexcept { return watched_.load(std::memory_order_relaxed); }

  [[nodiscard]] std::shared_ptr<const observers> current() const noexcept {
    const std::lock_guard lock{lock_};
    return observers_;
  }

  /// Returns false if it was that way already.
  bool set(const std::shared_ptr<call_observer>& observer, bool present) {
    for (;;) {
      const std::shared_ptr<const observers> before = current();
      auto after = std::make_shared<observers>(before ? *before : observers{});
      if ((std::erase(*after, observer) != 0) == present) return false;
      if (present) after->push_back(observer);
      const std::lock_guard lock{lock_};
      if (observers_ != before) continue;
      watched_.store(!after->empty(), std::memory_order_relaxed);
      observers_ = std::move(after);
      return true;
    }
  }

 private:
  std::atomic<bool> watched_{false};
  mutable spin_lock lock_;
  std::shared_ptr<const observers> observers_;
};

/// Brackets such a call.
class blocking_call {
 public:
  /// `device` may be null.
  blocking_call(const call_watch* device, const char* call) noexcept : call_{call} {
    if (device != nullptr && device->watched()) [[unlikely]]
      enter(*device);
  }

  blocking_call(const blocking_call&) = delete;
  blocking_call& operator=(const blocking_call&) = delete;

  ~blocking_call() {
    if (told_) [[unlikely]]
      leave();
  }

 private:
  [[gnu::noinline]] void enter(const call_watch& device) noexcept {
    told_ = device.current();
    if (!told_) return;
    for (const auto& each : *told_) each->enter_call();
  }

  [[gnu::noinline]] void leave() const noexcept {
    for (const auto& each : *told_) each->leave_call(call_);
  }

  const char* call_;
  std::shared_ptr<const call_watch::observers> told_;
};

}  // namespace hawser::detail

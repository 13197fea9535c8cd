#pragma once

#include <atomic>
#include <concepts>
#include <memory>
#include <mutex>
#include <utility>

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
  /// A list that never changes.
  struct observers {
    std::shared_ptr<call_observer> first;
    std::shared_ptr<const observers> rest;
  };

  [[nodiscard]] bool watched() const noexcept { return watched_.load(std::memory_order_relaxed); }

  [[nodiscard]] std::shared_ptr<const observers> current() const noexcept {
    const std::lock_guard lock{lock_};
    return observers_;
  }

  /// Adds or removes an observer, and returns false if it was that way already.
  template <std::derived_from<call_observer> Observer>
  bool set(const std::shared_ptr<Observer>& observer, bool present) {
    for (;;) {
      const std::shared_ptr<const observers> before = current();
      std::shared_ptr<const observers> after;
      bool found = false;
      for (const observers* each = before.get(); each != nullptr; each = each->rest.get()) {
        found |= each->first == observer;
        if (each->first != observer) after = std::make_shared<observers>(observers{each->first, after});
      }
      if (found == present) return false;
      if (present) after = std::make_shared<observers>(observers{observer, after});
      const std::lock_guard lock{lock_};
      if (observers_ != before) continue;
      watched_.store(after != nullptr, std::memory_order_relaxed);
      observers_ = std::move(after);
      return true;
    }
  }

 private:
  std::atomic<bool> watched_{false};
  mutable spin_lock lock_;
  std::shared_ptr<const observers> observers_;
};

/// Tells a device's observers of one blocking call, from its construction to its destruction.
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
    for (const auto* each = told_.get(); each != nullptr; each = each->rest.get()) each->first->enter_call();
  }

  [[gnu::noinline]] void leave() const noexcept {
    for (const auto* each = told_.get(); each != nullptr; each = each->rest.get()) each->first->leave_call(call_);
  }

  const char* call_;
  std::shared_ptr<const call_watch::observers> told_;
};

}  // namespace hawser::detail

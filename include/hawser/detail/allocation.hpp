#pragma once

#include <cstddef>
#include <exception>
#include <memory>
#include <mutex>
#include <utility>

#include <hawser/detail/address.hpp>
#include <hawser/detail/ipc/shared_object.hpp>
#include <hawser/detail/spin_lock.hpp>
#include <hawser/detail/tracked.hpp>
#include <hawser/device.hpp>
#include <hawser/kind.hpp>
#include <hawser/memory_backend.hpp>

namespace hawser::detail {

/// Whether CPU access to such memory has to be bracketed by syncs.
template <class B, class Kind>
concept needs_sync = std::same_as<Kind, cached_t> && (range_sync_backend<B> || whole_sync_backend<B>);

/// A backend's memory, the device that it came from, and the record of its uses. Buffers are ranges of one.
template <memory_backend B, memory_kind Kind>
class allocation final : public tracked {
 public:
  /// `obtain(context)` returns the memory.
  template <class Obtain>
  [[nodiscard]] static std::shared_ptr<allocation> make(const device<B>& dev, Obtain obtain) {
    return {new allocation{internals::state_of(dev), obtain}, &tracked::release};
  }

  [[nodiscard]] typename B::memory& memory() noexcept { return memory_; }

  /// What handles to it are made from; null unless it is shareable.
  [[nodiscard]] const shared_object* shared() const noexcept { return shared_.get(); }

  /// Only before any other thread has it.
  void make_shareable(shared_object object) { shared_ = std::make_unique<const shared_object>(std::move(object)); }

  void begin_cpu_access([[maybe_unused]] byte_range range, [[maybe_unused]] access_mode mode) {
    if constexpr (needs_sync<B, Kind>) {
      if (range.size == 0) return;
      if (const std::exception_ptr lost = swap_lost_error(nullptr)) std::rethrow_exception(lost);
      if constexpr (range_sync_backend<B>) {
        memory_.begin_cpu_access(range, mode);
      } else {
        memory_.begin_cpu_access(mode);
      }
    }
  }

  void end_cpu_access([[maybe_unused]] byte_range range, [[maybe_unused]] access_mode mode) {
    if constexpr (needs_sync<B, Kind>) {
      if (range.size == 0) return;
      if constexpr (range_sync_backend<B>) {
        memory_.end_cpu_access(range, mode);
      } else {
        memory_.end_cpu_access(mode);
      }
    }
  }

  /// For destructors: a failure is kept, and the next access throws it.
  void end_cpu_access_quietly(byte_range range, access_mode mode) noexcept {
    try {
      end_cpu_access(range, mode);
    } catch (...) {
      swap_lost_error(std::current_exception());
    }
  }

 private:
  template <class Obtain>
  allocation(std::shared_ptr<typename B::context> context, Obtain obtain)
      : context_{std::move(context)}, memory_{obtain(*context_)} {}

  ~allocation() override = default;

  std::exception_ptr swap_lost_error(std::exception_ptr next) noexcept {
    const std::lock_guard lock{lost_lock_};
    return std::exchange(lost_error_, std::move(next));
  }

  std::shared_ptr<typename B::context> context_;
  typename B::memory memory_;
  std::unique_ptr<const shared_object> shared_;
  spin_lock lost_lock_;
  std::exception_ptr lost_error_;
};

/// One begin of CPU access, and the duty to end it exactly once. `Pointer` is an owning or a plain pointer to an
/// `allocation`, and null for an empty buffer.
template <class Pointer>
class cpu_access {
 public:
  cpu_access(Pointer source, byte_range range, access_mode mode)
      : allocation_{std::move(source)}, range_{range}, mode_{mode} {
    if (allocation_) allocation_->begin_cpu_access(range_, mode_);
  }

  cpu_access(cpu_access&& other) noexcept
      : allocation_{std::exchange(other.allocation_, nullptr)},
        range_{std::exchange(other.range_, {})},
        mode_{other.mode_} {}

  cpu_access& operator=(cpu_access other) noexcept {
    std::swap(allocation_, other.allocation_);
    std::swap(range_, other.range_);
    std::swap(mode_, other.mode_);
    return *this;
  }

  ~cpu_access() {
    if (allocation_) allocation_->end_cpu_access_quietly(range_, mode_);
  }

  /// Ends the access now, and throws if that fails.
  void end() {
    const byte_range range = std::exchange(range_, {});
    if (const Pointer source = std::exchange(allocation_, nullptr)) source->end_cpu_access(range, mode_);
  }

  [[nodiscard]] std::byte* data() const noexcept {
    return allocation_ ? allocation_->memory().data() + range_.offset : nullptr;
  }
  [[nodiscard]] std::size_t size_bytes() const noexcept { return range_.size; }

 private:
  Pointer allocation_;
  byte_range range_;
  access_mode mode_;
};

}  // namespace hawser::detail

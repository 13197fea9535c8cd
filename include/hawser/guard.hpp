#pragma once

#include <cstddef>
#include <memory>
#include <type_traits>
#include <utility>

#include <hawser/detail/allocation.hpp>
#include <hawser/detail/internals.hpp>
#include <hawser/kind.hpp>
#include <hawser/memory_backend.hpp>

namespace hawser {

/// An element type, or a const one.
template <class T>
concept guarded_element = element<std::remove_const_t<T>>;

/// The CPU's access to part of a buffer: a contiguous range that syncs the cache when it begins and when it ends.
///
/// It keeps the allocation alive, and does not wait for queued work. Move-only; one that was moved from is empty.
template <guarded_element T, memory_backend B, memory_kind Kind>
class [[nodiscard]] guard {
 public:
  using element_type = T;
  using value_type = std::remove_const_t<T>;
  using iterator = T*;

  guard(guard&& other) noexcept : access_{std::move(other.access_)}, data_{std::exchange(other.data_, nullptr)} {}

  /// Ends this guard's own access.
  guard& operator=(guard&& other) noexcept {
    access_ = std::move(other.access_);
    data_ = std::exchange(other.data_, nullptr);
    return *this;
  }

  /// If the closing sync fails here, the next guard, host copy or `sync_for_cpu` on the allocation throws its error.
  ~guard() = default;

  /// Ends the access early, and throws if the sync fails. The guard is empty afterwards either way.
  void close() {
    data_ = nullptr;
    access_.end();
  }

  [[nodiscard]] T* data() const& noexcept { return data_; }
  void data() const&& = delete;  // the pointer would outlive the guard: name the guard first

  [[nodiscard]] std::size_t size() const noexcept { return size_bytes() / sizeof(T); }
  [[nodiscard]] std::size_t size_bytes() const noexcept { return access_.size_bytes(); }
  [[nodiscard]] bool empty() const noexcept { return size_bytes() == 0; }
  [[nodiscard]] iterator begin() const noexcept { return data_; }
  [[nodiscard]] iterator end() const noexcept { return data_ + size(); }

  /// Unchecked, as for `std::span`.
  T& operator[](std::size_t index) const noexcept { return data_[index]; }

 private:
  friend detail::internals;
  using allocation_ptr = std::shared_ptr<detail::allocation<B, Kind>>;

  guard(allocation_ptr allocation, byte_range range, access_mode mode)
      : access_{std::move(allocation), range, mode}, data_{reinterpret_cast<T*>(access_.data())} {}

  detail::cpu_access<allocation_ptr> access_;
  T* data_;
};

}  // namespace hawser

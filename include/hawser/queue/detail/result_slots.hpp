#pragma once

#include <concepts>
#include <cstddef>
#include <mutex>
#include <source_location>
#include <type_traits>

#include <hawser/base/detail/address.hpp>
#include <hawser/base/detail/cpu.hpp>
#include <hawser/device/device.hpp>
#include <hawser/memory/allocate.hpp>
#include <hawser/memory/buffer.hpp>

namespace hawser::detail {

/// A kind of memory that the backend has: one that needs no sync, if it can be.
template <class B>
using result_kind =
    std::conditional_t<allocates<B, uncached_t>, uncached_t,
                       std::conditional_t<allocates<B, device_local_t>, device_local_t,
                                          std::conditional_t<allocates<B, managed_t>, managed_t, cached_t>>>;

/// The memory for one queue's `result`s. Thread-safe.
///
/// An allocation costs a GPU more than a reduction does, so many results share one. No slot is used twice: an
/// allocation goes when it is full and its last result has gone.
template <class B>
class result_slots {
 public:
  explicit result_slots(const device<B>& dev) noexcept : device_{dev} {}

  template <class T, class Kind = result_kind<B>>
  [[nodiscard]] buffer<T, B, Kind> take(std::source_location where) {
    if constexpr (sizeof(T) > chunk_size / 16 || alignof(T) > alignof(line) || std::same_as<Kind, cached_t>) {
      return allocate<T>(device_, 1, Kind{}, where);
    } else {
      buffer<std::byte, B, Kind> full;  // is dropped outside the lock
      const std::lock_guard lock{mutex_};
      if (round_up(used_, alignof(T)) + sizeof(T) > chunk_.size()) {
        full = chunk_;
        chunk_ = allocate<line>(device_, chunk_size / sizeof(line), Kind{}, where).template as<std::byte>();
        used_ = 0;
      }
      used_ = round_up(used_, alignof(T)) + sizeof(T);
      return chunk_.slice(used_ - sizeof(T), sizeof(T)).template as<T>();
    }
  }

 private:
  struct alignas(cache_line) line {
    std::byte bytes[cache_line];
  };

  static constexpr std::size_t chunk_size = std::size_t{16} << 10;

  device<B> device_;
  std::mutex mutex_;
  buffer<std::byte, B, result_kind<B>> chunk_;
  std::size_t used_ = 0;
};

}  // namespace hawser::detail

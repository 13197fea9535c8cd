#pragma once

#include <cstddef>
#include <new>
#include <utility>

#include <hawser/config.hpp>

namespace hawser::detail {

/// A queue of values. Unlike `std::deque` it allocates only when it is longer than it has ever been, and a push then
/// moves the values. Not thread-safe.
template <class T>
class fifo {
 public:
  fifo() noexcept = default;
  fifo(const fifo&) = delete;
  fifo& operator=(const fifo&) = delete;

  [[gnu::noinline]] ~fifo() {
    while (!empty()) pop_front();
    delete[] places_;
  }

  [[nodiscard]] bool empty() const noexcept { return size_ == 0; }
  [[nodiscard]] std::size_t size() const noexcept { return size_; }

  /// Counted from the front.
  T& operator[](std::size_t index) const noexcept { return places_[(first_ + index) & (capacity_ - 1)].value; }
  [[nodiscard]] T& front() const noexcept { return (*this)[0]; }

  void push_back(T value) {
    if (size_ == capacity_) grow();
    ::new (&(*this)[size_]) T(std::move(value));
    ++size_;
  }

  void pop_front() noexcept {
    front().~T();
    ++first_;
    --size_;
  }

 private:
  /// Room for a value.
  union place {
    place() noexcept {}  // NOLINT(modernize-use-equals-default): a defaulted one would be deleted
    ~place() {}          // NOLINT(modernize-use-equals-default)
    T value;
  };

  [[gnu::noinline]] void grow() {
    const std::size_t capacity = capacity_ != 0 ? 2 * capacity_ : 4;
    auto* const larger = new place[capacity];
    for (std::size_t i = 0; i < size_; ++i) {
      ::new (&larger[i].value) T(std::move((*this)[i]));
      (*this)[i].~T();
    }
    delete[] std::exchange(places_, larger);
    capacity_ = capacity;
    first_ = 0;
  }

  place* places_ = nullptr;
  std::size_t capacity_ = 0;  ///< A power of two, or 0.
  std::size_t first_ = 0;
  std::size_t size_ = 0;
};

}  // namespace hawser::detail

#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <utility>

#include <hawser/config.hpp>

namespace hawser::detail {

/// A queue of values. Unlike `std::deque` it allocates only when it is longer than it has ever been, and a push then
/// moves the values. Not thread-safe.
template <class T>
class fifo {
 public:
  [[nodiscard]] bool empty() const noexcept { return size_ == 0; }
  [[nodiscard]] std::size_t size() const noexcept { return size_; }

  /// Counted from the front.
  // NOLINTNEXTLINE(bugprone-unchecked-optional-access): the first `size_` are engaged
  T& operator[](std::size_t index) const noexcept { return *place(index); }
  [[nodiscard]] T& front() const noexcept { return (*this)[0]; }

  void push_back(T value) {
    if (size_ == capacity_) grow();
    place(size_++).emplace(std::move(value));
  }

  void pop_front() noexcept {
    place(0).reset();
    ++first_;
    --size_;
  }

 private:
  [[nodiscard]] std::optional<T>& place(std::size_t index) const noexcept {
    return places_[(first_ + index) & (capacity_ - 1)];
  }

  [[gnu::noinline]] void grow() {
    const std::size_t capacity = capacity_ != 0 ? 2 * capacity_ : 4;
    auto larger = std::make_unique<std::optional<T>[]>(capacity);
    for (std::size_t i = 0; i < size_; ++i) larger[i].emplace(std::move((*this)[i]));
    places_ = std::move(larger);
    capacity_ = capacity;
    first_ = 0;
  }

  std::unique_ptr<std::optional<T>[]> places_;
  std::size_t capacity_ = 0;  ///< A power of two, or 0.
  std::size_t first_ = 0;
  std::size_t size_ = 0;
};

}  // namespace hawser::detail

#pragma once

#include <cstdint>

#include <hawser/config.hpp>

namespace hawser {

/// For authors of backends that check programs: is told how the program orders itself by one timeline. Thread-safe.
class order_observer {
 public:
  order_observer() = default;
  order_observer(const order_observer&) = delete;
  order_observer& operator=(const order_observer&) = delete;
  virtual ~order_observer() = default;

  /// The calling thread is about to raise a signal to `value`.
  virtual void advancing(std::uint64_t value) noexcept = 0;

  /// The calling thread has learnt that `value` is reached, or has failed.
  virtual void seen(std::uint64_t value) noexcept = 0;

  /// Any thread of the program may learn through a file descriptor that `value` is reached, or has failed.
  virtual void announced(std::uint64_t value) noexcept = 0;
};

}  // namespace hawser

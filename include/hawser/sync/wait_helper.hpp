#pragma once

#include <chrono>
#include <cstdint>

#include <hawser/config.hpp>

namespace hawser {

/// For authors of backends: lets a thread that waits for a command ask the device itself, which saves the hand-over
/// from the queue's thread. Any number of threads may call it, also after the stream has gone.
class wait_helper {
 public:
  wait_helper() = default;
  wait_helper(const wait_helper&) = delete;
  wait_helper& operator=(const wait_helper&) = delete;
  virtual ~wait_helper() = default;

  /// May complete commands up to `ticket` or beyond, for a short while that ends by `limit`. The wait then goes on as
  /// usual, unless it is over.
  virtual void help(std::uint64_t ticket, std::chrono::steady_clock::time_point limit) noexcept = 0;
};

}  // namespace hawser

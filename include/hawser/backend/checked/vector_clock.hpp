#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <vector>

namespace hawser::detail::checked {

/// A moment in the life of the host or of a queue.
struct stamp {
  std::size_t slot = 0;
  std::uint64_t epoch = 0;
};

/// For each slot, the latest moment that the program has ordered before now.
class vector_clock {
 public:
  [[nodiscard]] stamp at(std::size_t slot) const noexcept {
    return {.slot = slot, .epoch = slot < epochs_.size() ? epochs_[slot] : 0};
  }

  [[nodiscard]] bool knows(stamp moment) const noexcept { return moment.epoch <= at(moment.slot).epoch; }

  void learn(stamp moment) {
    if (moment.slot >= epochs_.size()) epochs_.resize(moment.slot + 1);
    epochs_[moment.slot] = std::max(epochs_[moment.slot], moment.epoch);
  }

  void learn(const vector_clock& other) {
    for (std::size_t slot = other.epochs_.size(); slot-- != 0;) learn(other.at(slot));
  }

 private:
  std::vector<std::uint64_t> epochs_;
};

}  // namespace hawser::detail::checked

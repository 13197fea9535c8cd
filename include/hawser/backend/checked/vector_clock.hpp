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

/// For each slot, the latest moment that the program has ordered before now. Most queues know of few others, so it
/// lists only those.
class vector_clock {
 public:
  [[nodiscard]] stamp at(std::size_t slot) const noexcept {
    const std::size_t place = place_of(slot);
    return place != known_.size() && known_[place].slot == slot ? known_[place] : stamp{.slot = slot, .epoch = 0};
  }

  [[nodiscard]] bool knows(stamp moment) const noexcept { return moment.epoch <= at(moment.slot).epoch; }

  void learn(stamp moment) { learn_at(place_of(moment.slot), moment); }

  void learn(const vector_clock& other) {
    if (&other == this) return;
    std::size_t place = 0;
    for (const stamp moment : other.known_) {
      while (place != known_.size() && known_[place].slot < moment.slot) ++place;
      learn_at(place, moment);
    }
  }

 private:
  [[nodiscard]] std::size_t place_of(std::size_t slot) const noexcept {
    if (slot < known_.size() && known_[slot].slot == slot) return slot;
    return static_cast<std::size_t>(std::ranges::lower_bound(known_, slot, {}, &stamp::slot) - known_.begin());
  }

  void learn_at(std::size_t place, stamp moment) {
    if (place != known_.size() && known_[place].slot == moment.slot) {
      known_[place].epoch = std::max(known_[place].epoch, moment.epoch);
    } else {
      known_.insert(known_.begin() + static_cast<std::ptrdiff_t>(place), moment);
    }
  }

  std::vector<stamp> known_;  ///< By slot.
};

}  // namespace hawser::detail::checked

#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <memory>
#include <utility>

#include <hawser/backend/checked/vector_clock.hpp>
#include <hawser/backend/checked/world.hpp>
#include <hawser/sync/order_observer.hpp>
#include <hawser/sync/timeline_view.hpp>

namespace hawser::detail::checked {

/// What came before each recent value of a timeline, so that whoever waits for one comes after that and no more.
class history final : public order_observer {
 public:
  explicit history(timeline_view observed) : timeline_{observed} {}

  /// Locked.
  static history& of(timeline_view observed) {
    if (observed.observer() == nullptr) observed.set_observer(std::make_unique<history>(observed));
    return static_cast<history&>(*observed.observer());
  }

  /// Locked. Declares that this is a queue's timeline, and that so far nothing has run.
  void belongs_to_a_queue() {
    entries_.emplace_back();
    of_queue_ = true;
  }

  /// Locked. A queue's command has ended, or has ended again after its function was destroyed.
  void command_ended(std::uint64_t ticket, const vector_clock& past) {
    if (entries_.back().to == ticket) entries_.pop_back();
    add({.from = 0, .to = ticket, .past = past});
  }

  void advancing(std::uint64_t value) noexcept override {
    world::quietly([&] {
      const std::uint64_t from = std::max(timeline_.counter(), entries_.empty() ? 0 : entries_.back().to);
      if (value <= from) return;
      add({.from = from, .to = value, .past = world::get().release()});
      if (timeline_.is_shared()) world::get().exported.learn(entries_.back().past);
    });
  }

  void seen(std::uint64_t value) noexcept override {
    world::quietly([&] { teach(world::get().caller(), value); });
  }

  void announced(std::uint64_t value) noexcept override {
    world::quietly([&] { teach(world::get().host, value); });
  }

 private:
  /// The values in (from, to] were reached after `past`.
  struct entry {
    std::uint64_t from = 0;
    std::uint64_t to = 0;
    vector_clock past;
  };

  /// A wait for an older value learns too much, which may hide a race but never invents one.
  static constexpr std::size_t most_entries = 4096;

  void add(entry next) {
    entries_.push_back(std::move(next));
    if (entries_.size() <= most_entries) return;
    entries_[1].past.learn(entries_[0].past);
    if (entries_[1].from == entries_[0].to) entries_[1].from = entries_[0].from;
    entries_.pop_front();
  }

  void teach(actor& learner, std::uint64_t value) const {
    if (value == 0) return;
    const auto found = std::ranges::lower_bound(entries_, value, {}, &entry::to);
    if (found != entries_.end()) {
      if (found->from < value || found == entries_.begin()) learner.clock.learn(found->past);
      if (found->from >= value) world::get().learn_from_outside(learner);
    } else if (of_queue_) {
      learner.clock.learn(entries_.back().past);
    } else {
      world::get().learn_from_outside(learner);
      if (timeline_.failed()) learner.clock.learn(world::get().started);  // it cannot be told who failed it
    }
  }

  timeline_view timeline_;
  bool of_queue_ = false;
  std::deque<entry> entries_;
};

}  // namespace hawser::detail::checked

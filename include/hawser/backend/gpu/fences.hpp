#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <memory>
#include <mutex>
#include <new>
#include <optional>
#include <utility>
#include <vector>

#include <hawser/backend/gpu/handles.hpp>
#include <hawser/base/detail/deadline.hpp>
#include <hawser/os/spin_lock.hpp>
#include <hawser/sync/point.hpp>
#include <hawser/sync/stopwatch.hpp>

namespace hawser::detail::gpu {

/// Shared with the queues that are about to wait for it.
template <class Api>
using event_ptr = std::shared_ptr<const event<Api>>;

/// The place in a stream that the commands up to `ticket` come before.
template <class Api>
struct fence {
  std::uint64_t ticket = 0;
  event_ptr<Api> end{};  ///< Null if the device was given nothing since the fence before.
  bool lost = false;     ///< There was no event to be had, so only an idle stream shows that it is passed.
  point dependency{};    ///< Another queue's point that the device waits for. The host must see it reached first.

  // For a timed command.
  event_ptr<Api> start{};
  std::optional<stopwatch> watch{};
  deadline issued_at{};
};

/// The fences of one stream that are not known to be passed, and its spare events.
///
/// One thread at a time adds, while one other removes. They share a lock that no call to the runtime is made under.
template <class Api>
class fence_list {
 public:
  /// The device must be current.
  [[nodiscard]] event_ptr<Api> take_event(timing mode) {
    {
      const std::lock_guard lock{lock_};
      if (std::vector<event_ptr<Api>>& pool = spares(mode); !pool.empty()) {
        event_ptr<Api> spare = std::move(pool.back());
        pool.pop_back();
        return spare;
      }
    }
    return std::make_shared<const event<Api>>(mode);
  }

  /// Returns false if there is no memory.
  [[nodiscard]] bool push(fence<Api> next) noexcept try {
    const std::lock_guard lock{lock_};
    fences_.push_back(std::move(next));
    return true;
  } catch (const std::bad_alloc&) {
    return false;
  }

  [[nodiscard]] std::size_t size() const noexcept {
    const std::lock_guard lock{lock_};
    return fences_.size();
  }

  /// It stays valid until it is popped.
  [[nodiscard]] const fence<Api>& operator[](std::size_t index) const noexcept {
    const std::lock_guard lock{lock_};
    return fences_[index];
  }

  /// An event that another queue still holds is not used again.
  void pop() noexcept try {
    fence<Api> passed;
    const std::lock_guard lock{lock_};
    passed = std::move(fences_.front());
    fences_.pop_front();
    for (event_ptr<Api>* const each : {&passed.start, &passed.end}) {
      if (each->use_count() == 1) spares((*each)->mode()).push_back(std::move(*each));
    }
  } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): the event is destroyed instead
  }

  /// The event that follows the device's work up to `ticket`; null if none of that is left, and nothing if no fence
  /// says.
  [[nodiscard]] std::optional<event_ptr<Api>> event_for(std::uint64_t ticket) const noexcept {
    const std::lock_guard lock{lock_};
    auto found = std::lower_bound(fences_.begin(), fences_.end(), ticket,
                                  [](const fence<Api>& each, std::uint64_t wanted) { return each.ticket < wanted; });
    if (found == fences_.end() || fences_.front().ticket > ticket) return std::nullopt;
    while (!found->end && !found->lost && found != fences_.begin()) --found;
    if (found->lost) return std::nullopt;
    return found->end;
  }

 private:
  [[nodiscard]] std::vector<event_ptr<Api>>& spares(timing mode) noexcept {
    return spares_[static_cast<std::size_t>(mode)];
  }

  mutable spin_lock lock_;
  std::deque<fence<Api>> fences_;
  std::array<std::vector<event_ptr<Api>>, 2> spares_;
};

}  // namespace hawser::detail::gpu

#pragma once

#include <array>
#include <atomic>
#include <cstdint>

#include <hawser/os/process.hpp>
#include <hawser/os/thread_fence.hpp>

namespace hawser::detail {

/// Lets one thread, the *owner*, into a critical section with no locked instruction. `tests/models/bias.pml` has the
/// protocol.
///
/// The owner marks its seat, and then looks whether it still is the owner. An evictor says that it is not, fences all
/// threads, and then looks at the seat. A former owner may mark its seat at any later time, so a seat is never another
/// thread's. `grant` and `try_evict` are for one thread at a time, under a lock of the caller's.
class thread_bias {
 public:
  /// 0 outside the section. Store that, with release, to leave.
  using mark = std::atomic<std::uint8_t>;

  /// Null unless the caller is the owner, and is outside.
  [[nodiscard, gnu::always_inline]] mark* try_enter(std::uint8_t as) noexcept {
    seat* const own = owner_.load(std::memory_order_acquire);
    // The mark is acquired for a thread that has the id of one that has ended.
    if (own == nullptr || own->thread != id_of_this_thread() || own->inside.load(std::memory_order_acquire) != 0)
      return nullptr;
    own->inside.store(as, std::memory_order_relaxed);
    fence_for_the_compiler();
    if (owner_.load(std::memory_order_acquire) == own) [[likely]]
      return &own->inside;
    own->inside.store(0, std::memory_order_release);
    return nullptr;
  }

  /// After an eviction has succeeded: makes the caller the owner, with that mark. Null if all seats are taken.
  [[nodiscard, gnu::cold]] mark* grant(std::uint8_t as) noexcept {
    for (seat& each : seats_) {
      if (!can_fence_all_threads() || (each.thread != 0 && each.thread != id_of_this_thread())) continue;
      if (each.thread == 0) each.thread = id_of_this_thread();
      each.inside.store(as, std::memory_order_relaxed);
      latest_.store(&each);
      owner_.store(&each);
      return &each.inside;
    }
    return nullptr;
  }

  [[nodiscard]] bool has_owner() const noexcept { return owner_.load(std::memory_order_relaxed) != nullptr; }

  /// Whether nobody is the owner, or may still be inside as one.
  [[nodiscard]] bool is_vacant() const noexcept { return latest_.load() == nullptr; }

  /// Ends the ownership. Returns whether the owner has left, and then acquires its writes.
  [[nodiscard, gnu::noinline]] bool try_evict() noexcept {
    const seat* const last = latest_.load(std::memory_order_relaxed);
    if (last == nullptr) return true;
    if (owner_.exchange(nullptr) != nullptr && last->thread != id_of_this_thread()) fence_all_threads();
    if (last->inside.load(std::memory_order_acquire) != 0) return false;
    latest_.store(nullptr);
    return true;
  }

  /// For any thread. If another may be inside as the owner, it fences all threads and returns that one's mark.
  [[nodiscard]] const mark* look_at_other_owner() const noexcept {
    const seat* const last = latest_.load();
    if (last == nullptr || last->thread == id_of_this_thread()) return nullptr;
    fence_all_threads();
    return &last->inside;
  }

 private:
  struct seat {
    std::uintptr_t thread = 0;  ///< Set once, before the seat is first published.
    mark inside{0};
  };

  std::atomic<seat*> owner_{nullptr};
  std::atomic<seat*> latest_{nullptr};  ///< The owner's, until that is known to have left for good.
  std::array<seat, 4> seats_;
};

}  // namespace hawser::detail

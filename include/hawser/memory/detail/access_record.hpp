#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <utility>

#include <hawser/memory/detail/cpu_writers.hpp>
#include <hawser/memory/detail/mark_map.hpp>
#include <hawser/memory/detail/open_access.hpp>
#include <hawser/os/spin_lock.hpp>
#include <hawser/sync/detail/generation.hpp>

namespace hawser::detail {

/// The unfinished and the failed accesses to one object's bytes. Whoever holds its lock may use it.
///
/// While one queue alone uses some bytes, it has nothing to wait for. So the record keeps such spans at hand, and lets
/// that queue renew its marks under its `queue_lock` alone. Anybody else who takes the record's lock ends that.
class access_record {
 public:
  /// Whether there is nothing to wait for and no failure. Takes no lock, and acquires the writes of what has been
  /// forgotten.
  [[nodiscard]] bool is_clear() const noexcept { return is_clear_.load(std::memory_order_acquire); }

  void lock() noexcept { lock_for(nullptr); }

  /// For the holder of that queue's lock.
  [[gnu::noinline]] void lock_for(const generation* queue) noexcept {
    lock_.lock();
    if (const generation* const owner = owner_.load(std::memory_order_relaxed); owner != nullptr && owner != queue)
      take_back();
  }

  [[gnu::noinline]] void unlock() noexcept {
    if (owner_.load(std::memory_order_relaxed) != nullptr) refresh();
    is_clear_.store(!marks.has_marks() && open == nullptr, std::memory_order_release);
    lock_.unlock();
  }

  /// For a submitter that is noting: its queue's marks on exactly these bytes, if they are at hand; otherwise null.
  [[nodiscard, gnu::always_inline]] queue_marks* at_hand(const generation* queue, byte_span bytes) noexcept {
    if (owner_.load() != queue) [[unlikely]]
      return nullptr;
    if (at_hand_[0].bytes == bytes) [[likely]]
      return at_hand_[0].marks;
    return search(bytes.begin, bytes.end);
  }

  /// For the holder of this lock and the queue's, if no other queue has marks on the span or near it.
  [[gnu::noinline]] void keep_at_hand(const generation_ptr& queue, marked_span& span) noexcept {
    // Queues that take turns would only pass the record back and forth.
    if (std::exchange(latest_queue_, queue.get()) != queue.get()) return;
    if (marks.take_erased() || owner_.load(std::memory_order_relaxed) == nullptr) at_hand_ = {};
    if (owner_.load(std::memory_order_relaxed) == nullptr) {
      kept_owner_ = queue;
      owner_.store(queue.get(), std::memory_order_relaxed);
    }
    for (marked_span* moved = &span; shortcut & each : at_hand_) {
      if (moved = std::exchange(each.span, moved); moved == nullptr || moved == &span) break;
    }
  }

 private:
  /// A span, and what is in it as of the latest unlocking.
  struct shortcut {
    byte_span bytes;
    queue_marks* marks = nullptr;
    marked_span* span = nullptr;
  };

  [[nodiscard, gnu::noinline]] queue_marks* search(std::uint64_t begin, std::uint64_t end) const noexcept {
    for (const shortcut& each : at_hand_) {
      if (each.bytes.begin == begin && each.bytes.end == end) return each.marks;
    }
    return nullptr;
  }

  [[gnu::noinline]] void take_back() noexcept {
    owner_.store(nullptr);
    kept_owner_->queue->lock().await_notes();
    kept_owner_ = nullptr;
    latest_queue_ = nullptr;
  }

  void refresh() noexcept {
    if (marks.take_erased()) at_hand_ = {};
    for (shortcut& each : at_hand_) {
      if (each.span == nullptr) break;
      each.bytes = each.span->bytes;
      each.marks = each.span->marks.size() == 1 ? each.span->marks.data() : nullptr;
    }
  }

  std::atomic<const generation*> owner_{nullptr};
  std::array<shortcut, 8> at_hand_{};  ///< The latest first.
  generation_ptr kept_owner_;
  const generation* latest_queue_ = nullptr;  ///< Only to compare with.
  spin_lock lock_;
  std::atomic<bool> is_clear_{true};

 public:
  mark_map marks;
  open_access* open = nullptr;
  cpu_writers writers;  ///< It has a lock of its own, which may be taken under this one.
};

}  // namespace hawser::detail

#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

#include <hawser/aql/backend.hpp>
#include <hawser/aql/detail/packet_ring.hpp>
#include <hawser/aql/packet.hpp>
#include <hawser/backend/hsa/api.hpp>
#include <hawser/backend/hsa/runtime.hpp>
#include <hawser/base/detail/cpu.hpp>
#include <hawser/base/detail/sanitizer.hpp>
#include <hawser/queue/detail/slot_limit.hpp>

namespace hawser::detail::hsa {

/// Owns one of the runtime's queues, whether a GPU or the library consumes it. Thread-safe.
class owned_queue {
 public:
  owned_queue(hsa_queue_t* adopted, aql::producers producers) noexcept
      : native_{adopted},
        slots_{static_cast<aql::packet*>(adopted->base_address), adopted->size},
        single_{producers == aql::producers::one} {}

  owned_queue(const owned_queue&) = delete;
  owned_queue& operator=(const owned_queue&) = delete;

  /// Also waits for its error callback, if that is running.
  ~owned_queue() {
    if (!runtime::inherited()) ::hsa_queue_destroy(native_);
  }

  [[nodiscard]] hsa_queue_t* native() const noexcept { return native_; }
  [[nodiscard]] std::span<aql::packet> packets() const noexcept { return slots_; }
  [[nodiscard]] aql::packet& slot(std::uint64_t id) const noexcept { return slot_of(slots_, id); }
  [[nodiscard]] std::uint64_t write_index() const noexcept { return ::hsa_queue_load_write_index_relaxed(native_); }

  /// Acquires.
  [[nodiscard]] std::uint64_t read_index() const noexcept {
    const std::uint64_t index = ::hsa_queue_load_read_index_scacquire(native_);
    note_acquire(native_);
    return index;
  }

  void ring_doorbell(std::uint64_t id) const noexcept {
    ::hsa_signal_store_screlease(native_->doorbell_signal, static_cast<std::int64_t>(id));
  }

  /// The consumer wrote last to a free slot, and a producer's next atomic operation would wait for that line.
  void prefetch_after(std::uint64_t id) const noexcept { prefetch_for_write(&slot(id + 8)); }

  /// Whether the slots of all ids below `end` are free.
  template <class ReadIndex>
  [[nodiscard]] bool admits(std::uint64_t end, ReadIndex read) noexcept {
    return limit_.admits(end, slots_.size(), read);
  }

  /// As `packet_ring` does it, beside producers that call the runtime themselves.
  template <class ReadIndex>
  [[nodiscard]] std::optional<std::uint64_t> try_reserve(std::size_t count, ReadIndex read) noexcept {
    std::uint64_t id = single_ ? write_index() : guess_.load(std::memory_order_relaxed);
    do {
      if (!admits(id + count, read)) return std::nullopt;
    } while (!take(id, count));
    return id;
  }

 private:
  /// Advances the write index from `id`, or finds it elsewhere and corrects `id`.
  [[nodiscard]] bool take(std::uint64_t& id, std::size_t count) noexcept {
    const std::uint64_t expected = id;
    if (single_) {
      ::hsa_queue_store_write_index_screlease(native_, id + count);
    } else {
      id = ::hsa_queue_cas_write_index_scacq_screl(native_, id, id + count);
      guess_.store(id == expected ? id + count : id, std::memory_order_relaxed);
    }
    return id == expected;
  }

  hsa_queue_t* native_;
  std::span<aql::packet> slots_;
  bool single_;  ///< The runtime calls every queue of a GPU a multi-producer one.
  slot_limit limit_;
  std::atomic<std::uint64_t> guess_{0};  ///< Never above the write index. It spares a call to read that.
};

}  // namespace hawser::detail::hsa

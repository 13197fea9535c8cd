#pragma once

#include <atomic>
#include <cstddef>
#include <exception>
#include <mutex>
#include <source_location>
#include <utility>

#include <hawser/device/concepts.hpp>
#include <hawser/memory/observer.hpp>
#include <hawser/os/spin_lock.hpp>

namespace hawser::detail {

/// The longest cache line that a sync works on, on any CPU that is not coherent with its devices.
inline constexpr std::size_t longest_line = 128;

/// Whether no other part of an allocation of `size` bytes shares a cache line with this one. If one does, writing the
/// range without fetching it first would write the neighbour's stale bytes back with it.
[[nodiscard]] constexpr bool owns_its_lines(byte_range range, std::size_t size) noexcept {
  const std::size_t end = range.offset + range.size;
  return range.offset % longest_line == 0 && (end % longest_line == 0 || end == size);
}

/// Turns the CPU's accesses to one allocation into its backend's syncs. Thread-safe. No range is empty.
///
/// A backend that syncs ranges gets each call as it comes. One that syncs whole allocations gets exactly one end for
/// each begin, however the manual syncs are used, and is not made to discard what another access has written.
///
/// Relaxed order suffices, since accesses to the same bytes are ordered by the program.
class cache_syncs {
 public:
  cache_syncs(const cache_syncs&) = delete;
  cache_syncs& operator=(const cache_syncs&) = delete;

  /// Returns the mode that `end` must be given.
  [[nodiscard]] access_mode begin(byte_range range, access_mode mode, const call_site& from) {
    if (const std::exception_ptr lost = swap_lost_error(nullptr)) std::rethrow_exception(lost);
    tell({.step = cpu_step::begin, .range = range, .mode = mode, .from = from});
    if (whole_) {
      if (mode == access_mode::write && !owns_its_lines(range, capacity())) mode = access_mode::read_write;
      if (mode != access_mode::write && has_writers()) flush(range);
    }
    begin_on_backend(range, mode);
    if (mode != access_mode::read) writers_.fetch_add(1, std::memory_order_relaxed);
    return mode;
  }

  void end(byte_range range, access_mode mode, const call_site& from) {
    try {
      tell({.step = cpu_step::end, .range = range, .mode = mode, .from = from});
      end_on_backend(range, mode);
    } catch (...) {
      retire(mode);
      throw;
    }
    retire(mode);
  }

  /// For destructors: a failure is kept, and the next begin throws it.
  void end_quietly(byte_range range, access_mode mode, const call_site& from) noexcept {
    try {
      end(range, mode, from);
    } catch (...) {
      swap_lost_error(std::current_exception());
    }
  }

  void sync_for_cpu(byte_range range, std::source_location where) {
    if (const std::exception_ptr lost = swap_lost_error(nullptr)) std::rethrow_exception(lost);
    tell({.step = cpu_step::sync_for_cpu, .range = range, .from = {"sync_for_cpu", where}});
    if (!whole_) return begin_on_backend(range, access_mode::read_write);
    if (!end_manual_access(range) && has_writers()) flush(range);
    begin_on_backend(range, access_mode::read_write);
    manual_writers_.fetch_add(1, std::memory_order_relaxed);
    if (manual_access_.exchange(true, std::memory_order_relaxed)) end_on_backend(range, access_mode::read_write);
  }

  void sync_for_device(byte_range range, std::source_location where) {
    tell({.step = cpu_step::sync_for_device, .range = range, .from = {"sync_for_device", where}});
    if (!whole_) return end_on_backend(range, access_mode::read_write);
    if (!end_manual_access(range)) flush(range);
    std::size_t seen = manual_writers_.load(std::memory_order_relaxed);
    while (seen != 0 && !manual_writers_.compare_exchange_weak(seen, seen - 1, std::memory_order_relaxed)) {
    }
  }

  /// Lets the device see what an open guard has written so far.
  [[gnu::cold]] void flush_guard(byte_range range, access_mode mode, const call_site& from) {
    tell({.step = cpu_step::flush, .range = range, .mode = mode, .from = from});
    whole_ ? flush(range) : end_on_backend(range, access_mode::write);
  }

  /// Whether each sync covers the whole allocation.
  [[nodiscard]] bool whole() const noexcept { return whole_; }

  /// False while the memory is coherent, and its accesses come here only to be observed.
  [[nodiscard]] virtual bool moves_data() const = 0;

  [[nodiscard]] virtual std::size_t capacity() const = 0;

  /// Shows the backend a timeline that will order accesses to this memory, as a signal would.
  virtual void introduce(timeline& order) = 0;

 protected:
  explicit cache_syncs(bool whole) noexcept : whole_{whole} {}
  ~cache_syncs() = default;

  /// Ends what `sync_for_cpu` began on a whole allocation, and returns whether there was anything.
  bool end_manual_access(byte_range range) {
    if (!manual_access_.exchange(false, std::memory_order_relaxed)) return false;
    end_on_backend(range, access_mode::read_write);
    return true;
  }

 private:
  virtual void tell(const cpu_event& event) = 0;
  virtual void begin_on_backend(byte_range range, access_mode mode) = 0;
  virtual void end_on_backend(byte_range range, access_mode mode) = 0;

  [[nodiscard]] bool has_writers() const noexcept {
    return writers_.load(std::memory_order_relaxed) != 0 || manual_writers_.load(std::memory_order_relaxed) != 0;
  }

  void retire(access_mode mode) noexcept {
    if (mode != access_mode::read) writers_.fetch_sub(1, std::memory_order_relaxed);
  }

  /// Writes the cache back. Beginning to write alone discards nothing.
  void flush(byte_range range) {
    begin_on_backend(range, access_mode::write);
    end_on_backend(range, access_mode::write);
  }

  std::exception_ptr swap_lost_error(std::exception_ptr next) noexcept {
    const std::lock_guard lock{lost_lock_};
    return std::exchange(lost_error_, std::move(next));
  }

  bool whole_;
  std::atomic<bool> manual_access_{false};  ///< The backend has had a begin from `sync_for_cpu`, and not yet its end.
  std::atomic<std::size_t> manual_writers_{0};  ///< Calls of `sync_for_cpu` that no `sync_for_device` has answered.
  std::atomic<std::size_t> writers_{0};
  spin_lock lost_lock_;
  std::exception_ptr lost_error_;
};

/// One begin of CPU access, and the duty to end it exactly once. The allocation must outlive it.
class cpu_access {
 public:
  cpu_access() noexcept = default;

  /// `syncs` is null for memory that needs none.
  cpu_access(cache_syncs* syncs, byte_range range, access_mode mode, const call_site& from)
      : syncs_{range.size != 0 ? syncs : nullptr},
        range_{range},
        mode_{syncs_ != nullptr ? syncs_->begin(range, mode, from) : mode},
        from_{from} {}

  cpu_access(cpu_access&& other) noexcept
      : syncs_{std::exchange(other.syncs_, nullptr)}, range_{other.range_}, mode_{other.mode_}, from_{other.from_} {}

  cpu_access& operator=(cpu_access other) noexcept {
    std::swap(syncs_, other.syncs_);
    std::swap(range_, other.range_);
    std::swap(mode_, other.mode_);
    std::swap(from_, other.from_);
    return *this;
  }

  ~cpu_access() {
    if (syncs_ != nullptr) syncs_->end_quietly(range_, mode_, from_);
  }

  /// Ends the access now, and throws if that fails.
  void end() {
    if (cache_syncs* const syncs = std::exchange(syncs_, nullptr)) syncs->end(range_, mode_, from_);
  }

 private:
  cache_syncs* syncs_ = nullptr;
  byte_range range_;
  access_mode mode_ = access_mode::read;
  call_site from_;
};

}  // namespace hawser::detail

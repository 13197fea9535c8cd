#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <source_location>
#include <utility>

#include <hawser/base/error.hpp>
#include <hawser/device/concepts.hpp>
#include <hawser/memory/detail/byte_span.hpp>
#include <hawser/memory/detail/cpu_writers.hpp>
#include <hawser/memory/observer.hpp>
#include <hawser/os/thread_role.hpp>

namespace hawser::detail {

/// Who makes an access.
enum class accessor : std::uint8_t {
  cpu,
  pointer,  ///< The CPU, through a pointer that stays in use while commands run, as an exported tensor's does.
  device,   ///< One that the program drives.
};

/// An access to part of an allocation.
struct memory_use {
  [[nodiscard]] bool writes() const noexcept { return mode != access_mode::read; }

  byte_range range;
  access_mode mode = access_mode::read;
  call_site from;
  accessor by = accessor::cpu;
};

/// Turns the accesses to one allocation into its backend's syncs. Thread-safe. No range is empty.
///
/// A sync that fetches discards what the cache holds, and on some kernels so does the end of a read. So neither is ever
/// done to a line in which the CPU is writing. Nor need it be: the writer has fetched that line, and the order keeps
/// devices from writing there since. A backend that syncs whole allocations gets exactly one end for each begin.
class cache_syncs {
 public:
  /// An access from its `begin` to its `end`. It must not move meanwhile.
  struct open_use : memory_use, cpu_writer {
    bool has_backend_begun = true;
  };

  cache_syncs(const cache_syncs&) = delete;
  cache_syncs& operator=(const cache_syncs&) = delete;

  /// It may change the mode.
  [[gnu::noinline]] void begin(open_use& use) {
    const auto lock = writers_->lock();
    rethrow_lost_error();
    if (use.by == accessor::device) return lend(use);
    if (use.by == accessor::pointer) note_pointer();
    tell({.step = cpu_step::begin, .range = use.range, .mode = use.mode, .from = use.from});
    if (use.mode == access_mode::write && !is_all_that_it_syncs(use.range)) use.mode = access_mode::read_write;
    whole_ ? begin_whole(use) : begin_range(use);
    if (!use.writes()) return;
    if (use.by == accessor::pointer) return static_cast<void>(++writers_->tensors);
    use.lines = covered(use.range);
    use.thread = number_of_this_thread();
    writers_->add(use);
  }

  /// The access is over even if this throws.
  [[gnu::noinline]] void end(const open_use& use) {
    const auto lock = writers_->lock();
    if (use.by == accessor::device) return take_back(use);
    if (use.writes()) use.by == accessor::pointer ? static_cast<void>(--writers_->tensors) : writers_->remove(use);
    tell({.step = cpu_step::end, .range = use.range, .mode = use.mode, .from = use.from});
    if (!use.has_backend_begun) return;
    if (use.writes()) return end_on_backend(use.range, use.mode);
    if (whole_) {
      const bool has_writes = writers_->count_in(covered(use.range)) != 0 || writers_->has_raw_outside();
      return end_on_backend(use.range, has_writes ? access_mode::read_write : access_mode::read);
    }
    writers_->for_each_gap(span_of(use.range), 0, [&](byte_span gap) { end_on_backend(range_of(gap), use.mode); });
  }

  /// For destructors: a failure is kept, and the next begin throws it.
  [[gnu::noinline]] void end_quietly(const open_use& use) noexcept {
    try {
      end(use);
    } catch (...) {
      const auto lock = writers_->lock();
      lost_error_ = std::current_exception();
    }
  }

  [[gnu::noinline]] void sync_for_cpu(byte_range range, std::source_location where) {
    const auto lock = writers_->lock();
    rethrow_lost_error();
    tell({.step = cpu_step::sync_for_cpu, .range = range, .from = {"sync_for_cpu", where}});
    fetch_again(range);
    if (whole_) writers_->open_raw(span_of(range));
  }

  [[gnu::noinline]] void sync_for_device(byte_range range, std::source_location where) {
    const auto lock = writers_->lock();
    tell({.step = cpu_step::sync_for_device, .range = range, .from = {"sync_for_device", where}});
    whole_ ? write_back(range) : end_on_backend(range, access_mode::read_write);
    writers_->close_raw(span_of(range));
  }

  /// Lets the device see what an open guard has written so far.
  [[gnu::cold]] void flush_guard(const memory_use& guard) {
    const auto lock = writers_->lock();
    tell({.step = cpu_step::flush, .range = guard.range, .mode = guard.mode, .from = guard.from});
    write_back(guard.range);
  }

  /// Says that the program has a pointer to the memory. Guards leave the cache ready for a device, but that may not.
  void note_pointer() noexcept {
    if (!has_pointers_.load(std::memory_order_relaxed)) has_pointers_.store(true, std::memory_order_relaxed);
  }

  /// Says that a buffer ends there. What lies beyond the last one is nobody's, and need not be fetched.
  void note_buffer_end(std::size_t end) noexcept {
    std::size_t seen = used_.load(std::memory_order_relaxed);
    while (seen < end && !used_.compare_exchange_weak(seen, end, std::memory_order_relaxed)) {
    }
  }

  /// Says where the memory starts in its record, and who else maps it; null if nobody can. Only before any other thread
  /// has this.
  void place(std::uint64_t start, cpu_writers* shared) noexcept {
    start_ = start;
    writers_ = shared != nullptr && !has_own_cache_ ? shared : &own_writers_;
  }

  /// The bytes of the record that the syncs of an access to `range` may disturb.
  [[nodiscard]] byte_span covered(byte_range range) const {
    return whole_ ? span_of({.offset = 0, .size = capacity()}) : span_of(range).lines();
  }

  /// False while the memory is coherent, and its accesses come here only to be observed.
  [[nodiscard]] virtual bool moves_data() const = 0;

  /// Shows the backend a timeline that will order accesses to this memory, as a signal would.
  virtual void introduce(timeline& order) = 0;

 protected:
  /// A backend that only imitates a cache has one for each mapping.
  cache_syncs(bool whole, bool has_own_cache) noexcept : whole_{whole}, has_own_cache_{has_own_cache} {}
  ~cache_syncs() = default;

  /// Whether each sync covers the whole allocation.
  [[nodiscard]] bool whole() const noexcept { return whole_; }

 private:
  [[nodiscard]] virtual std::size_t capacity() const = 0;
  virtual void tell(const cpu_event& event) = 0;
  virtual void begin_on_backend(byte_range range, access_mode mode) = 0;
  virtual void end_on_backend(byte_range range, access_mode mode) = 0;

  [[nodiscard]] byte_span span_of(byte_range range) const noexcept {
    return {.begin = start_ + range.offset, .end = start_ + range.offset + range.size};
  }

  /// The part of the bytes that is in this allocation.
  [[nodiscard]] byte_range range_of(byte_span bytes) const {
    const auto offset = static_cast<std::size_t>(std::max(bytes.begin, start_) - start_);
    return {.offset = offset, .size = std::min(static_cast<std::size_t>(bytes.end - start_), capacity()) - offset};
  }

  /// Whether no other bytes share a sync with these. Otherwise a write must fetch, or else it would write its
  /// neighbours' stale bytes back, and keep them from being fetched meanwhile.
  [[nodiscard]] bool is_all_that_it_syncs(byte_range range) const {
    const std::size_t used = used_.load(std::memory_order_relaxed);
    const bool is_last = range.offset + range.size >= (used != 0 ? used : capacity());
    return covered(range).begin == span_of(range).begin && (is_last || covered(range).end == span_of(range).end);
  }

  void begin_range(const open_use& use) {
    if (use.mode == access_mode::write) return begin_on_backend(use.range, use.mode);
    // A writer fetches for all who share its lines.
    writers_->for_each_gap(use.writes() ? span_of(range_of(covered(use.range))) : span_of(use.range), 0,
                           [&](byte_span gap) { begin_on_backend(range_of(gap), use.mode); });
  }

  /// Beginning to write alone discards nothing.
  void begin_whole(open_use& use) {
    if (use.mode != access_mode::write && is_fetched_for_a_writer(0, use.from)) {
      use.has_backend_begun = use.writes();
      if (use.writes()) use.mode = access_mode::write;
    }
    if (!use.has_backend_begun) return;
    if (use.mode != access_mode::write && writers_->has_raw_outside()) write_back(use.range);
    begin_on_backend(use.range, use.mode);
  }

  /// For a whole allocation. Throws if a writer has fetched only a part, through a mapping that syncs ranges.
  [[nodiscard]] bool is_fetched_for_a_writer(std::uint32_t ignored, const call_site& from) const {
    const std::uint64_t count = writers_->count_in(covered({}), ignored);
    if (count == 0 || count == capacity()) return count != 0;
    throw_error(errc::invalid_argument, text_of(from), " syncs a whole dma-buf, and would discard the ", count,
                " bytes of it that are being written through its exporter's buffer; end that access first");
  }

  /// Fetches for raw pointers. This thread's guards are not writing just now, so their lines are written back instead
  /// of spared.
  void fetch_again(byte_range range) {
    const std::uint32_t thread = number_of_this_thread();
    const byte_span bytes = whole_ ? covered(range) : span_of(range);
    if (whole_ && is_fetched_for_a_writer(thread, {"sync_for_cpu", {}})) return;
    if (writers_->count_in(bytes) != 0 || (whole_ && writers_->has_raw_outside(span_of(range)))) write_back(range);
    writers_->for_each_gap(bytes, thread,
                           [&](byte_span gap) { begin_on_backend(range_of(gap), access_mode::read_write); });
    if (whole_) end_on_backend(range, access_mode::read_write);
  }

  void write_back(byte_range range) {
    if (whole_) begin_on_backend(range, access_mode::write);
    end_on_backend(range, access_mode::write);
  }

  void lend(const memory_use& use) {
    if (has_pointers_.load(std::memory_order_relaxed)) {
      tell({.step = cpu_step::sync_for_device, .range = use.range, .from = use.from});
      write_back(use.range);
    }
    tell({.step = cpu_step::lend, .range = use.range, .mode = use.mode, .from = use.from});
  }

  void take_back(const memory_use& use) {
    tell({.step = cpu_step::take_back, .range = use.range, .mode = use.mode, .from = use.from});
    if (!use.writes() || !has_pointers_.load(std::memory_order_relaxed)) return;
    tell({.step = cpu_step::sync_for_cpu, .range = use.range, .from = use.from});
    fetch_again(use.range);
  }

  void rethrow_lost_error() {
    if (lost_error_) std::rethrow_exception(std::exchange(lost_error_, nullptr));
  }

  bool whole_;
  bool has_own_cache_;
  std::atomic<bool> has_pointers_{false};
  std::atomic<std::size_t> used_{0};  ///< Where the last buffer ends; 0 if that is not known.
  std::uint64_t start_ = 0;
  cpu_writers own_writers_;
  cpu_writers* writers_ = &own_writers_;
  std::exception_ptr lost_error_;  ///< Guarded by the lock of `writers_`.
};

/// The syncs of one access, and the duty to end them exactly once. The allocation must outlive it.
class synced_use {
 public:
  synced_use() noexcept = default;
  synced_use(const synced_use&) = delete;
  synced_use& operator=(const synced_use&) = delete;
  ~synced_use() { end_quietly(); }

  /// Once. `syncs` is null for memory that needs none.
  void begin(cache_syncs* syncs, const memory_use& use) {
    if (syncs == nullptr || use.range.size == 0) return;
    static_cast<memory_use&>(use_) = use;
    syncs->begin(use_);
    syncs_ = syncs;
  }

  /// Throws if the sync fails.
  void end() {
    if (cache_syncs* const syncs = std::exchange(syncs_, nullptr)) syncs->end(use_);
  }

  void end_quietly() noexcept {
    if (cache_syncs* const syncs = std::exchange(syncs_, nullptr)) syncs->end_quietly(use_);
  }

 private:
  cache_syncs* syncs_ = nullptr;
  cache_syncs::open_use use_;
};

}  // namespace hawser::detail

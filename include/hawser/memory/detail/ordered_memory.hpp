#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <new>
#include <utility>

#include <hawser/device/concepts.hpp>
#include <hawser/memory/detail/access_record.hpp>
#include <hawser/memory/detail/cache_syncs.hpp>
#include <hawser/os/per_process.hpp>
#include <hawser/os/process.hpp>

namespace hawser::detail {

/// Where an allocation's bytes are in an access record. Allocations that are the same memory share a record.
///
/// It joins one before any other thread has it, and is thread-safe from then on.
class ordered_memory {
 public:
  /// Where an allocation with a record of its own starts. A dma-buf that holds it may start before.
  static constexpr std::uint64_t usual_start = std::uint64_t{1} << 62;

  ordered_memory(const ordered_memory&) = delete;
  ordered_memory& operator=(const ordered_memory&) = delete;

  [[nodiscard]] access_record& record() const noexcept { return *record_; }
  [[nodiscard]] const std::shared_ptr<access_record>& shared_record() const noexcept { return record_; }

  /// A forked child has none of the commands that the record names, and must not look at it.
  [[nodiscard]] bool is_inherited() const noexcept { return process_.forked(); }

  [[nodiscard]] byte_span span_of(byte_range range) const noexcept {
    return {.begin = start_ + range.offset, .end = start_ + range.offset + range.size};
  }

  /// Null unless the CPU's accesses need syncs.
  [[nodiscard]] cache_syncs* needed_syncs() const {
    return syncs_ != nullptr && syncs_->moves_data() ? syncs_ : nullptr;
  }

  /// The bytes that an access to `range` may disturb, where `syncs` is what `needed_syncs` gave.
  [[nodiscard]] byte_span covered_by(byte_range range, const cache_syncs* syncs) const {
    return syncs != nullptr ? syncs->covered(range) : span_of(range);
  }

  void join(std::shared_ptr<access_record> record, std::uint64_t start) noexcept {
    record_ = std::move(record);
    start_ = start;
    if (syncs_ != nullptr) syncs_->place(start, &record_->writers);
  }

  /// See `cache_syncs::note_pointer`.
  void note_pointer() const noexcept {
    if (syncs_ != nullptr) syncs_->note_pointer();
  }

  /// See `cache_syncs::note_buffer_end`.
  void note_buffer(byte_range range) const noexcept {
    if (syncs_ != nullptr) syncs_->note_buffer_end(range.offset + range.size);
  }

  /// Joins the record of all borrowed memory, which goes by address.
  [[gnu::noinline]] void join_borrowed(byte_span addresses) noexcept {
    auto& all = per_process<borrowed_memory>();
    join({std::shared_ptr<access_record>{}, &all.record}, addresses.begin);
    if (syncs_ != nullptr) syncs_->place(start_, nullptr);
    note_pointer();
    borrowed_end_ = addresses.end;
    const std::lock_guard lock{all.record};
    next_ = std::exchange(all.first, this);
    link_ = &all.first;
    if (next_ != nullptr) next_->link_ = &next_;
  }

 protected:
  [[gnu::noinline]] ordered_memory() : record_{std::make_shared<access_record>()} {}

  [[gnu::noinline]] ~ordered_memory() {
    if (is_inherited()) {  // another thread may have been changing it, so it is leaked
      static_cast<void>(new (std::nothrow) std::shared_ptr<access_record>{std::move(record_)});
    } else if (borrowed_end_ != 0) {
      leave_borrowed();
    }
  }

  void set_syncs(cache_syncs* syncs) noexcept {
    syncs_ = syncs;
    syncs->place(start_, &record_->writers);
  }

 private:
  struct [[gnu::visibility("default")]] borrowed_memory {
    access_record record;
    ordered_memory* first = nullptr;  ///< Guarded by the record's lock.
  };

  /// Once no buffer stands on failed bytes, their owner may put anything there.
  [[gnu::cold]] void leave_borrowed() noexcept {
    auto& all = per_process<borrowed_memory>();
    const std::lock_guard lock{all.record};
    *link_ = next_;
    if (next_ != nullptr) next_->link_ = link_;
    all.record.marks.look({.begin = start_, .end = borrowed_end_}, [&all](marked_span& span) {
      span.forget_ended(false);
      if (span.marks.empty()) return;
      for (const ordered_memory* each = all.first; each != nullptr; each = each->next_) {
        if (span.bytes.overlaps({.begin = each->start_, .end = each->borrowed_end_})) return;
      }
      span.marks.clear();
    });
  }

  std::shared_ptr<access_record> record_;
  std::uint64_t start_ = usual_start;
  cache_syncs* syncs_ = nullptr;
  fork_stamp process_;

  // For borrowed memory.
  std::uint64_t borrowed_end_ = 0;
  ordered_memory* next_ = nullptr;
  ordered_memory** link_ = nullptr;
};

}  // namespace hawser::detail

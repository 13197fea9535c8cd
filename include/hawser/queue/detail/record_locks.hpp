#pragma once

#include <cstdint>
#include <span>

#include <hawser/base/detail/address.hpp>
#include <hawser/memory/detail/access_record.hpp>
#include <hawser/queue/detail/declared_access.hpp>

namespace hawser::detail {

/// Holds the locks of all records that a command's accesses are in. It takes them in the order of their addresses.
class record_locks {
 public:
  /// `queue` is as for `access_record::lock_for`.
  [[gnu::noinline]] record_locks(std::span<const declared_access> accesses, const generation* queue) noexcept
      : accesses_{accesses} {
    for (access_record* each = after(nullptr); each != nullptr; each = after(each)) each->lock_for(queue);
  }

  record_locks(const record_locks&) = delete;
  record_locks& operator=(const record_locks&) = delete;

  [[gnu::noinline]] ~record_locks() {
    for (access_record* each = after(nullptr); each != nullptr; each = after(each)) each->unlock();
  }

  /// Visits the accesses that are in a record.
  template <class Visit>
  void for_each(Visit visit) const {
    for (const declared_access& each : accesses_) {
      if (each.range.size != 0 && !each.memory->is_inherited()) visit(each);
    }
  }

 private:
  [[nodiscard]] access_record* after(const access_record* previous) const noexcept {
    access_record* next = nullptr;
    for_each([&](const declared_access& each) {
      const std::uint64_t place = address_of(&each.memory->record());
      if (place > address_of(previous) && (next == nullptr || place < address_of(next))) next = &each.memory->record();
    });
    return next;
  }

  std::span<const declared_access> accesses_;
};

}  // namespace hawser::detail

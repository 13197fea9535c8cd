#pragma once

#include <span>
#include <utility>

#include <hawser/base/detail/address.hpp>
#include <hawser/memory/detail/access_record.hpp>
#include <hawser/queue/detail/declared_access.hpp>

namespace hawser::detail {

/// Holds the locks of all records that a command's accesses are in. It takes them in the order of their addresses.
class record_locks {
 public:
  /// `queue` is as for `access_record::lock_for`.
  record_locks(std::span<declared_access> accesses, const generation* queue) noexcept {
    for (declared_access& each : accesses) insert(each);
    for (const declared_access* each = first_; each != nullptr; each = each->next_locked)
      each->memory->record().lock_for(queue);
  }

  record_locks(const record_locks&) = delete;
  record_locks& operator=(const record_locks&) = delete;

  ~record_locks() {
    for (const declared_access* each = first_; each != nullptr; each = each->next_locked)
      each->memory->record().unlock();
  }

 private:
  void insert(declared_access& access) noexcept {
    const auto place = [](const declared_access& of) { return address_of(&of.memory->record()); };
    declared_access** link = &first_;
    while (*link != nullptr && place(**link) < place(access)) link = &(*link)->next_locked;
    if (*link == nullptr || place(**link) != place(access)) access.next_locked = std::exchange(*link, &access);
  }

  declared_access* first_ = nullptr;  ///< Of a list with one access for each record.
};

}  // namespace hawser::detail

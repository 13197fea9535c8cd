#pragma once

#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

#include <hawser/memory/detail/ordered_memory.hpp>
#include <hawser/os/per_process.hpp>

namespace hawser::detail {

/// What tells memory that may come into the process more than once: a shared object's id, or a dma-buf's inode.
using alias_key = std::array<std::byte, 16>;

[[nodiscard]] inline alias_key key_of_file(int file) noexcept {
  struct stat status{};
  ::fstat(file, &status);
  const std::array<std::uint64_t, 2> numbers{status.st_dev, status.st_ino};
  alias_key key{};
  std::memcpy(key.data(), numbers.data(), key.size());
  return key;
}

/// The access records of the process's shared and imported memory, so that the same bytes always have the same. It
/// keeps nothing alive. Thread-safe. It is a template only so that programs that have no such memory do not compile it.
template <class Unused = void>
class [[gnu::visibility("default")]] aliases {
 public:
  void meet(ordered_memory& memory, const alias_key& key, std::uint64_t offset, bool joins) {
    const std::lock_guard lock{mutex_};
    if (entries_.size() == entries_.capacity())
      std::erase_if(entries_, [](const entry& each) { return each.record.expired(); });
    auto found = std::lower_bound(entries_.begin(), entries_.end(), key,
                                  [](const entry& each, const alias_key& wanted) { return each.key < wanted; });
    if (found == entries_.end() || found->key != key) found = entries_.insert(found, {key, {}, 0});
    if (std::shared_ptr<access_record> known = found->record.lock()) {
      if (joins) memory.join(std::move(known), found->start);
    } else {
      *found = {key, memory.shared_record(), memory.span_of({}).begin + offset};
    }
  }

 private:
  struct entry {
    alias_key key{};
    std::weak_ptr<access_record> record;
    std::uint64_t start = 0;
  };

  std::mutex mutex_;
  std::vector<entry> entries_;  ///< By key.
};

/// For new memory: joins the record of the object that it is, or else lends the object its own.
template <class Unused = void>
void import_alias(ordered_memory& memory, const alias_key& key) {
  per_process<aliases<Unused>>().meet(memory, key, 0, true);
}

/// For memory that is leaving as an object that starts at `offset` in it, which may have wrapped below zero.
template <class Unused = void>
void publish_alias(ordered_memory& memory, const alias_key& key, std::uint64_t offset) {
  if (!memory.is_inherited()) per_process<aliases<Unused>>().meet(memory, key, offset, false);
}

}  // namespace hawser::detail

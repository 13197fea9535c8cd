#pragma once

#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory>
#include <mutex>
#include <optional>
#include <string_view>
#include <type_traits>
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

/// Nothing before Linux 5.3, where all dma-bufs have one inode.
[[nodiscard]] inline std::optional<alias_key> key_of_dma_buf(int file) noexcept {
  struct statfs system{};
  if (::fstatfs(file, &system) != 0 || system.f_type == ANON_INODE_FS_MAGIC) return std::nullopt;
  return key_of_file(file);
}

/// A dma-buf as one open device has imported it.
struct import_key {
  friend bool operator==(const import_key&, const import_key&) = default;

  const void* context = nullptr;
  std::string_view kind;
  bool is_read_only = false;
};

/// The access records of the process's shared and imported memory, so that the same bytes always have the same. It
/// keeps nothing alive. Thread-safe. It is a template only so that programs that have no such memory do not compile it.
template <class Unused = void>
class [[gnu::visibility("default")]] aliases {
 public:
  void meet(ordered_memory& memory, const alias_key& key, std::uint64_t offset, bool joins) {
    const std::lock_guard lock{mutex_};
    if (entries_.size() == entries_.capacity())
      std::erase_if(entries_, [](const entry& each) { return each.record.expired(); });
    auto found = place_of(key);
    if (found == entries_.end() || found->key != key) found = entries_.insert(found, {.key = key});
    if (std::shared_ptr<access_record> known = found->record.lock()) {
      if (joins) memory.join(std::move(known), found->start);
    } else {
      *found = {.key = key, .record = memory.shared_record(), .start = memory.span_of({}).begin + offset};
    }
  }

  /// The allocation that the dma-buf has been imported as. If there is none, it lists and returns `made`, which may be
  /// null and must otherwise have been met.
  [[nodiscard]] std::shared_ptr<void> import_of(const alias_key& key, const import_key& how,
                                                std::shared_ptr<void> made) {
    const std::lock_guard lock{mutex_};
    const auto found = place_of(key);
    if (found == entries_.end() || found->key != key) return made;
    std::erase_if(found->imports, [](const imported& each) { return each.allocation.expired(); });
    for (const imported& each : found->imports) {
      if (std::shared_ptr<void> known = each.how == how ? each.allocation.lock() : nullptr) return known;
    }
    if (made) found->imports.push_back({how, made});
    return made;
  }

 private:
  struct imported {
    import_key how;
    std::weak_ptr<void> allocation;
  };

  struct entry {
    alias_key key{};
    std::weak_ptr<access_record> record{};
    std::uint64_t start = 0;
    std::vector<imported> imports{};
  };

  [[nodiscard]] auto place_of(const alias_key& key) noexcept {
    return std::lower_bound(entries_.begin(), entries_.end(), key,
                            [](const entry& each, const alias_key& wanted) { return each.key < wanted; });
  }

  std::mutex mutex_;
  std::vector<entry> entries_;  ///< By key.
};

/// For new memory: joins the record of the object that it is, or else lends the object its own.
template <class Unused = void>
void import_alias(ordered_memory& memory, const alias_key& key) {
  per_process<aliases<Unused>>().meet(memory, key, 0, true);
}

/// See `aliases::import_of`.
template <class Allocation>
[[nodiscard]] std::shared_ptr<Allocation> import_of(const alias_key& key, const import_key& how,
                                                    const std::shared_ptr<Allocation>& made) {
  using table = aliases<std::void_t<Allocation>>;
  return std::static_pointer_cast<Allocation>(per_process<table>().import_of(key, how, made));
}

/// For memory that is leaving as an object that starts at `offset` in it, which may have wrapped below zero.
template <class Unused = void>
void publish_alias(ordered_memory& memory, const alias_key& key, std::uint64_t offset) {
  if (!memory.is_inherited()) per_process<aliases<Unused>>().meet(memory, key, offset, false);
}

}  // namespace hawser::detail

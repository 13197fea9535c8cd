#pragma once

#include <array>
#include <cstddef>
#include <cstdlib>
#include <mutex>
#include <new>

#include <hawser/base/detail/cpu.hpp>
#include <hawser/base/detail/sanitizer.hpp>
#include <hawser/os/per_process.hpp>
#include <hawser/os/spin_lock.hpp>

namespace hawser::detail {

/// Keeps a few freed blocks of each small size, so that a pipeline in its steady state does not use the heap. Any
/// thread may free a block, and so may a forked child, which a `std::pmr` pool would not allow. Thread-safe.
class [[gnu::visibility("default")]] spare_blocks {
 public:
  /// The block is aligned to `sharing_distance`.
  [[nodiscard, gnu::noinline]] static void* take(std::size_t size) {
    if (shelf* const own = shelf_for(size)) {
      const std::lock_guard lock{own->lock};
      if (own->count != 0) return own->blocks[--own->count];
    }
    [[maybe_unused]] static const int registered = std::atexit(close);
    return ::operator new(units_in(size) * sharing_distance, std::align_val_t{sharing_distance});
  }

  [[gnu::noinline]] static void give_back(void* block, std::size_t size) noexcept {
    if (shelf* const own = shelf_for(size)) {
      const std::lock_guard lock{own->lock};
      if (own->count != own->blocks.size() && !own->is_closed)
        return static_cast<void>(own->blocks[own->count++] = block);
    }
    ::operator delete(block, std::align_val_t{sharing_distance});
  }

 private:
  struct shelf {
    spin_lock lock;
    bool is_closed = false;
    std::size_t count = 0;
    std::array<void*, 30> blocks{};
  };

  /// Runs at exit, or when the plug-in that holds the shelves is unloaded, which would lose their blocks. A shelf can
  /// only be in use at exit, when it need not be emptied.
  [[gnu::cold]] static void close() noexcept {
    for (shelf& each : per_process<spare_blocks>().shelves_) {
      const std::unique_lock lock{each.lock, std::try_to_lock};
      if (!lock) continue;
      each.is_closed = true;
      while (each.count != 0) ::operator delete(each.blocks[--each.count], std::align_val_t{sharing_distance});
    }
  }

  static constexpr std::size_t units_in(std::size_t size) noexcept {
    return (size + sharing_distance - 1) / sharing_distance;
  }

  /// Null if such blocks are not kept. None are for a sanitizer, which is to see each one freed.
  [[nodiscard]] static shelf* shelf_for(std::size_t size) noexcept {
    auto& shelves = per_process<spare_blocks>().shelves_;
    return units_in(size) < shelves.size() && !thread_sanitizer && !address_sanitizer ? &shelves[units_in(size)]
                                                                                      : nullptr;
  }

  std::array<shelf, 16> shelves_;
};

/// A base for what is made and destroyed for each frame, whose objects then come from `spare_blocks`.
struct recycled {
  // NOLINTBEGIN(misc-new-delete-overloads, cert-dcl54-cpp): the delete that goes with it needs the size
  [[nodiscard]] static void* operator new(std::size_t size) { return spare_blocks::take(size); }
  static void operator delete(void* block, std::size_t size) noexcept { spare_blocks::give_back(block, size); }
  // NOLINTEND(misc-new-delete-overloads, cert-dcl54-cpp)
};

/// An allocator of `spare_blocks`.
template <class T>
struct recycling {
  using value_type = T;

  recycling() noexcept = default;

  template <class Other>
  recycling(const recycling<Other>& /*other*/) noexcept {}

  [[nodiscard]] static T* allocate(std::size_t count) { return static_cast<T*>(spare_blocks::take(count * sizeof(T))); }
  static void deallocate(T* block, std::size_t count) noexcept { spare_blocks::give_back(block, count * sizeof(T)); }

  friend bool operator==(recycling, recycling) noexcept = default;
};

}  // namespace hawser::detail

#pragma once

#include <algorithm>
#include <cstddef>
#include <cstring>

#include <hawser/backend/checked/bytes.hpp>
#include <hawser/backend/host/memory.hpp>
#include <hawser/base/detail/address.hpp>
#include <hawser/base/detail/cpu.hpp>
#include <hawser/device/concepts.hpp>

namespace hawser::detail::checked {

/// A cache that holds every line of some memory, and never evicts one. Locked.
///
/// A third copy has what each line held when it was last moved, so the bytes that differ from it are those that the
/// CPU has written since. No call stores to a line of the CPU's that stays the same, which another thread may be
/// reading.
class cache {
 public:
  /// Both are `size` bytes long, and start at the same place in a line.
  cache(std::byte* cpu, std::byte* device, std::size_t size)
      : cpu_{cpu},
        device_{device},
        size_{size},
        skew_{static_cast<std::size_t>(address_of(cpu) % cache_line)},
        clean_{memory_request{.size_bytes = size}} {}

  /// The lines that `range` touches, as far as they are within the memory.
  [[nodiscard]] byte_range lines_of(byte_range range) const noexcept {
    const std::size_t begin = (range.offset + skew_) / cache_line * cache_line;
    return between(std::max(begin, skew_) - skew_,
                   std::min(round_up(end_of(range) + skew_, cache_line) - skew_, size_));
  }

  /// From the first byte of `range` that the CPU has written to the last.
  [[nodiscard]] byte_range dirty(byte_range range) const noexcept { return difference(cpu_, clean_.data(), range); }

  /// From the first byte of `range` that a fetch would change to the last.
  [[nodiscard]] byte_range stale(byte_range range) const noexcept { return difference(cpu_, device_, range); }

  /// Calls `visit` with the dirty part of each run of dirty lines.
  template <class Visit>
  void for_each_dirty(byte_range range, Visit visit) const {
    for_each_run(cpu_, clean_.data(), range, [&](byte_range run) { visit(dirty(run)); });
  }

  /// Discards what the CPU has written.
  void fetch(byte_range range) noexcept {
    for_each_run(cpu_, device_, lines_of(range), [this](byte_range run) { copy(cpu_, device_, run); });
    forget_writes(lines_of(range));
  }

  /// A dirty line goes back whole, over whatever the device has written there.
  void write_back(byte_range range) noexcept {
    for_each_run(cpu_, clean_.data(), lines_of(range), [this](byte_range run) { write_back_all(run); });
  }

  /// For lines that the CPU has written, though perhaps with the bytes that they had.
  void write_back_all(byte_range range) noexcept {
    forget_writes(lines_of(range));  // first, so that what another thread writes meanwhile stays dirty
    copy(device_, clean_.data(), lines_of(range));
  }

  void poison_cpu_copy(byte_range range) noexcept {
    fill_with_poison(cpu_, range);
    forget_writes(range);
  }

 private:
  static void copy(std::byte* to, const std::byte* from, byte_range range) noexcept {
    std::memcpy(to + range.offset, from + range.offset, range.size);
  }

  void forget_writes(byte_range range) noexcept { copy(clean_.data(), cpu_, range); }

  /// Calls `visit` with each run of lines, cut to `range`, in which the two differ.
  template <class Visit>
  void for_each_run(const std::byte* a, const std::byte* b, byte_range range, Visit visit) const {
    const std::size_t last = end_of(difference(a, b, range));
    std::size_t run = range.offset;
    std::size_t at = range.offset;
    while (at < last) {
      const std::size_t next = std::min(round_up(at + skew_ + 1, cache_line) - skew_, end_of(range));
      if (std::memcmp(a + at, b + at, next - at) == 0) {
        if (run != at) visit(between(run, at));
        run = next;
      }
      at = next;
    }
    if (run != at) visit(between(run, at));
  }

  std::byte* cpu_;
  std::byte* device_;
  std::size_t size_;
  std::size_t skew_;
  host::memory clean_;
};

}  // namespace hawser::detail::checked

#pragma once

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <span>
#include <utility>
#include <vector>

#include <hawser/backend/checked/bytes.hpp>
#include <hawser/backend/checked/findings.hpp>
#include <hawser/backend/checked/operand.hpp>
#include <hawser/backend/checked/shadow.hpp>
#include <hawser/os/mapping.hpp>

namespace hawser::detail::checked {

/// Where a kernel runs: on copies of its buffers, each between two fences, so that a stray write is seen and harms no
/// neighbour. Arguments that overlap share a copy. One for each queue; `set` and `take_back` are locked.
class kernel_copies {
 public:
  void set(std::span<operand> operands) {
    groups_.clear();
    order_.clear();
    for (operand& each : operands) {
      if (each.memory != nullptr) order_.push_back(&each);
    }
    std::ranges::sort(order_, {},
                      [](const operand* each) { return std::pair{address_of(each->memory), each->range.offset}; });
    for (operand* const& each : order_) {
      if (groups_.empty() || groups_.back().memory != each->memory || !overlap(groups_.back().range, each->range)) {
        groups_.push_back({.memory = each->memory, .range = each->range, .operands = {&each, 1}});
      } else {
        group& last = groups_.back();
        last.range = between(last.range.offset, std::max(end_of(last.range), end_of(each->range)));
        last.operands = {last.operands.data(), last.operands.size() + 1};
      }
    }
    if (rooms_.size() < groups_.size()) rooms_.resize(groups_.size());
    for (std::size_t i = 0; i < groups_.size(); ++i) build(groups_[i], rooms_[i], fence_value(i));
  }

  /// Hands the outputs to the device, and reports any other change.
  void take_back() {
    for (std::size_t i = 0; i < groups_.size(); ++i) {
      hand_over(groups_[i], rooms_[i]);
      check_fences(groups_[i], fence_value(i));
    }
  }

 private:
  struct group {
    [[nodiscard]] std::byte* original() const noexcept { return memory->device_bytes().data() + range.offset; }

    shadow* memory = nullptr;
    byte_range range;
    std::span<operand* const> operands;
    std::byte* copy = nullptr;
  };

  /// Kept from one launch to the next.
  struct room {
    mapping pages;
    std::vector<std::byte> before;
  };

  static constexpr std::size_t fence = std::size_t{16} << 10;

  /// Different for each, so that copying from beyond one buffer to beyond another shows.
  static std::byte fence_value(std::size_t index) noexcept { return static_cast<std::byte>(0xA5 + (2 * index)); }

  /// Beyond the fences lie pages that cost nothing until a wild write lands on them.
  static void build(group& self, room& place, std::byte value) {
    constexpr std::size_t margin = std::size_t{4} << 20;
    const std::size_t size = self.range.size;
    if (place.pages.bytes().size() < (2 * size) + (3 * margin))
      place.pages = mapping::anonymous("launch", (2 * size) + (3 * margin), margin);
    self.copy = place.pages.bytes().data() + margin + (address_of(self.original()) % fence);
    std::memset(self.copy - fence, std::to_integer<int>(value), fence);
    std::memcpy(self.copy, self.original(), size);
    std::memset(self.copy + size, std::to_integer<int>(value), fence);
    place.before.assign(self.copy, self.copy + size);
    for (operand* const each : self.operands) each->pointer = self.copy + (each->range.offset - self.range.offset);
  }

  static void hand_over(const group& self, room& place) {
    for (const operand* const each : self.operands) {
      if (each->mode == access_mode::read) continue;
      each->for_each_part([&](byte_range part) {
        const std::size_t offset = part.offset - self.range.offset;
        merge(self.original() + offset, self.copy + offset, place.before.data() + offset, part.size);
      });
    }
    for (const operand* const each : self.operands) {
      if (each->mode != access_mode::read && !each->rows.has_gaps()) continue;
      const byte_range part{.offset = each->range.offset - self.range.offset, .size = each->range.size};
      const byte_range changed = difference(self.copy, place.before.data(), part);
      report(each->mode == access_mode::read ? words::wrote_input : words::wrote_gap, self, *each, 0, changed);
      std::copy_n(self.copy + changed.offset, changed.size, place.before.data() + changed.offset);
    }
  }

  /// Takes over what the kernel has changed in its copy, and keeps what it has written through `native()`. Afterwards
  /// `before` equals the copy.
  static void merge(std::byte* original, const std::byte* copy, std::byte* before, std::size_t size) noexcept {
    if (size == 0) return;
    if (std::memcmp(original, before, size) == 0) {
      std::memcpy(original, copy, size);
    } else {
      for (std::size_t i = 0; i < size; ++i) original[i] = copy[i] != before[i] ? copy[i] : original[i];
    }
    std::memcpy(before, copy, size);
  }

  static void check_fences(const group& self, std::byte value) {
    const auto broken = [value](const std::byte* start) -> byte_range {
      if (*start == value && std::memcmp(start, start + 1, fence - 1) == 0) return {};
      const std::vector intact(fence, value);
      return difference(start, intact.data(), {.offset = 0, .size = fence});
    };
    const auto end_of_operand = [](const operand* each) { return end_of(each->range); };
    report(words::underrun, self, *self.operands.front(), -static_cast<std::ptrdiff_t>(fence),
           broken(self.copy - fence));
    report(words::overrun, self, **std::ranges::max_element(self.operands, {}, end_of_operand),
           static_cast<std::ptrdiff_t>(self.range.size), broken(self.copy + self.range.size));
  }

  /// `changed` is counted from `start` bytes into the group.
  static void report(const wording& what, const group& self, const operand& culprit, std::ptrdiff_t start,
                     byte_range changed) {
    culprit.report(what, changed, static_cast<std::ptrdiff_t>(self.range.offset) + start);
  }

  std::vector<operand*> order_;
  std::vector<group> groups_;
  std::vector<room> rooms_;
};

}  // namespace hawser::detail::checked

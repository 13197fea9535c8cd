#include <algorithm>
#include <bit>
#include <utility>

#include "global_memory.hpp"

namespace gfx90a {
namespace {

constexpr std::size_t most_marked_pages = 1024;
constexpr std::size_t most_ranges = 64;

/// Adds the runs of a set of 64 bytes, which come after all that the list has.
void add_runs(std::vector<footprint::range>& list, u64 address, u64 bytes) {
  while (bytes != 0) {
    const auto first = static_cast<u32>(std::countr_zero(bytes));
    const auto size = static_cast<u32>(std::countr_one(bytes >> first));
    if (!list.empty() && list.back().address + list.back().size == address + first) {
      list.back().size += size;
    } else if (list.size() < most_ranges) {
      list.push_back({.address = address + first, .size = size});
    } else {
      return;
    }
    bytes = first + size < 64 ? bytes & (all_lanes << (first + size)) : 0;
  }
}

}  // namespace

void global_memory::begin(platform& outside, const std::array<std::byte, 64>& packet) {
  outside_ = &outside;
  std::ranges::copy(packet, packet_page_.begin());
  forget_translations();
}

footprint global_memory::end() {
  for (const auto& [page, used] : marks_) {
    const auto& [read, written] = used;
    for (std::size_t word = 0; word < read.size(); ++word) {
      add_runs(found_.read, page + (word * 64), read[word] & ~written[word]);
      add_runs(found_.written, page + (word * 64), written[word]);
    }
  }
  marks_.clear();
  for (translation* const each : filled_) *each = {};
  filled_.clear();
  return std::exchange(found_, {});
}

void global_memory::translate(translation& known, u64 address, u32 size) {
  const u64 within = address % page_size;
  const bool is_packet = address - within == packet_address;
  mapped bytes{.data = &packet_page_[within], .owner = {}};
  if (!is_packet) bytes = outside_->map(address, size);
  bytes.data -= within;
  if (known.epoch == 0) filled_.push_back(&known);
  known = {.page = address - within, .epoch = epoch_, .used = is_packet ? &overflow_ : nullptr, .bytes = bytes};
}

// NOLINTNEXTLINE(misc-no-recursion): neither part crosses a page
std::byte* global_memory::reach_across(u64 address, u32 size, use how) {
  const auto first = static_cast<u32>(page_size - (address % page_size));
  static_cast<void>(outside_->map(address, size));  // so the parts adjoin on the host too
  static_cast<void>(reach(address + first, size - first, how));
  return reach(address, first, how);
}

global_memory::marks& global_memory::marks_of(u64 page) {
  return marks_.size() < most_marked_pages || marks_.contains(page) ? marks_[page] : overflow_;
}

}  // namespace gfx90a

#pragma once

#include <concepts>
#include <cstddef>
#include <functional>
#include <iterator>
#include <set>

#include <hawser/backend/checked/bytes.hpp>
#include <hawser/device/concepts.hpp>

namespace hawser::detail::checked {

/// A value for each byte of some memory, kept once for each run of bytes that have the same.
template <std::regular Value>
class byte_map {
 public:
  explicit byte_map(std::size_t size) : runs_{{.begin = 0}, {.begin = size}} {}

  /// Calls `visit(part, value)` for the parts of `range` in order. It may change the value, and nothing else here.
  template <class Visit>
  void update(byte_range range, Visit visit) {
    if (range.size == 0) return;
    const auto first = split_at(range.offset);
    const auto last = split_at(end_of(range));
    for (auto each = first; each != last; ++each) visit(between(each->begin, std::next(each)->begin), each->value);
    const std::size_t stop = last->begin;
    for (auto each = first != runs_.begin() ? first : std::next(first);
         std::next(each) != runs_.end() && each->begin <= stop;) {
      each = std::prev(each)->value == each->value ? runs_.erase(each) : std::next(each);
    }
  }

  /// `offset` is within the memory.
  [[nodiscard]] const Value& at(std::size_t offset) const { return std::prev(runs_.upper_bound(offset))->value; }

 private:
  /// For a set, since the compiler of ROCm 5.2 crashes on `std::map`. The last run only marks the end.
  struct run {
    friend bool operator<(const run& a, const run& b) noexcept { return a.begin < b.begin; }
    friend bool operator<(std::size_t offset, const run& b) noexcept { return offset < b.begin; }

    std::size_t begin = 0;
    mutable Value value{};
  };

  auto split_at(std::size_t offset) {
    const auto next = runs_.upper_bound(offset);
    const auto holder = std::prev(next);
    return holder->begin == offset ? holder : runs_.insert(next, {.begin = offset, .value = holder->value});
  }

  std::set<run, std::less<>> runs_;
};

}  // namespace hawser::detail::checked

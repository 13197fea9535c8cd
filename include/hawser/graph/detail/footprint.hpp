#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include <hawser/base/detail/address.hpp>
#include <hawser/queue/detail/declared_access.hpp>

namespace hawser::detail {

/// What a run of commands comes to for the order, as if it were one.
///
/// It reads only what no earlier command of its own has written. So a graph that makes its temporaries afresh does not
/// inherit what a failure left in them.
class footprint {
 public:
  /// For each command in turn.
  void add(std::span<const declared_access> command) {
    for (const declared_access& each : command) {
      if (each.mode != access_mode::write) add_unless_written(each, access_mode::read);
    }
    for (const declared_access& each : command) {
      if (each.writes()) add_unless_written(each, access_mode::write);
    }
  }

  /// With the highest record first, which is how `record_locks` sorts them soonest.
  [[nodiscard]] std::vector<declared_access> sorted() const {
    std::vector<declared_access> all = all_;
    const auto place = [](const declared_access& of) { return address_of(&of.memory->record()); };
    std::sort(all.begin(), all.end(),
              [place](const declared_access& a, const declared_access& b) { return place(a) > place(b); });
    return all;
  }

 private:
  [[nodiscard]] static byte_span span_of(const declared_access& access) noexcept {
    return access.memory->span_of(access.range);
  }

  void add_unless_written(const declared_access& access, access_mode mode) {
    const std::uint64_t start = access.memory->span_of({}).begin;
    for (byte_span left = span_of(access); left.begin < left.end;) {
      const byte_span written = first_written(access.memory->record(), left);
      if (left.begin < written.begin) {
        const byte_range part{static_cast<std::size_t>(left.begin - start),
                              static_cast<std::size_t>(written.begin - left.begin)};
        merge({.memory = access.memory, .range = part, .mode = mode, .where = access.where});
      }
      left.begin = written.end;
    }
  }

  /// The lowest write that overlaps the bytes, or else an empty span at their end.
  [[nodiscard]] byte_span first_written(const access_record& record, byte_span bytes) const noexcept {
    byte_span first{.begin = bytes.end, .end = bytes.end};
    for (const declared_access& each : all_) {
      if (!each.writes() || &each.memory->record() != &record) continue;
      if (span_of(each).overlaps(bytes) && span_of(each).begin < first.begin) first = span_of(each);
    }
    return first;
  }

  /// An access to the same bytes as an earlier one, which then is a read, joins it.
  void merge(const declared_access& next) {
    for (declared_access& each : all_) {
      if (each.memory != next.memory || each.range != next.range) continue;
      if (next.writes())
        each = {.memory = each.memory, .range = each.range, .mode = access_mode::read_write, .where = next.where};
      return;
    }
    all_.push_back(next);
  }

  std::vector<declared_access> all_;
};

}  // namespace hawser::detail

#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <set>
#include <source_location>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <hawser/backend/checked/hazard.hpp>
#include <hawser/backend/checked/vector_clock.hpp>
#include <hawser/backend/checked/wording.hpp>
#include <hawser/backend/checked/world.hpp>
#include <hawser/base/detail/text.hpp>
#include <hawser/base/detail/uncancellable.hpp>
#include <hawser/memory/observer.hpp>

namespace hawser::detail::checked {

/// The making of a buffer.
struct buffer_origin {
  friend bool operator==(const buffer_origin& a, const buffer_origin& b) noexcept { return a.event == b.event; }

  std::uint64_t event = 0;
  std::uint64_t number = 0;
  call_site from;
  byte_range range;
};

/// One access to memory. A default one is none.
struct access {
  /// Locked. By the caller, now.
  [[nodiscard]] static access now(const call_site& from, access_mode mode, bool by_cpu) noexcept {
    const actor& who = world::get().caller();
    return {.event = ++world::get().events,
            .from = from,
            .queue = who.number,
            .when = who.now(),
            .since = who.now(),
            .writes = mode != access_mode::read,
            .by_cpu = by_cpu};
  }

  explicit operator bool() const noexcept { return event != 0; }

  friend bool operator==(const access& a, const access& b) noexcept { return a.event == b.event; }

  [[nodiscard]] std::string text() const {
    return concat(from.call, queue != 0 ? concat(" on queue ", queue) : "",
                  from.where.line() != 0 ? " at " + line_of(from.where) : "");
  }

  std::uint64_t event = 0;
  call_site from;
  std::uint64_t queue = 0;
  stamp when{};
  stamp since{};  ///< Earlier than `when` for a guard that has ended.
  bool writes = false;
  bool by_cpu = false;
};

/// A hazard before it is put into words.
struct finding {
  /// `bytes` are counted from `shift` bytes into the storage, and may lie outside it.
  finding(const wording& kind, const buffer_origin& made, byte_range bytes, const access& earlier, const access& later,
          std::ptrdiff_t shift = 0) noexcept
      : what{&kind},
        buffer{made},
        begin{shift + static_cast<std::ptrdiff_t>(bytes.offset) - static_cast<std::ptrdiff_t>(made.range.offset)},
        end{begin + static_cast<std::ptrdiff_t>(bytes.size)},
        first{earlier},
        second{later} {}

  const wording* what;
  buffer_origin buffer;
  std::ptrdiff_t begin;  ///< From the buffer's start.
  std::ptrdiff_t end;
  access first;  ///< None stands for the making of the buffer.
  access second;
};

/// A device's hazards. Locked.
class hazard_log {
 public:
  explicit hazard_log(int exit_status) noexcept : exit_status_{exit_status} {}

  [[nodiscard]] const std::vector<hazard>& all() const noexcept { return all_; }
  [[nodiscard]] bool fails_the_program() const noexcept { return exit_status_ != 0; }

  /// Holds it until `flush`, and meanwhile widens it by the like. No bytes, or those of no buffer, are no hazard.
  void note(const finding& found) {
    if (found.begin == found.end || found.buffer.event == 0) return;
    for (finding& each : noted_) {
      if (each.what != found.what || each.first != found.first || each.second != found.second) continue;
      each.begin = std::min(each.begin, found.begin);
      each.end = std::max(each.end, found.end);
      return;
    }
    noted_.push_back(found);
  }

  void flush() {
    for (const finding& each : std::exchange(noted_, {})) add(hazard_of(each));
  }

  /// One of each kind for the same lines, so that a loop neither floods the output nor fills the memory.
  void add(hazard found) {
    std::array sides{line_of(found.first), line_of(found.second)};
    std::ranges::sort(sides);
    if (!known_.insert(concat(to_string(found.kind), line_of(found.buffer), sides[0], sides[1])).second) return;
    found.message = concat(to_string(found.kind), ": ", found.message);
    const uncancellable to_the_end;
    std::fputs(concat("hawser: ", found.message, "\n").c_str(), stderr);
    all_.push_back(std::move(found));
    if (exit_status_ != 0) world::get().exit_status = exit_status_;
  }

 private:
  static hazard hazard_of(const finding& found) {
    const std::ptrdiff_t begin = found.begin;
    const std::ptrdiff_t end = found.end;
    const auto clipped = [](std::ptrdiff_t offset) {
      return static_cast<std::size_t>(std::max<std::ptrdiff_t>(offset, 0));
    };
    const access first = found.first ? found.first : access{.from = found.buffer.from};
    return {.kind = found.what->kind,
            .message =
                concat("bytes [", begin, ", ", end, ") of buffer ", found.buffer.number, " (", found.buffer.range.size,
                       " bytes, from ", line_of(found.buffer.from.where), ")\n  ", first.text(), found.what->between,
                       found.second.text(), found.what->after, ";\n  ", found.what->remedy),
            .buffer = found.buffer.from.where,
            .range = {.offset = clipped(begin), .size = clipped(end) - clipped(begin)},
            .first = first.from.where,
            .second = found.second.from.where};
  }

  int exit_status_;
  std::vector<finding> noted_;
  std::set<std::string> known_;
  std::vector<hazard> all_;
};

}  // namespace hawser::detail::checked

#pragma once

#include <cstdint>

#include <hawser/sync/detail/timeline.hpp>
#include <hawser/sync/wait_status.hpp>

namespace hawser::detail {

/// A point that does not own its timeline. One with no timeline is reached.
struct mark {
  timeline* line = nullptr;
  std::uint64_t value = 0;

  [[nodiscard]] wait_status status() const noexcept {
    return line != nullptr ? line->status(value) : wait_status::reached;
  }

  /// The same, for telling the program.
  [[nodiscard]] wait_status observe() const noexcept {
    const wait_status found = status();
    if (line != nullptr && found != wait_status::pending) {
      if (witness* const told = line->witness()) [[unlikely]]
        told->seen(value);
    }
    return found;
  }

  [[nodiscard]] bool pending() const noexcept { return status() == wait_status::pending; }
  [[nodiscard]] bool shared() const noexcept { return line != nullptr && line->page() != nullptr; }
  [[nodiscard]] bool passed() const noexcept { return line == nullptr || line->passed(value); }

  /// Whether only the calling thread could get the timeline there.
  [[nodiscard]] bool needs_this_thread() const noexcept {
    return line != nullptr && line->runner().is_this_thread() && pending();
  }
};

[[nodiscard]] inline mark mark_of(mark self) noexcept { return self; }

}  // namespace hawser::detail

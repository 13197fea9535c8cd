#pragma once

#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include <hawser/detail/deadline.hpp>
#include <hawser/detail/futex.hpp>
#include <hawser/detail/timeline.hpp>

namespace hawser::detail {

/// A point that does not own its timeline. One with no timeline is reached.
struct mark {
  timeline* line = nullptr;
  std::uint64_t value = 0;

  [[nodiscard]] wait_status status() const noexcept {
    return line != nullptr ? line->status(value) : wait_status::reached;
  }
  [[nodiscard]] bool pending() const noexcept { return status() == wait_status::pending; }
  [[nodiscard]] bool passed() const noexcept { return line == nullptr || line->passed(value); }

  /// Whether only the calling thread could get the timeline there.
  [[nodiscard]] bool needs_this_thread() const noexcept {
    return line != nullptr && line->runner().is_this_thread() && pending();
  }
};

/// One sleep of one thread, which any of several timelines can end.
class sleeper {
 public:
  explicit sleeper(std::size_t most) : spill_(most > inline_.size() ? most : 0) {}
  sleeper(const sleeper&) = delete;
  sleeper& operator=(const sleeper&) = delete;

  ~sleeper() {
    for (alarm& node : alarms().first(count_)) node.line->unwatch(node);
  }

  void watch(mark target) {
    if (target.passed()) return;
    target.line->process().refuse_if_inherited("wait: the queue or signal");
    alarm& node = alarms()[count_++];
    node.line = target.line;
    node.rung = &rung_;
    node.notify = [](watcher& self) noexcept -> const futex_word* {
      futex_word* const rung = static_cast<alarm&>(self).rung;
      rung->store(1, std::memory_order_relaxed);
      return rung;
    };
    target.line->watch(node, target.value);
  }

  void sleep(deadline limit) const noexcept { futex_wait(rung_, 0, limit); }

 private:
  struct alarm : watcher {
    timeline* line = nullptr;
    futex_word* rung = nullptr;
  };

  std::span<alarm> alarms() noexcept { return spill_.empty() ? std::span<alarm>{inline_} : spill_; }

  std::array<alarm, 6> inline_;  ///< Enough for every wait that the library makes itself, so those cannot throw.
  std::vector<alarm> spill_;
  std::size_t count_ = 0;
  futex_word rung_{0};
};

template <class Marks, class Done>
[[gnu::noinline]] bool sleep_until(const Marks& marks, Done done, deadline limit) {
  while (limit == never || clock::now() < limit) {
    {
      sleeper self{marks.size()};
      for (const auto& each : marks) self.watch(mark_of(each));
      if (done()) return true;
      self.sleep(limit);
    }
    if (done()) return true;
  }
  return done();
}

[[nodiscard]] inline mark mark_of(mark self) noexcept { return self; }

/// Spins and then sleeps until `done()` or `limit`, and returns `done()`. POSIX signals do not end it.
///
/// `done` may only turn true when one of `marks` is passed or fails.
template <class Marks, std::predicate Done>
bool block_until(const Marks& marks, Done done, deadline limit = never) {
  for (const auto& each : marks) {
    const mark target = mark_of(each);
    if (target.passed()) continue;
    target.line->note_awaited(target.value);
    return target.line->spinner().spin(done, limit) || sleep_until(marks, done, limit);
  }
  return done();
}

/// Blocks until the counter gets to the mark, whether or not the mark has failed.
inline void block_until_passed(mark target) {
  block_until(std::array{target}, [target] { return target.passed(); });
}

[[noreturn]] inline void refuse_self_wait() {
  throw_error(errc::would_deadlock, "wait: called from a command of the queue that it would wait for");
}

}  // namespace hawser::detail

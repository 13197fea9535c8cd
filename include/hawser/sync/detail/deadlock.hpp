#pragma once

#include <cstddef>
#include <exception>
#include <mutex>
#include <string>

#include <hawser/base/call_site.hpp>
#include <hawser/base/detail/function_ref.hpp>
#include <hawser/base/error.hpp>
#include <hawser/os/per_process.hpp>
#include <hawser/os/thread_census.hpp>
#include <hawser/sync/detail/point_view.hpp>

namespace hawser::detail {

/// An untimed wait, for the proof of a deadlock.
struct wait_site {
  call_site from;
  bool can_fail = true;  ///< A queue's `wait` command does not, so that the program can still put things right.
  clock::duration between_looks = remote_counter::longest_sleep;  ///< For the death of a shared signal's holder.
};

/// A thread that has been in an untimed wait for a while, and stays in it for as long as this lives.
///
/// If all threads are such sleepers or idle workers, none of their waits is over, and no other process can end one,
/// then nothing will ever run again. The list's mutex keeps sleepers from leaving meanwhile. The threads are counted
/// before the waits are looked at, since a thread may end a wait and then exit.
class long_sleeper {
 public:
  /// Any thread may call `done`. `site` is null for the library's own waits.
  [[gnu::cold]] long_sleeper(point_views points, function_ref<bool()> done, const wait_site* site) noexcept
      : points_{points}, done_{done}, site_{site} {
    const std::lock_guard lock{all_.mutex};
    next_ = all_.first;
    all_.first = this;
    ++all_.count;
  }

  long_sleeper(const long_sleeper&) = delete;
  long_sleeper& operator=(const long_sleeper&) = delete;

  [[gnu::cold]] ~long_sleeper() {
    const std::lock_guard lock{all_.mutex};
    long_sleeper** link = &all_.first;
    while (*link != this) link = &(*link)->next_;
    *link = next_;
    --all_.count;
  }

  [[nodiscard]] bool can_fail() const noexcept { return site_ != nullptr && site_->can_fail; }

  /// Throws `errc::would_deadlock` if this thread or another has proved that the wait cannot end.
  [[gnu::cold]] void refuse_if_deadlocked() const {
    const std::lock_guard lock{all_.mutex};
    if (!verdict_ && is_proved()) pass_verdict();
    if (verdict_) std::rethrow_exception(verdict_);
  }

 private:
  struct [[gnu::visibility("default")]] list {
    std::mutex mutex;
    long_sleeper* first = nullptr;
    std::size_t count = 0;
  };

  /// Peers come first, since one may end a wait and then leave.
  [[nodiscard]] bool is_stuck() const {
    for (std::size_t i = 0; i < points_.size(); ++i) {
      if (const point_view each = points_[i]; each.shared() && !each.passed() && each.timeline->remote()->may_change())
        return false;
    }
    return !verdict_ && !done_();
  }

  [[nodiscard]] bool is_proved() const {
    if (!thread_census::has_only(all_.count)) return false;
    for (const long_sleeper* each = all_.first; each != nullptr; each = each->next_) {
      if (!each->is_stuck()) return false;
    }
    return true;
  }

  void pass_verdict() const {
    constexpr std::size_t longest = 2000;
    std::string waits;
    for (const bool failing : {true, false}) {
      for (const long_sleeper* each = all_.first; each != nullptr; each = each->next_) {
        if (each->site_ == nullptr || each->can_fail() != failing || (!failing && waits.size() > longest)) continue;
        waits += join({waits.empty() ? "" : ", ", text_of(each->site_->from)});
      }
    }
    const std::exception_ptr verdict =
        make_error(errc::would_deadlock, "every thread is waiting, so none of these can end: ", waits,
                   "; advance the signal that they need first, or from another thread");
    for (long_sleeper* each = all_.first; each != nullptr; each = each->next_) {
      if (each->can_fail()) each->verdict_ = verdict;
    }
  }

  list& all_ = per_process<list>();
  point_views points_;
  function_ref<bool()> done_;
  const wait_site* site_;

  // Guarded by the list's mutex.
  long_sleeper* next_ = nullptr;
  std::exception_ptr verdict_;
};

}  // namespace hawser::detail

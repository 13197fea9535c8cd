#pragma once

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <exception>
#include <mutex>
#include <optional>
#include <string_view>
#include <utility>

#include <hawser/backend/gpu/api.hpp>
#include <hawser/backend/gpu/region.hpp>
#include <hawser/base/detail/address.hpp>
#include <hawser/base/detail/uncancellable.hpp>
#include <hawser/device/concepts.hpp>
#include <hawser/os/service_thread.hpp>

namespace hawser::detail::gpu {

/// Frees memory on a thread of its own, because the runtimes' calls for that wait for every stream of the device.
/// Thread-safe. The thread starts when it is first needed, and the destructor waits for it.
///
/// On a busy device it frees more slowly than a program can drop. So an allocation takes what is waiting here if that
/// fits, and otherwise waits while the backlog is long. The runtimes' stream-ordered allocators would do the first too,
/// but their memory cannot be exported as a dma-buf or by the handles that MPI uses, and they have no pinned memory.
template <class Api>
class reaper {
 public:
  explicit reaper(int ordinal) noexcept : ordinal_{ordinal} {}
  reaper(const reaper&) = delete;
  reaper& operator=(const reaper&) = delete;

  ~reaper() {
    thread_.stop([this] {
      const std::lock_guard lock{mutex_};
      changed_.notify_all();
    });
  }

  /// Drops memory that no command uses: later or, for want of a thread or of memory, now.
  void dispose(region unused) noexcept try {
    const std::lock_guard lock{mutex_};
    if (!thread_.started()) thread_.start("buffer", *this, [](reaper& self) { self.serve(); });
    waiting_.push_back(std::move(unused));
    changed_.notify_all();
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch)
  }

  /// Takes back a block of this kind that is at most twice as large as is needed.
  [[nodiscard]] std::optional<region> reuse(std::string_view kind, memory_request request) {
    const std::lock_guard lock{mutex_};
    const auto found = std::find_if(waiting_.begin(), waiting_.end(), [&](const region& each) {
      return each.reusable_as == kind && each.size >= request.size_bytes && each.size / 2 <= request.size_bytes &&
             (address_of(each.device) | address_of(each.host)) % request.alignment == 0;
    });
    if (found == waiting_.end()) return std::nullopt;
    region taken = std::move(*found);
    waiting_.erase(found);
    changed_.notify_all();
    return taken;
  }

  /// Before an allocation: if the backlog is long, waits until it has gone. A kernel may be waiting for the caller, so
  /// this gives up on a free that takes a second.
  void keep_up() {
    const uncancellable to_the_end;
    std::unique_lock lock{mutex_};
    if (waiting_.size() < longest_backlog) return;
    while (!waiting_.empty() && given_up_at_ != freed_) {
      const std::uint64_t before = freed_;
      if (!changed_.wait_for(lock, std::chrono::seconds{1}, [&] { return freed_ != before || waiting_.empty(); }))
        given_up_at_ = before;
    }
  }

  /// Waits until all is freed, and returns whether anything was not.
  bool drain() {
    std::unique_lock lock{mutex_};
    const auto is_idle = [this] { return waiting_.empty() && !is_freeing_; };
    if (is_idle()) return false;
    changed_.wait(lock, is_idle);
    return true;
  }

 private:
  static constexpr std::size_t longest_backlog = 8;

  void serve() noexcept {
    adopt_thread<Api>(ordinal_);
    std::unique_lock lock{mutex_};
    for (;;) {
      changed_.wait(lock, [this] { return thread_.stopping() || !waiting_.empty(); });
      if (waiting_.empty()) return;
      region next = std::move(waiting_.front());
      waiting_.pop_front();
      is_freeing_ = true;
      lock.unlock();
      next.owner.reset();
      lock.lock();
      is_freeing_ = false;
      ++freed_;
      changed_.notify_all();
    }
  }

  int ordinal_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<region> waiting_;
  bool is_freeing_ = false;
  std::uint64_t freed_ = 0;
  std::uint64_t given_up_at_ = UINT64_MAX;  ///< The value of `freed_` at which somebody last gave up waiting.
  service_thread thread_;
};

}  // namespace hawser::detail::gpu

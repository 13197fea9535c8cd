#pragma once

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <cstddef>
#include <memory>
#include <mutex>
#include <new>
#include <utility>
#include <vector>

#include <hawser/base/detail/uncancellable.hpp>
#include <hawser/base/unique_fd.hpp>
#include <hawser/os/descriptor.hpp>
#include <hawser/os/per_process.hpp>

// A vendor's handle does not keep its memory, so the exporter keeps that for as long as a peer has it. Handles and
// attachments carry the reading end of a pipe, which the kernel closes with the last of them, also when a process dies.

namespace hawser::detail {

/// For either end of a pipe. It is false for no descriptor.
[[nodiscard]] inline bool has_lost_other_end(const unique_fd& end) noexcept {
  const uncancellable to_the_end;
  pollfd asked{.fd = end.get(), .events = 0, .revents = 0};
  return ::poll(&asked, 1, 0) == 1;
}

/// Memory, and the writing end of its pipe.
struct peer_hold {
  /// Makes the pipe, and returns the end that peers get. Throws `errc::out_of_resources`.
  [[nodiscard]] unique_fd open() {
    std::array<int, 2> ends{};
    if (::pipe2(ends.data(), O_CLOEXEC) != 0) refuse_resource("allocate", "pipe", errno);
    unique_fd given = adopt_descriptor(ends[0]);
    probe = adopt_descriptor(ends[1]);
    if (!given || !probe) refuse_resource("allocate", "dup", EMFILE);
    return given;
  }

  [[nodiscard]] bool has_peers() const noexcept { return !has_lost_other_end(probe); }

  std::shared_ptr<void> memory;
  unique_fd probe;
};

/// What this process has dropped and its peers still have. Thread-safe.
class [[gnu::visibility("default")]] peer_holds {
 public:
  [[nodiscard]] static peer_holds& get() noexcept { return per_process<peer_holds>(); }

  /// Drops it, now or once its peers have. For want of memory it is leaked.
  void retire(std::unique_ptr<peer_hold> dropped) noexcept try {
    collect();
    if (!dropped->has_peers()) return;
    const std::lock_guard lock{mutex_};
    held_.push_back(std::move(dropped));
    count_.store(held_.size(), std::memory_order_relaxed);
  } catch (const std::bad_alloc&) {
    [[maybe_unused]] const peer_hold* const leaked = dropped.release();
  }

  /// Drops what nobody has any more. Nothing tells of that, so allocations of device memory call this first.
  void collect() noexcept {
    for (std::size_t next = count_.load(std::memory_order_relaxed); next-- != 0;) {
      std::unique_ptr<peer_hold> unused;
      const std::lock_guard lock{mutex_};
      if (next >= held_.size() || held_[next]->has_peers()) continue;
      std::swap(held_[next], held_.back());
      unused = std::move(held_.back());
      held_.pop_back();
      count_.store(held_.size(), std::memory_order_relaxed);
    }
  }

 private:
  std::mutex mutex_;
  std::vector<std::unique_ptr<peer_hold>> held_;
  std::atomic<std::size_t> count_{0};
};

}  // namespace hawser::detail

#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <mutex>
#include <utility>

#include <hawser/base/detail/function_ref.hpp>
#include <hawser/memory/detail/byte_span.hpp>
#include <hawser/os/per_process.hpp>
#include <hawser/os/process.hpp>

namespace hawser::detail {

/// An access through which the CPU may be writing.
struct cpu_writer {
  byte_span lines;
  std::uint32_t thread = 0;
  fork_stamp process;
  cpu_writer* next = nullptr;
};

/// Where the cache may hold writes to some memory that no sync has written back. All mappings of the memory have one.
/// Its lock is held across each sync, and guards everything here.
class cpu_writers {
 public:
  /// In a forked child, the parent's mutex may be held for good.
  [[nodiscard]] std::unique_lock<std::mutex> lock() {
    return std::unique_lock{process_.forked() ? per_process<child>().mutex : mutex_};
  }

  void add(cpu_writer& writer) noexcept { writer.next = std::exchange(first_, &writer); }

  void remove(const cpu_writer& writer) noexcept {
    cpu_writer** link = &first_;
    while (*link != &writer) link = &(*link)->next;
    *link = writer.next;
  }

  /// Calls `visit` with each part of `bytes` in whose lines nobody is writing, but perhaps the thread `ignored`.
  void for_each_gap(byte_span bytes, std::uint32_t ignored, function_ref<void(byte_span)> visit) const {
    while (bytes.begin < bytes.end) {
      byte_span taken{.begin = bytes.end, .end = bytes.end};
      for (const cpu_writer* each = first_; each != nullptr; each = each->next) {
        if (each->thread == ignored || each->process.forked()) continue;
        if (each->lines.overlaps(bytes) && each->lines.begin < taken.begin) taken = each->lines;
      }
      if (bytes.begin < taken.begin) visit({.begin = bytes.begin, .end = taken.begin});
      bytes.begin = taken.end;
    }
  }

  /// In how many of these bytes somebody other than the thread `ignored` is writing, to the line.
  [[nodiscard]] std::uint64_t count_in(byte_span bytes, std::uint32_t ignored = 0) const {
    std::uint64_t count = bytes.end - bytes.begin;
    for_each_gap(bytes, ignored, [&count](byte_span gap) { count -= gap.end - gap.begin; });
    return count;
  }

  // Raw pointers may be written through from a `sync_for_cpu` to its `sync_for_device`, which may never come.

  void open_raw(byte_span bytes) noexcept {
    raw_ = unanswered_++ == 0 ? bytes : byte_span{std::min(raw_.begin, bytes.begin), std::max(raw_.end, bytes.end)};
  }

  void close_raw(byte_span bytes) noexcept {
    unanswered_ = unanswered_ == 0 || bytes.contains(raw_) ? 0 : unanswered_ - 1;
  }

  [[nodiscard]] bool has_raw_outside(byte_span bytes = {}) const noexcept {
    return tensors != 0 || (unanswered_ != 0 && !bytes.contains(raw_));
  }

  std::size_t tensors = 0;  ///< Those that are exported to write. They are raw pointers too.

 private:
  struct [[gnu::visibility("default")]] child {
    std::mutex mutex;
  };

  std::mutex mutex_;
  fork_stamp process_;
  cpu_writer* first_ = nullptr;
  std::size_t unanswered_ = 0;
  byte_span raw_;  ///< Holds the bytes of the unanswered syncs.
};

}  // namespace hawser::detail

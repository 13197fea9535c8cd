#pragma once

#include <deque>
#include <mutex>
#include <string>
#include <string_view>

#include "access.hpp"
#include "common.hpp"

namespace standin {

/// Follows what each GPU's cache could hold, to find data that crosses between agents without system-scope fences.
/// Thread-safe. It forgets all but the latest ranges, so it may miss a mistake.
class fence_check {
 public:
  /// The fences of a packet, if their scope is the system.
  void acquire(u32 gpu);
  void release(u32 gpu);

  /// Before a kernel uses a range.
  void kernel_uses(u32 gpu, u32 queue, const access& range, const std::string& kernel);

  /// Before a copy engine does, which is an agent of its own.
  void copy_uses(const access& range);

  /// Before a queue changes a completion signal, which tells the CPU that it may look.
  void completes(u32 queue, u64 id);

  /// For memory that is freed.
  void forget(const access& range);

 private:
  struct entry {
    u32 gpu;
    u32 queue;
    access range;
    std::string kernel;
    std::size_t digest;  ///< Of what was read.
  };

  void refuse_unreleased(const access& range, u32 reader, std::string_view name) const;

  std::mutex mutex_;
  std::deque<entry> written_;  ///< Since that GPU's last release.
  std::deque<entry> read_;     ///< Of host memory, since its last acquire.
};

}  // namespace standin

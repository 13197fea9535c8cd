#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

#include <hawser/backend/hsa/loaded_code.hpp>
#include <hawser/queue/progress.hpp>

namespace hawser::detail::hsa {

/// Keeps the code objects of one queue's launches loaded until those have completed.
///
/// It has one reference for each code object, so a stream of launches changes no count.
class code_in_use {
 public:
  explicit code_in_use(queue_progress progress) noexcept : progress_{progress} {}

  /// For the holder of the queue's lock. Tickets never fall.
  void keep(const std::shared_ptr<const loaded_kernel>& kernel, std::uint64_t ticket) {
    for (entry& each : entries_) {
      if (each.kernel != kernel && each.kernel->code != kernel->code) continue;
      each.ticket = ticket;
      return;
    }
    entries_.push_back({.kernel = kernel, .ticket = ticket});
  }

  /// Takes the queue's lock, but does not unload code under it.
  void release_up_to(std::uint64_t ticket) noexcept {
    for (;;) {
      entry ended;
      const std::lock_guard lock{progress_};
      const auto found = std::ranges::find_if(entries_, [ticket](const entry& each) { return each.ticket <= ticket; });
      if (found == entries_.end()) return;
      ended = std::exchange(*found, entries_.back());
      entries_.pop_back();
    }
  }

 private:
  struct entry {
    std::shared_ptr<const loaded_kernel> kernel;  ///< Any of the code object's, which keeps all of it.
    std::uint64_t ticket = 0;
  };

  queue_progress progress_;
  std::vector<entry> entries_;
};

}  // namespace hawser::detail::hsa

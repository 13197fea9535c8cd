#pragma once

#include <sys/mman.h>

#include <cerrno>
#include <cstddef>
#include <mutex>
#include <optional>

#include <hawser/ipc/detail/signal_page.hpp>
#include <hawser/os/descriptor.hpp>
#include <hawser/os/fork.hpp>
#include <hawser/os/mapping.hpp>
#include <hawser/os/process.hpp>

namespace hawser::detail {

/// This process's place among the holders of a shared signal. If the process ends while this lives, the others get
/// `peer_lost`.
///
/// The locked file is kept open by a mapping alone. Closing descriptors therefore cannot end the lock, and a forked
/// child, which is not given that mapping, cannot prolong it.
class holder {
 public:
  /// `page` must outlive this.
  holder(const char* call, signal_page& page) : page_{&page} {
    const holder_locks names = page.holders();
    {
      const std::lock_guard no_forks{fork_barrier};
      const unique_fd right = names.open_right(call);
      slot_ = holder_locks::reserve(call, right);
      anchor_ = mapping::of_file(call, right.get(), signal_layout::size);
      if (!anchor_.advise(MADV_DONTFORK)) refuse_resource(call, "madvise", errno);
    }
    // The lock was free, so a claim that is still there is a dead process's, and the lock would now hide that.
    if (const std::optional<pid_t> dead = names.claimant(slot_)) page.report_death(*dead);
    const std::lock_guard lock{page.peers()->mutex};
    names.claim(slot_);
    page.peers()->own_slots[slot_] = true;
    page.plans().rights.fetch_add(1);
  }

  holder(const holder&) = delete;
  holder& operator=(const holder&) = delete;

  ~holder() {
    if (process_.inherited()) {
      anchor_.release();  // it is not mapped here, but something else may be
      return;
    }
    {
      const std::lock_guard lock{page_->peers()->mutex};
      page_->plans().rights.fetch_sub(1);
      page_->peers()->own_slots[slot_] = false;
      page_->holders().unclaim(slot_);
    }
    anchor_ = {};
    page_->check_holders();
  }

 private:
  signal_page* page_;
  std::size_t slot_ = 0;
  mapping anchor_;
  process_stamp process_;
};

}  // namespace hawser::detail

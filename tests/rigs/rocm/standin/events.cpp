#include <algorithm>
#include <cerrno>
#include <chrono>
#include <functional>
#include <span>
#include <vector>

#include "events.hpp"

namespace standin {

struct event_table::sleeper {
  std::vector<bool> satisfied;
  bool orphaned = false;
  std::condition_variable changed{};
};

int event_table::create(kfd_ioctl_create_event_args& args) {
  const std::lock_guard lock{mutex_};
  const bool has_slot = args.event_type == KFD_IOC_EVENT_SIGNAL || args.event_type == KFD_IOC_EVENT_DEBUG_EVENT;
  u32 id = has_slot ? search_from_ : KFD_SIGNAL_EVENT_LIMIT;
  while (events_.contains(id)) ++id;
  if (has_slot) {
    search_from_ = id;
    if (id >= KFD_SIGNAL_EVENT_LIMIT) return ENOSPC;
  }
  events_[id].type = args.event_type;
  events_[id].auto_reset = args.auto_reset != 0;
  args.event_id = args.event_trigger_data = args.event_slot_index = id;
  args.event_page_offset = has_slot ? page_size : 0;  // the runtime only compares it with 0
  return 0;
}

int event_table::destroy(u32 id) {
  const std::lock_guard lock{mutex_};
  const auto found = events_.find(id);
  if (found == events_.end()) return EINVAL;
  for (const auto& [waiting, place] : found->second.sleepers) {
    waiting->orphaned = true;
    waiting->changed.notify_one();
  }
  events_.erase(found);
  search_from_ = std::min(search_from_, id);
  return 0;
}

/// An event that resets itself wakes every sleeper, and stays pending only if there was none.
void event_table::fire(event& target) {
  target.pending = !target.auto_reset || target.sleepers.empty();
  for (const auto& [waiting, place] : target.sleepers) {
    waiting->satisfied[place] = true;
    waiting->changed.notify_one();
  }
}

int event_table::set(u32 id) {
  const std::lock_guard lock{mutex_};
  const auto found = events_.find(id);
  if (found == events_.end()) return EINVAL;
  fire(found->second);
  return 0;
}

int event_table::reset(u32 id) {
  const std::lock_guard lock{mutex_};
  const auto found = events_.find(id);
  if (found == events_.end()) return EINVAL;
  found->second.pending = false;
  return 0;
}

void event_table::report_fault(u32 gpu_id, u64 address) {
  const std::lock_guard lock{mutex_};
  for (auto& [id, each] : events_) {
    if (each.type != KFD_IOC_EVENT_MEMORY) continue;
    kfd_hsa_memory_exception_data& fault = each.fault.emplace();
    fault.failure.NotPresent = 1;
    fault.va = address;
    fault.gpu_id = gpu_id;
    fire(each);
  }
}

int event_table::wait(kfd_ioctl_wait_events_args& args) {
  const std::span wanted{pointer_at<kfd_event_data>(args.events_ptr), args.num_events};
  std::unique_lock lock{mutex_};
  if (!std::ranges::all_of(wanted, [this](const auto& entry) { return events_.contains(entry.event_id); })) {
    return EINVAL;
  }

  sleeper self{.satisfied = std::vector<bool>(wanted.size())};
  for (std::size_t place = 0; place < wanted.size(); ++place) {
    event& each = events_[wanted[place].event_id];
    self.satisfied[place] = each.pending;
    each.pending = each.pending && !each.auto_reset;
    each.sleepers.emplace(&self, place);
  }

  // Without event ages the runtime can miss a wake-up while it destroys a queue. It looks again after a timeout.
  const std::chrono::milliseconds timeout{std::min(args.timeout, u32{200})};
  const bool woken = self.changed.wait_for(lock, timeout, [&] {
    const auto met = static_cast<std::size_t>(std::count(self.satisfied.begin(), self.satisfied.end(), true));
    return self.orphaned || met >= (args.wait_for_all != 0 ? wanted.size() : 1);
  });

  for (kfd_event_data& entry : wanted) {
    const auto found = events_.find(entry.event_id);
    if (found == events_.end()) continue;
    found->second.sleepers.erase(&self);
    if (const auto& fault = found->second.fault) entry.memory_exception_data = *fault;
  }
  args.wait_result = woken ? KFD_IOC_WAIT_RESULT_COMPLETE : KFD_IOC_WAIT_RESULT_TIMEOUT;
  return self.orphaned ? EIO : 0;
}

}  // namespace standin

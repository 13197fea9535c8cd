#pragma once

#include <linux/kfd_ioctl.h>

#include <condition_variable>
#include <map>
#include <mutex>
#include <optional>

#include "common.hpp"

namespace standin {

/// What a blocked wait for a signal sleeps on, and how a memory fault is reported. Thread-safe.
///
/// The results are 0 or an `errno` value.
class event_table {
 public:
  int create(kfd_ioctl_create_event_args& args);
  int destroy(u32 id);
  int set(u32 id);
  int reset(u32 id);
  int wait(kfd_ioctl_wait_events_args& args);
  void report_fault(u32 gpu_id, u64 address);

 private:
  struct sleeper;

  struct event {
    u32 type = 0;
    bool auto_reset = false;
    bool pending = false;
    std::multimap<sleeper*, std::size_t> sleepers;  ///< Each with the event's place in its list.
    std::optional<kfd_hsa_memory_exception_data> fault;
  };

  static void fire(event& target);

  std::mutex mutex_;
  std::map<u32, event> events_;
  u32 search_from_ = 1;  ///< No slot below this one is free.
};

}  // namespace standin

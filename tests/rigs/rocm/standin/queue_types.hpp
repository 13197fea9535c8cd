#pragma once

#include <mutex>
#include <set>

namespace standin {

/// The queues that were made for a single producer. The runtime drops that type, so the driver never learns of it.
/// Thread-safe.
class single_queues {
 public:
  /// Never destroyed, since engines outlive static objects.
  [[nodiscard]] static single_queues& get() {
    static single_queues& instance = *new single_queues;
    return instance;
  }

  void add(const void* queue) {
    const std::lock_guard lock{mutex_};
    queues_.insert(queue);
  }

  void remove(const void* queue) {
    const std::lock_guard lock{mutex_};
    queues_.erase(queue);
  }

  [[nodiscard]] bool contains(const void* queue) {
    const std::lock_guard lock{mutex_};
    return queues_.contains(queue);
  }

 private:
  std::mutex mutex_;
  std::set<const void*> queues_;
};

}  // namespace standin

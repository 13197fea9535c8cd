#pragma once

#include <algorithm>
#include <atomic>
#include <mutex>

#include <hawser/backend/host/worker_pool.hpp>
#include <hawser/os/cpu_quota.hpp>

namespace hawser::detail::host {

/// The threads that help with a device's large launches: one for each CPU but the first. Thread-safe.
///
/// They serve no ring, and the rings' threads help with nothing. So no launch can take the thread of another queue.
class helper_pool : public worker_pool {
 public:
  helper_pool() noexcept = default;
  helper_pool(const helper_pool&) = delete;
  helper_pool& operator=(const helper_pool&) = delete;

  ~helper_pool() {
    for (unsigned left = hired_.load(); left != 0; --left) remove_thread();
  }

  /// Has the next large launch count the CPUs again.
  void recount() noexcept { wanted_.store(unknown); }

  /// Starts the threads if need be, and returns how many to use. It makes do with what it gets.
  [[nodiscard]] unsigned hire() noexcept {
    const unsigned wanted = wanted_.load();
    return wanted <= hired_.load() ? wanted : hire_more();
  }

 private:
  static constexpr unsigned unknown = ~0U;

  [[gnu::cold]] unsigned hire_more() noexcept {
    const std::lock_guard lock{hiring_};
    unsigned wanted = wanted_.load();
    try {
      if (wanted == unknown) wanted_.store(wanted = usable_cpus() - 1);
    } catch (...) {
      return hired_.load();  // there is no memory or descriptor to count with
    }
    while (hired_.load() < wanted && start_thread() == 0) ++hired_;
    return std::min(wanted, hired_.load());
  }

  std::atomic<unsigned> wanted_{unknown};
  std::atomic<unsigned> hired_{0};
  std::mutex hiring_;
};

}  // namespace hawser::detail::host

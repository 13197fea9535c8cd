#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <functional>
#include <mutex>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include <hawser/backend/hsa/api.hpp>
#include <hawser/backend/hsa/gpu.hpp>
#include <hawser/base/detail/intrusive.hpp>
#include <hawser/base/detail/process_wide.hpp>
#include <hawser/base/error.hpp>
#include <hawser/os/process.hpp>

namespace hawser::detail::hsa {

/// Is told, on the runtime's thread, that its queue has failed or the GPUs are lost. It must not block.
struct loss_listener : boost::intrusive::list_base_hook<boost::intrusive::link_mode<boost::intrusive::normal_link>> {
  std::function<void(std::exception_ptr)> notify;
};

/// The HSA runtime, which is process-wide. It is started at first use and never shut down, since that would invalidate
/// the handles of static objects. Thread-safe.
///
/// A memory fault stops every queue of its GPU, and the runtime reports no second one. So all GPUs count as lost then.
class [[gnu::visibility("default")]] runtime {
 public:
  [[nodiscard]] static runtime& get() { return process_wide<runtime>(); }

  /// A forked child has the runtime's memory, but neither its threads nor its driver. It must make no call to it.
  [[nodiscard]] static bool inherited() noexcept { return get().process_.inherited(); }

  [[nodiscard]] std::span<const gpu> gpus() const noexcept { return gpus_; }

  /// For when there are none.
  [[nodiscard]] std::string why_unavailable() const {
    return inherited() ? "the runtime was started before a fork, and a child cannot use it" : refusal_;
  }

  /// The GPUs that the set has, as the runtime takes them.
  [[nodiscard]] std::vector<hsa_agent_t> agents_of(const gpu_set& set) const {
    std::vector<hsa_agent_t> agents;
    for (const gpu& each : gpus_) {
      if (set[each.ordinal]) agents.push_back(each.agent);
    }
    return agents;
  }

  /// Call it before giving a GPU work that no queue stands behind, which would otherwise never end.
  void refuse_if_lost() const {
    if (lost_.load(std::memory_order_acquire)) std::rethrow_exception(loss_);
  }

  /// Throws if they are lost already.
  void listen(loss_listener& listener) {
    const std::lock_guard lock{mutex_};
    refuse_if_lost();
    listeners_.push_back(listener);
  }

  void forget(loss_listener& listener) noexcept {
    const std::lock_guard lock{mutex_};
    listeners_.erase(listeners_.iterator_to(listener));
  }

  /// Tells one listener of a failure of its own, unless it has been forgotten.
  void tell(const loss_listener* listener, const std::exception_ptr& cause) noexcept {
    const std::lock_guard lock{mutex_};
    for (const loss_listener& each : listeners_) {
      if (&each == listener) each.notify(cause);
    }
  }

  /// While there is none, a fault is not ours, and the runtime ends the process as it usually does.
  std::atomic<std::size_t> open_devices{0};

 private:
  friend runtime& process_wide<runtime>();

  runtime() {
    if (const hsa_status_t status = ::hsa_init(); status != HSA_STATUS_SUCCESS) {
      refusal_ = concat("hsa_init failed with status ", static_cast<unsigned>(status),
                        "; is the amdgpu driver loaded, and may this user open /dev/kfd?");
      return;
    }
    try {
      check(::hsa_amd_register_system_event_handler(on_event, this), "device: registering for faults");
      gpus_ = find_gpus();
    } catch (const error& failure) {
      refusal_ = failure.what();
    }
  }

  static hsa_status_t on_event(const hsa_amd_event_t* event, void* data) noexcept {
    constexpr int hardware_exception = 1;  // not in every release
    auto& self = *static_cast<runtime*>(data);
    const int type = event->event_type;
    if (self.open_devices == 0 || type > hardware_exception) return HSA_STATUS_ERROR;

    const char* const outcome = "; the process can no longer use its GPUs";
    self.lose(type == hardware_exception ? make_error(errc::device_failed, "a GPU was reset", outcome)
                                         : make_error(errc::device_failed, "a GPU had a memory fault at address ",
                                                      hexadecimal{event->memory_fault.virtual_address}, outcome));
    return HSA_STATUS_SUCCESS;
  }

  void lose(std::exception_ptr cause) noexcept {
    const std::lock_guard lock{mutex_};
    if (lost_) return;
    loss_ = std::move(cause);
    lost_.store(true, std::memory_order_release);
    for (const loss_listener& each : listeners_) each.notify(loss_);
  }

  process_stamp process_;
  std::vector<gpu> gpus_;
  std::string refusal_ = "the runtime found no GPU";

  std::mutex mutex_;
  boost::intrusive::list<loss_listener> listeners_;
  std::atomic<bool> lost_{false};
  std::exception_ptr loss_;  ///< Never changes once `lost_` is set.
};

}  // namespace hawser::detail::hsa

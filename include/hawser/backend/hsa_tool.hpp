#pragma once

// Runs `aql::handler`s on the queues of a program that knows nothing of Hawser, from a library in `HSA_TOOLS_LIB`.

// Without this macro the installed header includes files by their paths in AMD's source tree.
#pragma push_macro("AMD_INTERNAL_BUILD")
#undef AMD_INTERNAL_BUILD
#define AMD_INTERNAL_BUILD
#pragma push_macro("signals")  // Qt's
#undef signals
#include <hsa/hsa_api_trace.h>
#pragma pop_macro("signals")
#pragma pop_macro("AMD_INTERNAL_BUILD")

#include <cstddef>
#include <cstdint>
#include <exception>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

#include <hawser/aql/handler.hpp>
#include <hawser/backend/hsa/intercepted_queue.hpp>
#include <hawser/base/error.hpp>

namespace hawser::hsa {

/// How `intercept_queues` treats another program's queues.
struct tool_options {
  /// Returns the handlers for a new queue, the first to run first. It is called on the thread that makes the queue.
  std::function<std::vector<aql::handler>(hsa_agent_t, const hsa_queue_t*)> make_handlers;

  /// Gets what `make_handlers` or a handler throws. The queue is then not made, or the packet is lost and its signal
  /// set to -1.
  std::function<void(std::exception_ptr)> on_error = nullptr;
};

}  // namespace hawser::hsa

namespace hawser::detail::hsa {

/// What stands behind the entries that were replaced. It is process-wide, as the table is, and never destroyed.
class tool {
 public:
  static void install(HsaApiTable& table, hawser::hsa::tool_options options) {
    expect_layout("root", table.version, HSA_API_TABLE_MAJOR_VERSION, sizeof(HsaApiTable));
    expect_layout("core", table.core_->version, HSA_CORE_API_TABLE_MAJOR_VERSION, sizeof(CoreApiTable));
    expect_layout("AMD", table.amd_ext_->version, HSA_AMD_EXT_API_TABLE_MAJOR_VERSION, sizeof(AmdExtTable));
    if (!options.make_handlers || table.core_->hsa_queue_create_fn == create) {
      throw_error(errc::invalid_argument, "hsa::intercept_queues: call it once, with a make_handlers");
    }
    tool& self = get();
    self.options_ = std::move(options);
    self.amd_ = table.amd_ext_;
    self.create_ = std::exchange(table.core_->hsa_queue_create_fn, create);
    self.destroy_ = std::exchange(table.core_->hsa_queue_destroy_fn, destroy);
  }

 private:
  /// The table's major version rose with the release that mended overflows.
  static constexpr bool overflows_badly = HSA_AMD_EXT_API_TABLE_MAJOR_VERSION < 2;

  static tool& get() {
    static tool& instance = *new tool;
    return instance;
  }

  /// The minor version is the size. Releases have put entries in the middle, so it must be equal too.
  static void expect_layout(const char* part, const ApiTableVersion& found, std::uint32_t major, std::size_t size) {
    if (found.major_id == major && found.minor_id == size) return;
    throw_error(errc::not_supported, "hsa::intercept_queues: the runtime's ", part, " table has version ",
                found.major_id, ".", found.minor_id, ", and the tool was built for ", major, ".", size,
                "; build it with this ROCm's headers");
  }

  static hsa_status_t create(hsa_agent_t agent, std::uint32_t size, hsa_queue_type32_t type,
                             void (*callback)(hsa_status_t, hsa_queue_t*, void*), void* data,
                             std::uint32_t private_bytes, std::uint32_t group_bytes, hsa_queue_t** queue) {
    tool& self = get();
    // The cooperative queue is one that all its users share.
    const auto make = type == HSA_QUEUE_TYPE_COOPERATIVE ? self.create_ : self.amd_->hsa_amd_queue_intercept_create_fn;
    const hsa_status_t status = make(agent, size, type, callback, data, private_bytes, group_bytes, queue);
    if (status != HSA_STATUS_SUCCESS || type == HSA_QUEUE_TYPE_COOPERATIVE) return status;
    try {
      self.attach(agent, *queue);
      return HSA_STATUS_SUCCESS;
    } catch (...) {
      destroy(std::exchange(*queue, nullptr));
      report(self.options_.on_error, std::current_exception());
      return HSA_STATUS_ERROR;
    }
  }

  /// The handlers go after the queue, and outside the lock.
  static hsa_status_t destroy(hsa_queue_t* queue) {
    tool& self = get();
    std::unique_lock lock{self.mutex_};
    const auto handlers = self.queues_.extract(queue);
    lock.unlock();
    return self.destroy_(queue);
  }

  void attach(hsa_agent_t agent, hsa_queue_t* queue) {
    auto made = std::make_unique<intercepted_queue>(options_.make_handlers(agent, queue), options_.on_error);
    if (overflows_badly) made->guard_against_overflow(queue->size);
    check(amd_->hsa_amd_queue_intercept_register_fn(queue, intercepted_queue::rewrite, made.get()),
          "hsa::intercept_queues");
    const std::lock_guard lock{mutex_};
    queues_[queue] = std::move(made);
  }

  hawser::hsa::tool_options options_;
  const AmdExtTable* amd_ = nullptr;
  decltype(&::hsa_queue_create) create_ = nullptr;
  decltype(&::hsa_queue_destroy) destroy_ = nullptr;
  std::mutex mutex_;
  std::map<const hsa_queue_t*, std::unique_ptr<intercepted_queue>> queues_;
};

}  // namespace hawser::detail::hsa

namespace hawser::hsa {

/// Makes every later queue of the process one of the runtime's intercept queues. Call it from the tool's `OnLoad`.
///
/// Handlers run as in an `aql::proxy`, inside the producer's store to the doorbell. Throws `errc::not_supported`, and
/// changes nothing, if the table's layout is not that of the headers.
inline void intercept_queues(HsaApiTable& table, tool_options options) {
  detail::hsa::tool::install(table, std::move(options));
}

}  // namespace hawser::hsa

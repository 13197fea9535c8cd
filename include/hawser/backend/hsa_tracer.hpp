#pragma once

// The tool library's half of `hsa_source`.

#include <algorithm>
#include <cstdint>
#include <list>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <hawser/aql/handler.hpp>
#include <hawser/backend/hsa/dispatch_clock.hpp>
#include <hawser/backend/hsa/gpu.hpp>
#include <hawser/backend/hsa/signal.hpp>
#include <hawser/backend/hsa_tool.hpp>
#include <hawser/monitor/detail/intervals.hpp>
#include <hawser/monitor/detail/tool_interface.hpp>

namespace hawser::detail::hsa {

/// Gives each dispatch a completion signal to take its times, while a monitor listens. It is process-wide, as the
/// runtime's table is, and never destroyed. Thread-safe.
class tracer {
 public:
  [[nodiscard]] static tracer& get() {
    static tracer& instance = *new tracer;
    return instance;
  }

  void note_installed() noexcept {
    const std::lock_guard lock{mutex_};
    installed_ = true;
  }

  [[nodiscard]] aql::handler handler_for(hsa_agent_t agent, const hsa_queue_t* queue) {
    check(::hsa_amd_profiling_set_profiler_enabled(const_cast<hsa_queue_t*>(queue), 1), "hsa::trace_dispatches");
    const auto origin = std::make_shared<const source>(source{agent, name_of(agent), uuid_of(agent), queue->id});
    return [this, origin](aql::packet next, std::uint64_t /*id*/, aql::writer write) {
      if (next.type() == aql::packet_type::kernel_dispatch && !next.completion_signal)
        next.completion_signal = follow(origin);
      write(next);
    };
  }

  /// Starting the runtime is what makes it load its tools. It is left running, since the signals are its.
  static const char* start() noexcept {
    if (::hsa_init() != HSA_STATUS_SUCCESS) return "the HSA runtime does not start";
    tracer& self = get();
    const std::lock_guard lock{self.mutex_};
    if (!self.installed_) return "the runtime has not loaded the tool; build it with this ROCm's headers";
    return std::exchange(self.listening_, true) ? "another monitor is using the tool" : nullptr;
  }

  static void stop() noexcept {
    const std::lock_guard lock{get().mutex_};
    get().listening_ = false;
  }

  static std::int64_t collect(void (*take)(void*, const monitoring::tool_dispatch*) noexcept, void* data) noexcept {
    tracer& self = get();
    const std::lock_guard turn{self.collecting_};
    std::unique_lock lock{self.mutex_};
    monitoring::instant horizon = monitoring::right_now();
    self.running_.splice(self.running_.end(), self.fresh_);
    lock.unlock();
    std::list<dispatch> ended;
    for (auto next = self.running_.begin(); next != self.running_.end();) {
      const auto each = next++;
      if (const std::optional<time_span> ran = self.clock_.times_of(each->origin->agent, each->completion)) {
        const monitoring::tool_dispatch done{each->origin->name.c_str(), each->origin->uuid.c_str(),
                                             each->origin->queue, monitoring::instant_of(ran->start),
                                             monitoring::instant_of(ran->end)};
        take(data, &done);
      } else if (each->completion.load() > 0) {
        horizon = std::min(horizon, each->submitted);
        continue;
      }
      ended.splice(ended.end(), self.running_, each);
    }
    lock.lock();
    self.spare_.splice(self.spare_.end(), ended);
    return horizon;
  }

 private:
  struct source {
    hsa_agent_t agent;
    std::string name;
    std::string uuid;
    std::uint64_t queue;
  };

  struct dispatch {
    signal completion{1, HSA_AMD_SIGNAL_AMD_GPU_ONLY};
    std::shared_ptr<const source> origin;
    monitoring::instant submitted = 0;
  };

  /// None if nobody listens.
  [[nodiscard]] aql::signal_handle follow(const std::shared_ptr<const source>& origin) {
    const std::lock_guard lock{mutex_};
    if (!listening_) return {};
    if (spare_.empty()) spare_.emplace_back();
    fresh_.splice(fresh_.end(), spare_, spare_.begin());
    dispatch& next = fresh_.back();
    next.completion.store(1);
    next.origin = origin;
    next.submitted = monitoring::right_now();
    return next.completion.handle();
  }

  std::mutex mutex_;
  bool installed_ = false;
  bool listening_ = false;
  std::list<dispatch> fresh_;
  std::list<dispatch> spare_;

  std::mutex collecting_;  ///< Taken first. It guards the rest.
  std::list<dispatch> running_;
  dispatch_clock clock_;
};

}  // namespace hawser::detail::hsa

namespace hawser::hsa {

/// Does what `intercept_queues` does, with a last handler that times dispatches for a monitor's `hsa_source`.
/// `make_handlers` may be empty.
inline void trace_dispatches(HsaApiTable& table, tool_options options = {}) {
  options.make_handlers = [own = std::move(options.make_handlers)](hsa_agent_t agent, const hsa_queue_t* queue) {
    std::vector<aql::handler> handlers = own ? own(agent, queue) : std::vector<aql::handler>{};
    handlers.push_back(detail::hsa::tracer::get().handler_for(agent, queue));
    return handlers;
  };
  intercept_queues(table, std::move(options));
  detail::hsa::tracer::get().note_installed();
}

}  // namespace hawser::hsa

extern "C" [[gnu::used, gnu::visibility("default")]] inline const hawser::detail::monitoring::tool_interface*
hawser_hsa_tool_v1() noexcept {
  using hawser::detail::hsa::tracer;
  static constexpr hawser::detail::monitoring::tool_interface functions{tracer::start, tracer::collect, tracer::stop};
  return &functions;
}

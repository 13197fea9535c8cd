#pragma once

#include <dlfcn.h>

#include <chrono>
#include <cstdint>
#include <cstdlib>
#include <exception>
#include <iomanip>
#include <memory>
#include <sstream>
#include <string>
#include <string_view>

#include <hawser/base/error.hpp>
#include <hawser/monitor/detail/tool_interface.hpp>
#include <hawser/monitor/source.hpp>

namespace hawser {

/// Sees every kernel of the process that goes through HSA, such as HIP's, if `HSA_TOOLS_LIB` names a library that calls
/// `hsa::trace_dispatches`. The program itself need not link ROCm. One monitor may use it at a time.
class hsa_source {
 public:
  static constexpr std::string_view name = "hsa";  ///< Its name, for `monitor_options` and `sources()`.

  /// Begins to listen to the tool's library, or throws if none is loaded.
  void start() {
    const char* const listed =
        std::getenv("HSA_TOOLS_LIB");  // NOLINT(concurrency-mt-unsafe): the library never changes it
    std::istringstream paths{listed != nullptr ? listed : ""};
    for (std::string path; paths >> std::quoted(path);) {
      void* const library = ::dlopen(path.c_str(), RTLD_LAZY | RTLD_NODELETE);
      void* const entry = library != nullptr ? ::dlsym(library, detail::monitoring::tool_symbol) : nullptr;
      if (entry == nullptr) continue;
      const tool* const found = reinterpret_cast<const tool* (*)()>(entry)();
      if (const char* const refusal = found->start()) detail::throw_error(errc::not_supported, "hsa_source: ", refusal);
      library_ = library;
      tool_.reset(found);
      return;
    }
    detail::throw_error(errc::not_supported, "hsa_source: HSA_TOOLS_LIB is '", paths.str(),
                        "', and must name a library that calls hsa::trace_dispatches");
  }

  /// Hands the sink the dispatches that have ended. Returns a time before which no later one starts.
  [[nodiscard]] std::chrono::steady_clock::time_point collect(const activity_sink& sink) const {
    struct delivery {
      const activity_sink* to;
      std::exception_ptr failure;
    } state{.to = &sink, .failure = {}};
    const auto take = [](void* data, const detail::monitoring::tool_dispatch* done) noexcept {
      auto& self = *static_cast<delivery*>(data);
      try {
        const device_info device{.backend = "hsa", .name = done->device_name, .uuid = done->device_uuid};
        (*self.to)({.device = &device,
                    .stream = done->queue,
                    .name = "dispatch",
                    .time = {time_at(done->start), time_at(done->end)}});
      } catch (...) {
        self.failure = std::current_exception();
      }
    };
    const std::int64_t horizon = tool_->collect(take, &state);
    if (state.failure) std::rethrow_exception(state.failure);
    return time_at(horizon);
  }

  /// The tool library's handle, for `dlsym`; null unless it has started.
  [[nodiscard]] void* native() const noexcept { return library_; }

 private:
  using tool = detail::monitoring::tool_interface;

  struct stop {
    void operator()(const tool* started) const noexcept { started->stop(); }
  };

  static std::chrono::steady_clock::time_point time_at(std::int64_t nanoseconds) noexcept {
    return std::chrono::steady_clock::time_point{std::chrono::nanoseconds{nanoseconds}};
  }

  void* library_ = nullptr;
  std::unique_ptr<const tool, stop> tool_;
};

static_assert(activity_source<hsa_source>);

}  // namespace hawser

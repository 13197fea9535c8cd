#pragma once

#include <string>

#include <hawser/backend/gpu/api.hpp>
#include <hawser/os/process.hpp>

namespace hawser::detail::gpu {

/// The vendor's runtime, which is itself process-wide. The first use starts it.
template <class Api>
class [[gnu::visibility("default")]] runtime {
 public:
  /// Whether this is a forked child of the process that started it, where no call to it is safe.
  [[nodiscard]] static bool inherited() noexcept { return get().process_.inherited(); }

  [[nodiscard]] static int count() noexcept { return inherited() ? 0 : get().count_; }

  [[nodiscard]] static std::string why_unavailable() {
    if (inherited()) return "the runtime was started before this process was forked";
    return get().status_ == Api::success ? "the runtime lists no GPU" : Api::text_of(get().status_);
  }

 private:
  runtime() noexcept : status_{Api::count_devices(count_)} {
    if (!succeeds<Api>(status_)) count_ = 0;
  }

  /// It has no destructor, so those of static objects may use it.
  [[nodiscard]] static const runtime& get() noexcept {
    static const runtime instance;
    return instance;
  }

  int count_ = 0;
  typename Api::status status_;
  process_stamp process_;
};

}  // namespace hawser::detail::gpu

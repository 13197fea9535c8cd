#pragma once

#include <cstddef>
#include <mutex>
#include <optional>

#include <hawser/backend/gpu/api.hpp>
#include <hawser/backend/gpu/handles.hpp>

namespace hawser::detail::gpu {

/// Blocking copies that wait for no queue. Thread-safe.
///
/// Its stream is urgent because HIP spreads the streams of each priority over a few hardware queues, and a usual one
/// could land behind a long kernel.
template <class Api>
class copier {
 public:
  explicit copier(int ordinal) noexcept : ordinal_{ordinal} {}

  void copy(const char* call, void* to, const void* from, std::size_t size) {
    const device_scope<Api> current{ordinal_};
    check<Api>(Api::copy(to, from, size, stream()), call);
    check<Api>(Api::synchronize(stream()), call);
  }

  /// The device must be current.
  [[nodiscard]] typename Api::stream stream() {
    const std::lock_guard lock{mutex_};
    return (stream_ ? *stream_ : stream_.emplace(stream_style::urgent)).native();
  }

 private:
  int ordinal_;
  std::mutex mutex_;
  std::optional<owned_stream<Api>> stream_;
};

}  // namespace hawser::detail::gpu

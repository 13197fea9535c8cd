#pragma once

#include <cstddef>
#include <cstdint>
#include <mutex>
#include <optional>

#include <hawser/backend/gpu/api.hpp>
#include <hawser/backend/gpu/handles.hpp>
#include <hawser/memory/detail/row_copy.hpp>

namespace hawser::detail::gpu {

/// The runtimes take a pitch of up to 31 bits.
template <class Api>
void issue_rectangle(const char* call, std::byte* to, const std::byte* from, const rectangle& part,
                     typename Api::stream stream) {
  to += part.to_offset;
  from += part.from_offset;
  if (part.rows != 1 && (part.to_pitch | part.from_pitch) <= INT32_MAX)
    return check<Api>(Api::copy_rows(to, part.to_pitch, from, part.from_pitch, part.width, part.rows, stream), call);
  for (std::size_t y = 0; y < part.rows; ++y)
    check<Api>(Api::copy(to + (y * part.to_pitch), from + (y * part.from_pitch), part.width, stream), call);
}

/// Blocking copies that wait for no queue. Thread-safe.
///
/// Its stream has a high priority because HIP spreads the streams of each priority over a few hardware queues, and a
/// usual one could land behind a long kernel.
template <class Api>
class copier {
 public:
  explicit copier(int ordinal) noexcept : ordinal_{ordinal} {}

  void copy(const char* call, void* to, const void* from, std::size_t size) {
    const device_scope<Api> current{ordinal_};
    check<Api>(Api::copy(to, from, size, stream()), call);
    check<Api>(Api::synchronize(stream()), call);
  }

  void copy(const char* call, std::byte* to, const std::byte* from, const row_copy& rows) {
    const device_scope<Api> current{ordinal_};
    rows.for_each_rectangle(SIZE_MAX,
                            [&](const rectangle& part) { issue_rectangle<Api>(call, to, from, part, stream()); });
    check<Api>(Api::synchronize(stream()), call);
  }

  /// The device must be current.
  [[nodiscard]] typename Api::stream stream() {
    const std::lock_guard lock{mutex_};
    return (stream_ ? *stream_ : stream_.emplace(stream_style{.is_independent = true, .urgency = priority::high}))
        .native();
  }

 private:
  int ordinal_;
  std::mutex mutex_;
  std::optional<owned_stream<Api>> stream_;
};

}  // namespace hawser::detail::gpu

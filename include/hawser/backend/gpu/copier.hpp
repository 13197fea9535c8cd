#pragma once

#include <cstddef>
#include <cstdint>
#include <mutex>
#include <optional>
#include <vector>

#include <hawser/backend/gpu/api.hpp>
#include <hawser/backend/gpu/handles.hpp>
#include <hawser/backend/gpu/runtime.hpp>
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

/// Blocking copies that wait for no queue. Each runs on the GPU that has the memory, its `home`. Thread-safe.
///
/// Its streams have a high priority because HIP spreads the streams of each priority over a few hardware queues, and a
/// usual one could land behind a long kernel.
template <class Api>
class copier {
 public:
  copier() : streams_(static_cast<std::size_t>(runtime<Api>::count())) {}

  void copy(const char* call, int home, void* to, const void* from, std::size_t size) {
    const device_scope<Api> current{home};
    check<Api>(Api::copy(to, from, size, stream(home)), call);
    check<Api>(Api::synchronize(stream(home)), call);
  }

  void copy(const char* call, int home, std::byte* to, const std::byte* from, const row_copy& rows) {
    const device_scope<Api> current{home};
    rows.for_each_rectangle(SIZE_MAX,
                            [&](const rectangle& part) { issue_rectangle<Api>(call, to, from, part, stream(home)); });
    check<Api>(Api::synchronize(stream(home)), call);
  }

  /// That device must be current.
  [[nodiscard]] typename Api::stream stream(int ordinal) {
    const std::lock_guard lock{mutex_};
    std::optional<owned_stream<Api>>& own = streams_[static_cast<std::size_t>(ordinal)];
    return (own ? *own : own.emplace(stream_style{.is_independent = true, .urgency = priority::high})).native();
  }

 private:
  std::mutex mutex_;
  std::vector<std::optional<owned_stream<Api>>> streams_;  ///< By ordinal.
};

}  // namespace hawser::detail::gpu

#pragma once

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <cstdint>

#include <hawser/backend/gpu/api.hpp>
#include <hawser/backend/gpu/copier.hpp>
#include <hawser/backend/gpu/region.hpp>
#include <hawser/device/kind.hpp>
#include <hawser/memory/detail/row_copy.hpp>

// The runtimes copy and fill within host memory on the calling thread, after waiting for the stream. Between host and
// device memory they do not, so those commands go by way of a block of device memory that each queue sets aside.
// Likewise, a copy between GPUs that cannot reach each other goes by way of a block of pinned memory.

namespace hawser::detail::gpu {

inline constexpr std::size_t stage_size = std::size_t{2} << 20;

/// What the runtime takes for the host's memory.
template <class Kind, class Api>
concept host_kind = pinned_kind<Kind> || (std::same_as<Kind, managed_t> && Api::managed_is_host);

/// Issues a copy.
template <class Api>
struct staged_copy {
  void operator()(typename Api::stream stream) const {
    if (stage == nullptr) return check<Api>(Api::copy(to, from, size, stream), "copy");
    for (std::size_t done = 0; done < size; done += stage_size) {
      const std::size_t part = std::min(stage_size, size - done);
      check<Api>(Api::copy(stage, from + done, part, stream), "copy");
      check<Api>(Api::copy(to + done, stage, part, stream), "copy");
    }
  }

  std::byte* to;
  const std::byte* from;
  std::size_t size;
  std::byte* stage;  ///< Null for a direct copy.
};

/// Issues a copy that has a view.
template <class Api>
struct staged_view_copy {
  void operator()(typename Api::stream stream) const {
    rows.for_each_rectangle(stage != nullptr ? stage_size : SIZE_MAX, [&](const rectangle& part) {
      if (stage == nullptr) return issue_rectangle<Api>("copy", to, from, part, stream);
      issue_rectangle<Api>("copy", stage, from, part.onto_stage(), stream);
      issue_rectangle<Api>("copy", to, stage, part.off_stage(), stream);
    });
  }

  std::byte* to = nullptr;
  const std::byte* from = nullptr;
  row_copy rows;
  std::byte* stage = nullptr;  ///< Null for a direct copy.
};

}  // namespace hawser::detail::gpu

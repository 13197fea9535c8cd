#pragma once

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <cstdint>

#include <hawser/backend/gpu/api.hpp>
#include <hawser/backend/gpu/copier.hpp>
#include <hawser/backend/gpu/far_stream.hpp>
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

/// The way that a copy takes.
template <class Api>
struct route {
  /// Calls `issue(stream)` with a stream that can read the source.
  template <class Issue>
  void read(typename Api::stream own, const Issue& issue) const {
    reader != nullptr ? reader->insert(own, issue) : issue(own);
  }

  /// The same for writing the target. Without a stage, that stream can read the source too.
  template <class Issue>
  void write(typename Api::stream own, const Issue& issue) const {
    writer != nullptr ? writer->insert(own, issue) : issue(own);
  }

  std::byte* stage = nullptr;               ///< Null for a direct copy.
  const far_stream<Api>* reader = nullptr;  ///< Null for the queue's own stream.
  const far_stream<Api>* writer = nullptr;  ///< Likewise.
};

/// Issues a copy.
template <class Api>
struct staged_copy {
  void operator()(typename Api::stream own) const {
    if (way.stage == nullptr) return way.write(own, issuer(to, from, size));
    for (std::size_t done = 0; done < size; done += stage_size) {
      const std::size_t part = std::min(stage_size, size - done);
      way.read(own, issuer(way.stage, from + done, part));
      way.write(own, issuer(to + done, way.stage, part));
    }
  }

  [[nodiscard]] static auto issuer(std::byte* target, const std::byte* source, std::size_t bytes) noexcept {
    return [=](typename Api::stream stream) { check<Api>(Api::copy(target, source, bytes, stream), "copy"); };
  }

  std::byte* to = nullptr;
  const std::byte* from = nullptr;
  std::size_t size = 0;
  route<Api> way;
};

/// Issues a copy that has a view.
template <class Api>
struct staged_view_copy {
  void operator()(typename Api::stream own) const {
    rows.for_each_rectangle(way.stage != nullptr ? stage_size : SIZE_MAX, [&](const rectangle& part) {
      if (way.stage == nullptr) return way.write(own, issuer(to, from, part));
      way.read(own, issuer(way.stage, from, part.onto_stage()));
      way.write(own, issuer(to, way.stage, part.off_stage()));
    });
  }

  [[nodiscard]] static auto issuer(std::byte* target, const std::byte* source, const rectangle& part) noexcept {
    return [=](typename Api::stream stream) { issue_rectangle<Api>("copy", target, source, part, stream); };
  }

  std::byte* to = nullptr;
  const std::byte* from = nullptr;
  row_copy rows;
  route<Api> way;
};

}  // namespace hawser::detail::gpu

#pragma once

#include <concepts>
#include <cstddef>
#include <vector>

#include <hawser/base/unique_fd.hpp>
#include <hawser/device/concepts.hpp>

namespace hawser {

/// Asks for a signal or a buffer that `share` can hand to other processes.
struct shareable_t {
  explicit shareable_t() = default;
};

/// Asks for an object that can be shared with other processes.
inline constexpr shareable_t shareable{};

/// For authors of backends: how another process finds an allocation. Either part may be empty.
struct exported_memory {
  unique_fd file;                ///< A descriptor for the memory, which must be close-on-exec.
  std::vector<std::byte> token;  ///< Up to 512 bytes that name the memory, such as a vendor's handle.
};

/// A backend whose memory of this kind can cross processes.
///
/// `export_memory` is called once, on memory that was allocated `shareable`. `import_memory` gets what that returned
/// and the exporter's `capacity_bytes()`. Both come from a peer, so it throws `errc::bad_handle` if they are false or
/// stale. On both sides, the library keeps the descriptor open for as long as the memory lives. If device memory has
/// no descriptor, the library adds one, by which the exporter keeps the memory for as long as a peer has it.
template <class B, class Kind>
concept shares = memory_backend<B> && allocates<B, Kind> &&
                 requires(typename B::context& context, typename B::memory& memory, memory_request request,
                          const exported_memory& exported) {
                   { context.allocate(request, Kind{}, shareable) } -> std::same_as<typename B::memory>;
                   { memory.export_memory() } -> std::same_as<exported_memory>;
                   { context.import_memory(exported, request, Kind{}) } -> std::same_as<typename B::memory>;
                 };

}  // namespace hawser

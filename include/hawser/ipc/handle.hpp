#pragma once

#include <cstddef>
#include <span>
#include <utility>
#include <vector>

#include <hawser/base/unique_fd.hpp>
#include <hawser/ipc/description.hpp>
#include <hawser/ipc/detail/handle_record.hpp>

namespace hawser {

/// A signal or a buffer on its way between processes: file descriptors, and bytes that describe them.
///
/// Move-only, and const members are thread-safe. It may be sent and attached any number of times. While it exists it
/// keeps a signal from being abandoned, unless it is `wait_only`. Attaching a default one is `errc::bad_handle`.
class ipc_handle {
 public:
  /// The most that a channel carries for one handle. What `share` makes is within them.
  static constexpr std::size_t max_bytes = 1024;
  static constexpr std::size_t max_descriptors = 4;

  ipc_handle() noexcept = default;

  /// Puts together what a transport of your own has carried. Nothing is checked until the handle is used.
  ipc_handle(std::vector<std::byte> bytes, std::vector<unique_fd> descriptors) noexcept
      : bytes_{std::move(bytes)}, descriptors_{std::move(descriptors)} {}

  ipc_handle(ipc_handle&&) noexcept = default;
  ipc_handle& operator=(ipc_handle&&) noexcept = default;
  ~ipc_handle() = default;

  /// What such a transport has to carry. The descriptors must be passed or inherited, not opened again.
  [[nodiscard]] std::span<const std::byte> bytes() const noexcept { return bytes_; }
  [[nodiscard]] std::span<const unique_fd> descriptors() const noexcept { return descriptors_; }

  /// The first descriptor, or -1.
  [[nodiscard]] int native() const noexcept { return descriptors_.empty() ? -1 : descriptors_.front().get(); }

  /// Throws `errc::bad_handle` if the bytes cannot be read.
  [[nodiscard]] ipc_description description() const {
    detail::handle_record record =
        detail::handle_record::decode("ipc_handle::description", bytes_, descriptors_.size());
    return {.object = record.object,
            .wait_only = record.wait_only,
            .backend = std::move(record.source.backend),
            .device_uuid = std::move(record.source.device_uuid),
            .kind = std::move(record.source.kind),
            .element_size = record.element_size,
            .offset_bytes = record.offset_bytes,
            .size_bytes = record.size_bytes};
  }

 private:
  std::vector<std::byte> bytes_;
  std::vector<unique_fd> descriptors_;
};

}  // namespace hawser

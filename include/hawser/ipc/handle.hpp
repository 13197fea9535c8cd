#pragma once

#include <cstddef>
#include <exception>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include <hawser/base/unique_fd.hpp>
#include <hawser/ipc/description.hpp>
#include <hawser/ipc/detail/handle_record.hpp>
#include <hawser/ipc/detail/handled_right.hpp>

namespace hawser {

namespace detail {
struct handle_parts;
}  // namespace detail

/// A signal or a buffer on its way between processes: file descriptors, and bytes that describe them.
///
/// Move-only, and const members are thread-safe. It may be sent and attached any number of times. While it exists it
/// keeps a signal from being abandoned, unless it is `wait_only`. Attaching a default one is `errc::bad_handle`.
class ipc_handle {
 public:
  /// The most bytes that a channel carries for one handle. No handle from `share` has more.
  static constexpr std::size_t max_bytes = 1024;
  static constexpr std::size_t max_descriptors = 4;  ///< The most file descriptors that a handle has.

  ipc_handle() noexcept = default;

  /// Puts together what a transport of your own has carried. Nothing is checked until the handle is used.
  ipc_handle(std::vector<std::byte> bytes, std::vector<unique_fd> descriptors) noexcept
      : bytes_{std::move(bytes)}, descriptors_{std::move(descriptors)} {}

  /// Takes the other handle's bytes and descriptors.
  ipc_handle(ipc_handle&&) noexcept = default;

  /// Closes this handle's descriptors, and takes the other's bytes and descriptors.
  ipc_handle& operator=(ipc_handle&&) noexcept = default;
  ~ipc_handle() { right_.reset(); }

  /// The bytes that a transport of your own has to carry, along with `descriptors()`.
  [[nodiscard]] std::span<const std::byte> bytes() const noexcept { return bytes_; }

  /// The file descriptors that must travel with the handle's bytes. They must be passed or inherited, not opened again.
  [[nodiscard]] std::span<const unique_fd> descriptors() const noexcept {
    if (right_) right_->expose();
    return descriptors_;
  }

  /// The first descriptor, or -1.
  [[nodiscard]] int native() const noexcept { return descriptors().empty() ? -1 : descriptors_.front().get(); }

  /// What the handle stands for. Throws `errc::bad_handle` if the bytes cannot be read.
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
  friend detail::handle_parts;

  std::unique_ptr<detail::handled_right> right_;  ///< Null unless it has the right to advance, and that is followed.
  std::vector<std::byte> bytes_;
  std::vector<unique_fd> descriptors_;
};

namespace detail {

/// The library's way into a handle. Unlike the public members, it does not take the descriptors to have left the
/// process.
struct handle_parts {
  [[nodiscard]] static std::span<const unique_fd> descriptors(const ipc_handle& handle) noexcept {
    return handle.descriptors_;
  }

  [[nodiscard]] static const handled_right* right(const ipc_handle& handle) noexcept { return handle.right_.get(); }

  /// For a handle whose descriptor is this process's own right.
  static void follow(ipc_handle& handle, std::shared_ptr<signal_peers> peers) {
    handle.right_ = std::make_unique<handled_right>(handle.descriptors_.front().get(), std::move(peers));
  }

  /// For a handle that a channel has just delivered. One that cannot be read is left for whoever attaches it.
  static void receive(ipc_handle& handle) noexcept try {
    if (handle.descriptors_.size() != 1) return;
    const handle_record record = handle_record::decode("channel::receive", handle.bytes_, 1);
    if (record.object != ipc_object::signal || record.wait_only) return;
    follow(handle, signal_peers::of(record.source.id));
    handle.right_->peers().note_travel(-1, [&handle] { take_home(handle.descriptors_.front().get()); });
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch)
  }
};

}  // namespace detail

}  // namespace hawser

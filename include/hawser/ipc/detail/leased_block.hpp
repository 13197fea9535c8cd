#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <utility>

#include <hawser/base/unique_fd.hpp>
#include <hawser/ipc/detail/attachments.hpp>
#include <hawser/ipc/detail/identity.hpp>
#include <hawser/memory/detail/allocation.hpp>
#include <hawser/os/byte_lock.hpp>
#include <hawser/os/mapping.hpp>
#include <hawser/os/sealed_file.hpp>

namespace hawser::detail {

/// An attached block of a pool, which holds its lease until its last handle and command have gone.
///
/// A mapping keeps the locked file open, so that a process can attach more blocks than it has descriptors.
template <class B, class Kind>
class leased_block final : public deferred_delete<allocation<B, Kind>> {
 public:
  /// `slab` is the allocation that the block is in. Throws `errc::bad_handle`.
  [[nodiscard]] static std::shared_ptr<allocation<B, Kind>> over(const char* call, const device<B>& dev,
                                                                 std::shared_ptr<allocation<B, Kind>> slab,
                                                                 const unique_fd& lease, std::uint64_t byte) {
    check_sealed_file(call, lease, block_lease::file_size);
    auto file = attachments_of(dev).obtain(attachments::role::lease_file, identity_of(lease),
                                           [&] { return std::make_shared<unique_fd>(reopen(call, lease)); });
    mapping anchor = mapping::of_file(call, lease.get(), block_lease::file_size);
    return {new leased_block{std::move(slab), std::move(anchor), std::move(file), byte}, &leased_block::release};
  }

  [[nodiscard]] std::size_t capacity_bytes() const override { return slab_->capacity_bytes(); }

  [[nodiscard]] block_lease lease(const std::shared_ptr<allocation<B, Kind>>& /*self*/) override {
    return {.file = open_lease(*file_, byte_), .byte = byte_};
  }

 private:
  leased_block(std::shared_ptr<allocation<B, Kind>> slab, mapping anchor, std::shared_ptr<unique_fd> file,
               std::uint64_t byte) noexcept
      : deferred_delete<allocation<B, Kind>>{&slab->whole()},
        slab_{std::move(slab)},
        anchor_{std::move(anchor)},
        file_{std::move(file)},
        byte_{byte} {}

  std::shared_ptr<allocation<B, Kind>> slab_;
  mapping anchor_;
  std::shared_ptr<unique_fd> file_;  ///< With no lock, and shared by the pool's blocks.
  std::uint64_t byte_;
};

}  // namespace hawser::detail

#pragma once

#include <concepts>
#include <memory>
#include <span>

#include <hawser/backend/gpu/api.hpp>
#include <hawser/backend/gpu/borrow.hpp>
#include <hawser/backend/gpu/context.hpp>
#include <hawser/backend/gpu/region.hpp>
#include <hawser/device/device.hpp>
#include <hawser/os/mapping.hpp>
#include <hawser/pin/detail/pinning.hpp>
#include <hawser/pin/pinner.hpp>

namespace hawser::detail::gpu {

/// Pins host memory for every GPU. It keeps its device open.
///
/// Only the bytes themselves are registered. The rest of their pages may be other objects, and the runtime refuses to
/// copy one that is partly registered.
template <class Api>
class pinner {
 public:
  template <device_backend B>
    requires std::derived_from<typename B::context, context<Api>>
  explicit pinner(const device<B>& dev) : device_{dev.context()} {}

  /// What the runtime allocated, or the application registered, is in place already.
  [[nodiscard]] pin_registration acquire(const pin_request& request) const {
    const device_scope<Api> current = device_->enter();
    const auto pin_gap = [this](address_range gap) -> std::shared_ptr<void> {
      const residence found = locate_all<Api>("pin", bytes_of(gap)).kind;
      if (found == residence::device || found == residence::managed)
        refuse_bytes("pin", bytes_of(gap), "are not host memory");
      return found == residence::unknown ? pin_bytes<Api>("pin", device_->native(), bytes_of(gap)) : nullptr;
    };
    return {.covered = request.bytes,
            .page_size = page_size(),
            .mapping = nullptr,
            .hold = host_pins<Api>::with([&](host_pins<Api>& table) {
              const bool is_not_ours = !table.overlaps(request.bytes) &&
                                       Api::locate(bytes_of(request.bytes).data()).kind == residence::pinned;
              return is_not_ours ? pin_gap(request.bytes) : table.acquire(request.bytes, pin_gap);
            })};
  }

 private:
  std::shared_ptr<context<Api>> device_;
};

}  // namespace hawser::detail::gpu

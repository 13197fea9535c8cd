#pragma once

#include <cstddef>
#include <memory>
#include <utility>

#include <hawser/base/error.hpp>
#include <hawser/device/device.hpp>
#include <hawser/device/shareable.hpp>
#include <hawser/ipc/detail/attachments.hpp>
#include <hawser/ipc/detail/identity.hpp>
#include <hawser/memory/detail/aliases.hpp>
#include <hawser/memory/detail/allocation.hpp>
#include <hawser/memory/detail/shared_object.hpp>
#include <hawser/memory/observer.hpp>

// An allocation's identity has the name of its kind in it, so one identity is never of two types.

namespace hawser::detail {

/// Lists a shareable allocation, so that attaching it on its own device leads back to it, and on another to its record.
template <class B, class Kind>
void list_allocation(storage<B, Kind>& whole) {
  publish_alias(whole, whole.shared->source.id, 0);
  static_cast<void>(
      attachments_of(whole.device()).obtain(attachments::role::allocation, identity_of(*whole.shared), [&whole] {
        return whole.owner.lock();
      }));
}

/// The allocation on `dev` of an object of this backend and kind, which is imported only if the device has none.
template <class B, class Kind>
[[nodiscard]] std::shared_ptr<allocation<B, Kind>> attach_allocation(const device<B>& dev, shared_object object,
                                                                     Kind kind, std::size_t alignment,
                                                                     const call_site& from) {
  return attachments_of(dev).obtain(attachments::role::allocation, identity_of(object), [&] {
    const memory_request request{.size_bytes = static_cast<std::size_t>(object.source.capacity_bytes),
                                 .alignment = alignment};
    auto made = allocation<B, Kind>::make(
        dev, [&](typename B::context& context) { return context.import_memory(object.exported, request, kind); });
    if (const std::size_t found = made->memory().capacity_bytes(); found < request.size_bytes) {
      throw_error(errc::bad_handle, "attach_buffer: the handle's memory is too small: it has ", found, " bytes of ",
                  request.size_bytes);
    }
    import_alias(made->whole(), object.source.id);
    made->whole().shared = std::make_shared<const shared_object>(std::move(object));
    made->whole().owner = made;
    made->whole().tell(allocation_event{.range = {.offset = 0, .size = request.size_bytes}, .from = from});
    return made;
  });
}

}  // namespace hawser::detail

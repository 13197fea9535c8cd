#pragma once

#include <cstddef>
#include <memory>
#include <utility>

#include <hawser/base/detail/internals.hpp>
#include <hawser/base/error.hpp>
#include <hawser/device/device.hpp>
#include <hawser/device/shareable.hpp>
#include <hawser/ipc/detail/attachments.hpp>
#include <hawser/memory/detail/allocation.hpp>
#include <hawser/memory/detail/shared_object.hpp>
#include <hawser/memory/observer.hpp>

// An allocation's identity has the name of its kind in it, so one identity is never of two types.

namespace hawser::detail {

/// Exports a new allocation, and lists it so that attaching it on its own device leads back to it.
template <class B, class Kind>
void offer(const device<B>& dev, const std::shared_ptr<allocation<B, Kind>>& made) {
  made->whole().make_shareable({.source = make_origin("allocate", dev, Kind::name, made->memory().capacity_bytes()),
                                .exported = made->memory().export_memory()});
  static_cast<void>(internals::attachments_of(dev).obtain(
      attachments::role::allocation, identity_of(*made->whole().shared()), [&made] { return made; }));
}

/// The allocation on `dev` of an object of this backend and kind, which is imported only if the device has none.
template <class B, class Kind>
[[nodiscard]] std::shared_ptr<allocation<B, Kind>> attach_allocation(const device<B>& dev, shared_object object,
                                                                     Kind kind, std::size_t alignment,
                                                                     const site& from) {
  return internals::attachments_of(dev).obtain(attachments::role::allocation, identity_of(object), [&] {
    const memory_request request{.size_bytes = static_cast<std::size_t>(object.source.capacity_bytes),
                                 .alignment = alignment};
    auto made = allocation<B, Kind>::make(
        dev, [&](typename B::context& context) { return context.import_memory(object.exported, request, kind); });
    if (const std::size_t found = made->memory().capacity_bytes(); found < request.size_bytes) {
      throw_error(errc::bad_handle, "attach_buffer: the handle's memory is too small: it has ", found, " bytes of ",
                  request.size_bytes);
    }
    made->whole().make_shareable(std::move(object));
    made->whole().inspect(birth{.range = {.offset = 0, .size = request.size_bytes}, .from = from});
    return made;
  });
}

}  // namespace hawser::detail

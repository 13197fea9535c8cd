#pragma once

#include <memory>
#include <utility>

#include <hawser/aql/backend.hpp>
#include <hawser/aql/counting_signal.hpp>
#include <hawser/base/detail/internals.hpp>
#include <hawser/ipc/detail/attachments.hpp>
#include <hawser/ipc/detail/identity.hpp>
#include <hawser/ipc/handle.hpp>
#include <hawser/ipc/share.hpp>

namespace hawser {

/// The vendor's handle to a counting signal. Keep the signal until the handle has been attached. Throws
/// `errc::invalid_argument` unless it is shareable.
template <aql::shares_counters B>
[[nodiscard]] ipc_handle share(const aql::counting_signal<B>& source) {
  const auto& object = detail::internals::state_of(source)->shared;
  if (!object) {
    detail::throw_error(
        errc::invalid_argument,
        "share: the counting signal is not shareable; make it as counting_signal{dev, value, shareable}");
  }
  detail::handle_record record;
  record.object = ipc_object::counting_signal;
  return detail::make_handle(std::move(record), *object);
}

/// The counting signal behind a handle, which is left as it was. Throws `errc::bad_handle`. Nothing tells its waiters
/// that a process has died.
template <aql::shares_counters B>
[[nodiscard]] aql::counting_signal<B> attach_counting_signal(const device<B>& dev, const ipc_handle& handle) {
  constexpr const char* call = "attach_counting_signal";
  const detail::handle_record record = detail::open_handle(call, dev, handle, ipc_object::counting_signal);
  detail::shared_object object = detail::object_of(call, record, handle);
  return detail::internals::make<aql::counting_signal<B>>(
      detail::attachments_of(dev).obtain(detail::attachments::role::counting_signal, detail::identity_of(object), [&] {
        auto made = std::make_shared<detail::counter_state<B>>(dev.context(), object.exported);
        made->shared = std::move(object);
        return made;
      }));
}

}  // namespace hawser

#pragma once

#include <atomic>
#include <cstdint>
#include <memory>

#include <hawser/device/device.hpp>
#include <hawser/ipc/detail/attachments.hpp>
#include <hawser/ipc/detail/holder.hpp>
#include <hawser/ipc/detail/identity.hpp>
#include <hawser/ipc/detail/signal_page.hpp>
#include <hawser/ipc/detail/watcher_pool.hpp>
#include <hawser/memory/detail/shared_object.hpp>
#include <hawser/sync/detail/signal_state.hpp>

namespace hawser::detail {

/// The state of a shared signal on `dev`, which is made only if the device has none.
template <class B>
[[nodiscard]] std::shared_ptr<const signal_state> attach_shared_signal(const char* call, const device<B>& dev,
                                                                       const shared_object& object, bool advances) {
  // It depends on `B`, so that a program that shares no signal builds for such a CPU.
  static_assert(std::atomic<std::uint64_t>::is_always_lock_free || sizeof(B) == 0,
                "shared signals need 64-bit atomic instructions; on Arm, build for ARMv6K or later");
  using role = attachments::role;
  attachments& table = attachments_of(dev);
  const auto identity = identity_of(object);
  const auto watchers = table.obtain(role::watcher_pool, {}, [] { return std::make_shared<watcher_pool>(); });
  const auto page =
      table.obtain(role::signal_page, identity, [&] { return std::make_shared<signal_page>(call, object, watchers); });
  return table.obtain(advances ? role::signal_holder : role::signal_observer, identity, [&] {
    return std::make_shared<signal_state>(dev, page, advances ? std::make_shared<holder>(call, *page) : nullptr);
  });
}

/// The state behind `signal{dev, shareable}`.
template <class B>
[[nodiscard]] std::shared_ptr<const signal_state> make_shared_signal(with_ipc /*tag*/, const device<B>& dev) {
  shared_object object{.source = make_origin("signal", dev, "", signal_layout::size),
                       .exported = {.file = make_signal_file("signal"), .token = {}}};
  signal_peers::sign(object.source.id);
  return attach_shared_signal("signal", dev, object, true);
}

}  // namespace hawser::detail

#pragma once

#include <fcntl.h>

#include <cstdint>
#include <memory>
#include <utility>

#include <hawser/base/detail/internals.hpp>
#include <hawser/base/error.hpp>
#include <hawser/sync/detail/descriptor_watch.hpp>
#include <hawser/sync/detail/timeline.hpp>
#include <hawser/sync/point.hpp>

namespace hawser {

/// A point that is reached when a descriptor is readable: a sync_file whose fence has signalled, a UIO node that has
/// had an interrupt, or an eventfd. It reads nothing, and stays reached whatever is read later. `fd` may be closed at
/// once.
///
/// It fails with `errc::device_failed` if the fence has an error, or if the descriptor reports one or hangs up. Throws
/// `errc::bad_handle` if `fd` is not open, and `errc::out_of_resources` without a descriptor or a thread to watch it.
[[nodiscard]] inline point point_from_fd(int fd) {
  if (::fcntl(fd, F_GETFD) < 0) detail::throw_error(errc::bad_handle, "point_from_fd: descriptor ", fd, " is not open");
  detail::timeline_ptr made = detail::timeline::make();
  made->context().source = std::make_unique<detail::descriptor_watch>(*made, fd);
  return detail::internals::make<point>(std::move(made), std::uint64_t{1});
}

}  // namespace hawser

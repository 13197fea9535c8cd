#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <type_traits>

#include <hawser/aql/backend.hpp>
#include <hawser/aql/packet.hpp>
#include <hawser/backend/host/launch.hpp>
#include <hawser/backend/host/team.hpp>
#include <hawser/backend/host/workgroup.hpp>
#include <hawser/base/detail/address.hpp>
#include <hawser/base/detail/cpu.hpp>
#include <hawser/base/error.hpp>
#include <hawser/memory/range.hpp>

namespace hawser::detail::host {

/// As on AMD's GPUs. It lies on the worker's stack.
inline constexpr std::uint32_t max_group_segment = 64 << 10;

inline void check_segment(const char* name, std::uint32_t asked, std::uint32_t most) {
  if (asked > most) {
    throw_error(errc::bad_packet, "aql: a dispatch asks for a ", name, " segment of ", asked,
                " bytes, and the ring allows ", most);
  }
}

inline void check_dispatch(const aql::kernel_dispatch_packet& packet, const aql::ring_options& options) {
  if (packet.dimensions < 1 || packet.dimensions > 3) {
    throw_error(errc::bad_packet, "aql: a dispatch has ", packet.dimensions, " dimensions, not 1 to 3");
  }
  for (std::size_t axis = 0; axis < 3; ++axis) {
    const std::uint32_t group = packet.workgroup_size[axis];
    const std::uint32_t grid = packet.grid_size[axis];
    if (group == 0 || grid < group || (axis >= packet.dimensions && grid != 1)) {
      throw_error(errc::bad_packet, "aql: axis ", axis, " of a ", packet.dimensions, "-D dispatch has workgroup ",
                  group, " and grid ", grid, "; it needs 1 <= workgroup <= grid, and 1 for both if it is unused");
    }
  }
  if (packet.kernel_object == 0) throw_error(errc::bad_packet, "aql: a dispatch has no kernel object");
  check_segment("private", packet.private_segment_size, options.private_segment_size);
  check_segment("group", packet.group_segment_size, std::min(options.group_segment_size, max_group_segment));
}

/// Runs a checked kernel-dispatch packet.
inline void run_dispatch(const aql::kernel_dispatch_packet& packet, team& threads) {
  const auto kernel = pointer_at<std::remove_pointer_t<aql::host_kernel>>(packet.kernel_object);
  const auto along = [&packet](std::size_t axis) {
    return divide_up(packet.grid_size[axis], packet.workgroup_size[axis]);
  };
  const index_space<3> groups{range{along(0), along(1), along(2)}.extents()};
  const auto loop = [&](std::size_t begin, std::size_t end) {
    alignas(cache_line) std::array<std::byte, max_group_segment> scratch;  // NOLINT(*-member-init): as on a GPU
    aql::workgroup group{.first = {},
                         .size = {},
                         .kernarg = packet.kernarg_address,
                         .group_segment = std::span{scratch}.first(packet.group_segment_size)};
    const auto place = [&](std::size_t axis, std::size_t index) {
      group.first[axis] = static_cast<std::uint32_t>(index * packet.workgroup_size[axis]);
      group.size[axis] =
          std::min<std::uint32_t>(packet.workgroup_size[axis], packet.grid_size[axis] - group.first[axis]);
    };
    groups.for_each_row(begin, end, [&](std::size_t x, std::size_t last, std::size_t y, std::size_t z) {
      place(1, y);
      place(2, z);
      for (; x < last; ++x) {
        place(0, x);
        kernel(group);
      }
    });
  };
  threads.run(groups.size(), loop, packet.kernel_object);
}

}  // namespace hawser::detail::host

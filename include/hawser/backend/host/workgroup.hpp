#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include <hawser/config.hpp>

namespace hawser::aql {

/// What a kernel on the host is given. It is called once for each workgroup, and loops over the work-items itself.
struct workgroup {
  std::array<std::uint32_t, 3> first;  ///< The grid position of its first work-item.
  std::array<std::uint32_t, 3> size;   ///< Its size, which is smaller than the packet's at the grid's far edges.
  void* kernarg;                       ///< The packet's arguments.
  std::span<std::byte> group_segment;  ///< Scratch memory of the size that the packet asked for.
};

/// Workgroups run in any order and on any number of threads. What one throws stops the ring.
using host_kernel = void (*)(const workgroup&);

}  // namespace hawser::aql

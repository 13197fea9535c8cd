#pragma once

#include <cstddef>
#include <vector>

#include <hawser/aql/packet.hpp>

namespace hawser::detail::hsa {

/// The packets of one command, in order. Nearly every command has only the last.
struct packet_run {
  /// Half of the smallest ring.
  static constexpr std::size_t longest = 32;

  std::vector<aql::packet> leading;
  aql::packet last;
};

}  // namespace hawser::detail::hsa

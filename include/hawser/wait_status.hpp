#pragma once

#include <cstdint>

#include <hawser/config.hpp>

namespace hawser {

/// Where a point stands. Only `pending` ever changes.
enum class wait_status : std::uint8_t {
  reached,    ///< What the point stands for has happened, and its writes are visible to the caller.
  pending,    ///< Not yet; from a timed wait, time ran out.
  failed,     ///< It never will; `point::error()` says why.
  peer_lost,  ///< It never will, and the error is `errc::peer_lost`.
};

}  // namespace hawser

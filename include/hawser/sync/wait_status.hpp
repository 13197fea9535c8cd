#pragma once

#include <cstdint>
#include <string_view>

#include <hawser/config.hpp>

namespace hawser {

/// Where a point stands. Only `pending` ever changes, except that `peer_lost` does if the signal is shared again.
enum class wait_status : std::uint8_t {
  reached,    ///< What the point stands for has happened, and its writes are visible to the caller.
  pending,    ///< It has not happened yet. From a timed wait, this means that time ran out.
  failed,     ///< It will never happen, and `point::error()` says why.
  peer_lost,  ///< It will never happen, and the error is `errc::peer_lost`.
};

/// The enumerator's name.
[[nodiscard]] constexpr std::string_view to_string(wait_status status) noexcept {
  switch (status) {
    case wait_status::reached: return "reached";
    case wait_status::pending: return "pending";
    case wait_status::failed: return "failed";
    case wait_status::peer_lost: return "peer_lost";
  }
  return "unknown";
}

}  // namespace hawser

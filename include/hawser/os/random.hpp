#pragma once

#include <sys/random.h>

#include <array>
#include <cerrno>
#include <cstddef>

#include <hawser/base/detail/uncancellable.hpp>
#include <hawser/os/descriptor.hpp>

namespace hawser::detail {

/// Makes an id that no other process or object has.
inline void fill_randomly(const char* call, std::array<std::byte, 16>& id) {
  const uncancellable to_the_end;
  while (::getrandom(id.data(), id.size(), 0) < 0) {
    if (errno != EINTR) refuse_resource(call, "getrandom", errno);
  }
}

}  // namespace hawser::detail

#pragma once

#include <pthread.h>

#include <array>
#include <cstddef>
#include <new>

#include <hawser/config.hpp>

namespace hawser::detail {

/// The one `T` that describes this process's threads, queues or memory. Thread-safe.
///
/// It is made at first use and never destroyed. A forked child starts with a new one, since it has none of its parent's
/// threads, and one of those may have been changing it. Give `T` default visibility, or each shared library with hidden
/// symbols gets one of its own.
template <class T>
[[nodiscard, gnu::visibility("default"), gnu::noinline]] T& per_process() noexcept {
  alignas(T) static std::array<std::byte, sizeof(T)> room;
  [[maybe_unused]] static const int made = [] {
    const auto make = [] { ::new (room.data()) T; };
    make();
    return ::pthread_atfork(nullptr, nullptr, make);
  }();
  return *std::launder(reinterpret_cast<T*>(room.data()));
}

}  // namespace hawser::detail

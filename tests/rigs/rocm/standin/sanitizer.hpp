#pragma once

// ThreadSanitizer sees into neither the runtime nor this library, so it is told what packets, signals and a kernel's
// atomics order.

#include "common.hpp"

// NOLINTBEGIN(*-reserved-identifier, cert-dcl*, *-naming)
extern "C" [[gnu::weak]] void __tsan_acquire(void* address);
extern "C" [[gnu::weak]] void __tsan_release(void* address);
// NOLINTEND(*-reserved-identifier, cert-dcl*, *-naming)

namespace standin {

inline void tell_sanitizer(void (*function)(void*), u64 address) {
  if (function != nullptr) function(pointer_at<void>(address));
}

}  // namespace standin

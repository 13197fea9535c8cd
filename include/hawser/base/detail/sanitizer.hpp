#pragma once

#include <hawser/config.hpp>

#if defined(__SANITIZE_THREAD__)
#define HAWSER_DETAIL_TSAN
#elif defined(__has_feature)
#if __has_feature(thread_sanitizer)
#define HAWSER_DETAIL_TSAN
#endif
#endif

#if defined(__SANITIZE_ADDRESS__)
#define HAWSER_DETAIL_ASAN
#elif defined(__has_feature)
#if __has_feature(address_sanitizer)
#define HAWSER_DETAIL_ASAN
#endif
#endif

#ifdef HAWSER_DETAIL_TSAN
#include <sanitizer/tsan_interface.h>
#endif

// ThreadSanitizer cannot see the atomic operations inside a vendor's library. These tell it of them, and otherwise do
// nothing.

namespace hawser::detail {

#ifdef HAWSER_DETAIL_TSAN
inline constexpr bool thread_sanitizer = true;
#else
inline constexpr bool thread_sanitizer = false;
#endif

#ifdef HAWSER_DETAIL_ASAN
inline constexpr bool address_sanitizer = true;
#else
inline constexpr bool address_sanitizer = false;
#endif

/// Before an operation that releases.
inline void note_release([[maybe_unused]] void* object) noexcept {
#ifdef HAWSER_DETAIL_TSAN
  ::__tsan_release(object);
#endif
}

/// After one that acquires.
inline void note_acquire([[maybe_unused]] void* object) noexcept {
#ifdef HAWSER_DETAIL_TSAN
  ::__tsan_acquire(object);
#endif
}

}  // namespace hawser::detail

#undef HAWSER_DETAIL_ASAN
#undef HAWSER_DETAIL_TSAN

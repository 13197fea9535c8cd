#pragma once

#include <dirent.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <hawser/config.hpp>

// The calls that take 64-bit offsets, whatever the program's flags. On 32-bit glibc the plain names have short ones.
// Other C libraries have only the plain names, with long ones.
#ifdef __GLIBC__
#define HAWSER_DETAIL_LARGE(name) name##64
#else
#define HAWSER_DETAIL_LARGE(name) name
#endif

namespace hawser::detail::large {

using flock = struct ::HAWSER_DETAIL_LARGE(flock);
using offset = decltype(flock::l_start);

inline constexpr int set_process_lock = HAWSER_DETAIL_LARGE(F_SETLK);

inline constexpr auto& fcntl = ::HAWSER_DETAIL_LARGE(fcntl);
inline constexpr auto& mmap = ::HAWSER_DETAIL_LARGE(mmap);
inline constexpr auto& pread = ::HAWSER_DETAIL_LARGE(pread);
inline constexpr auto& readdir = ::HAWSER_DETAIL_LARGE(readdir);

}  // namespace hawser::detail::large

#undef HAWSER_DETAIL_LARGE

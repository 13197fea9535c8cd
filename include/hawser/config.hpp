#pragma once

#if __cplusplus < 202002L
#error "Hawser needs C++20: compile with -std=c++20 or later"
#endif

#if !defined(__cpp_exceptions) && !defined(__CUDA_ARCH__) && !defined(__HIP_DEVICE_COMPILE__)
// The pragmas keep the compiler from also reporting every `throw` and `catch`.
#ifdef __clang__
#pragma clang diagnostic fatal "-W#warnings"
#warning "Hawser reports failures by throwing: compile the files that include it without -fno-exceptions"
#else
#error "Hawser reports failures by throwing: compile the files that include it without -fno-exceptions"
#pragma GCC optimize("exceptions")
#endif
#endif

#ifndef __linux__
#error "Hawser runs on Linux only"
#endif

// NOLINTBEGIN(modernize-macro-to-enum): they are for #if
#define HAWSER_VERSION_MAJOR 2
#define HAWSER_VERSION_MINOR 0
#define HAWSER_VERSION_PATCH 0
// NOLINTEND(modernize-macro-to-enum)

/// The version as one number, for `#if`: 1.2.3 is 10203.
#define HAWSER_VERSION ((HAWSER_VERSION_MAJOR * 10000) + (HAWSER_VERSION_MINOR * 100) + HAWSER_VERSION_PATCH)

/// Marks a function that kernels call, so that GPU compilers build it for the device as well as the host.
#if defined(__CUDACC__) || defined(__HIP__)
#define HAWSER_FN __attribute__((host)) __attribute__((device))
#else
#define HAWSER_FN
#endif

/// Marks a function for the GPU alone. A call to host code from one is an error under every GPU compiler, even in a
/// system header, so the library calls functors from such functions.
#if defined(__CUDACC__) || defined(__HIP__)
#define HAWSER_DEVICE_FN __attribute__((device))
#else
#define HAWSER_DEVICE_FN
#endif

// nvcc only warns of a call to host code from a `HAWSER_FN`, and then leaves out the call and all that depends on it.
#ifdef __NVCC__
#pragma nv_diag_error 20011, 20013, 20014, 20015
#endif

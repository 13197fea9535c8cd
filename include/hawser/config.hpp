#pragma once

#if __cplusplus < 202002L
#error "Hawser needs C++20: compile with -std=c++20 or later"
#endif

#ifndef __linux__
#error "Hawser runs on Linux only"
#endif

/// Marks a function that kernels call, so that GPU compilers build it for the device as well as the host.
#if defined(__CUDACC__) || defined(__HIP__)
#define HAWSER_FN __attribute__((host)) __attribute__((device))
#else
#define HAWSER_FN
#endif

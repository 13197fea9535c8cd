#pragma once

// The peers call the runtime directly. `VENDOR(Malloc)` is `hipMalloc` or `cudaMalloc`.

#ifdef __HIP__
#include <hip/hip_runtime.h>
#define VENDOR(name) hip##name
#else
#include <cuda_runtime.h>
#define VENDOR(name) cuda##name
#endif

#include <chrono>
#include <stdexcept>

#include <hawser/hawser.hpp>

using backend = hawser::default_backend;

inline void must(VENDOR(Error_t) status) {
  if (status != VENDOR(Success)) throw std::runtime_error{VENDOR(GetErrorName)(status)};
}

struct raw_stream {
  raw_stream() { must(VENDOR(StreamCreate)(&handle)); }
  raw_stream(const raw_stream&) = delete;
  raw_stream& operator=(const raw_stream&) = delete;
  ~raw_stream() { static_cast<void>(VENDOR(StreamDestroy)(handle)); }

  void synchronize() const { must(VENDOR(StreamSynchronize)(handle)); }

  VENDOR(Stream_t) handle = nullptr;
};

template <class Work>
double seconds_of(Work work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>{std::chrono::steady_clock::now() - start}.count();
}

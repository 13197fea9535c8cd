#pragma once

// The tests of this folder are for HIP and CUDA alike. Where they play a program that calls the runtime itself, they do
// so through the backend's policy.

#include <cstddef>
#include <memory>

#include "conformance/queue_fixture.hpp"

namespace gpu = hawser::detail::gpu;

template <class Api>
Api api_of(const gpu::context<Api>& context);

using api = decltype(api_of(std::declval<backend::context>()));
using native_stream = backend::native_stream;

inline void must(api::status status) { REQUIRE_MESSAGE(status == api::success, api::text_of(status)); }

/// The application's own memory.
template <class Kind>
std::shared_ptr<int> raw_ints(std::size_t count, Kind kind) {
  void* block = nullptr;
  must(api::allocate(block, count * sizeof(int), kind));
  return {static_cast<int*>(block), gpu::pinned_kind<Kind> ? api::free_host : api::free_device};
}

inline int current_device() {
  int ordinal = -1;
  must(api::get_device(ordinal));
  return ordinal;
}

inline bool has_one_gpu() { return backend::count() < 2; }

#pragma once

#ifdef __HIP__
#include <hip/hip_runtime.h>
#endif

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include <hawser/config.hpp>
#include <hawser/kernel/detail/cpu_kernel.hpp>

// The one kernel of the library. What it does is in a body.

namespace hawser::detail::gpu {

/// Where a thread is along one side of the grid.
struct side {
  std::uint32_t block;
  std::uint32_t threads;  ///< In each block.
  std::uint32_t thread;
};

struct position {
  side x;
  side y;
  side z;
};

/// A body whose threads work together. All of a block's finish `body(position, phase, shared)` for one phase before any
/// starts the next.
template <class Body>
concept phased = requires { typename Body::shared; };

/// A body that is called as `body(position, memory)`, with the shared memory that its launch has asked for. One that is
/// neither this nor phased is called as `body(position)`.
template <class Body>
concept tiled = Body::takes_local_memory;

#if defined(__CUDACC__) || defined(__HIP__)

constexpr bool has_device_compiler = true;

template <class Api, class Body>
__global__ void __launch_bounds__(Body::most_threads) run(const Body body) {
  // NOLINTBEGIN(readability-static-accessed-through-instance)
  const position at{{blockIdx.x, blockDim.x, threadIdx.x},
                    {blockIdx.y, blockDim.y, threadIdx.y},
                    {blockIdx.z, blockDim.z, threadIdx.z}};
  // NOLINTEND(readability-static-accessed-through-instance)
  if constexpr (phased<Body>) {
    __shared__ typename Body::shared memory;
    for (std::uint32_t phase = 0; phase < body.phases(); ++phase) {
      body(at, phase, memory);
      __syncthreads();
    }
  } else if constexpr (tiled<Body>) {
    // NOLINTNEXTLINE(readability-redundant-declaration): each instantiation declares it
    extern __shared__ __attribute__((aligned(local_alignment))) std::byte hawser_local_memory[];
    body(at, hawser_local_memory);
  } else {
    body(at);
  }
}

template <class Api, class Body>
[[nodiscard]] const void* entry_of() noexcept {
  return reinterpret_cast<const void*>(&run<Api, Body>);
}

#else

constexpr bool has_device_compiler = false;

template <class Api, class Body>
[[nodiscard]] const void* entry_of() noexcept {
  static_assert(!std::is_class_v<Body>, "a file that launches a functor on a GPU needs hipcc, clang++ -x hip or nvcc");
  return nullptr;
}

#endif

}  // namespace hawser::detail::gpu

#pragma once

#include <string_view>

#include <hawser/backend/cuda/api.hpp>
#include <hawser/backend/gpu/backend.hpp>

namespace hawser {

/// NVIDIA's GPUs through the CUDA runtime, from 12.8 on. Link with `-lcudart`, which nvcc does by itself.
///
/// A file that launches functors or reduces needs nvcc. Any other builds with any compiler.
struct cuda_backend : detail::gpu::backend<cuda_backend, detail::cuda::api> {
  static constexpr std::string_view name = "cuda";  ///< Its name, for `with_backend`, messages and handles.
};

/// Pins host memory for every GPU, with `cudaHostRegister`. It is made from a device.
using cuda_pinner = detail::gpu::pinner<detail::cuda::api>;

static_assert(detail::gpu::complete_backend<cuda_backend> && pinner<cuda_pinner>);

}  // namespace hawser

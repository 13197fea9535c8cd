#pragma once

#include <string_view>

#include <hawser/backend/gpu/backend.hpp>
#include <hawser/backend/hip/api.hpp>

namespace hawser {

/// AMD's GPUs through HIP, from ROCm 5.2 on. Link with `-lamdhip64`.
///
/// A file that launches functors or reduces needs hipcc or `clang++ -x hip`. Any other builds with any compiler.
struct hip_backend : detail::gpu::backend<hip_backend, detail::hip::api> {
  static constexpr std::string_view name = "hip";  ///< Its name, for `with_backend`, messages and handles.
};

/// Pins host memory for every GPU, with `hipHostRegister`. It is made from a device.
using hip_pinner = detail::gpu::pinner<detail::hip::api>;

static_assert(detail::gpu::complete_backend<hip_backend> && pinner<hip_pinner>);

}  // namespace hawser
